#include "steps/window.h"

#include "check.h"

namespace lanewise::ort {
namespace {

constexpr int64_t kLongest = 1 << 30;  // So that no product of two lengths overflows.

int64_t At(const Shape& list, size_t i, int64_t absent) {
  return i < list.size() ? list[i] : absent;
}

// Calls `place(fit, axis, inputs, span)`, where the span is the window's with its dilation.
template <class Place>
Window::Fits ForEachAxis(const Window& window, const Shape& x, const Shape& kernel,
                         const Place& place) {
  const size_t axes = kernel.size();
  const auto refuse = [&] { Refuse("a window of " + Text(kernel) + " does not fit " + Text(x)); };
  if (axes < 1 || axes > 2 || x.size() != axes + 2) refuse();
  Window::Fits fits;
  for (size_t axis = 0; axis < axes; ++axis) {
    if (kernel[axis] < 1 || std::max(kernel[axis], x[axis + 2]) > kLongest) refuse();
    Window::Fit& fit = fits[axis + 2 - axes];
    fit = {At(window.strides, axis, 1), At(window.dilations, axis, 1), At(window.pads, axis, 0),
           At(window.pads, axis + axes, 0), At(window.output_padding, axis, 0)};
    if (window.auto_pad != "NOTSET") fit.before = fit.after = 0;
    place(fit, axis, x[axis + 2], (kernel[axis] - 1) * fit.dilation + 1);
    if (fit.outputs < 0) refuse();
  }
  return fits;
}

void Share(int64_t padding, bool has_more_after, Window::Fit& fit) {
  fit.before = has_more_after ? padding / 2 : padding - padding / 2;
  fit.after = padding - fit.before;
}

}  // namespace

bool Window::Suits(const Node& node, int64_t axes) {
  const Window window(node);
  const auto is_list = [](const Shape& list, int64_t length, int64_t least) {
    const auto in_range = [least](int64_t value) { return value >= least && value <= kLongest; };
    return (list.empty() || std::ssize(list) == length) && std::ranges::all_of(list, in_range);
  };
  for (size_t axis = 0; axis < window.output_padding.size(); ++axis) {
    const int64_t limit = std::max(At(window.strides, axis, 1), At(window.dilations, axis, 1));
    if (window.output_padding[axis] >= limit) return false;
  }
  const std::string& mode = window.auto_pad;
  return (axes == 1 || axes == 2) && is_list(node.Ints("kernel_shape"), axes, 1) &&
         is_list(window.strides, axes, 1) && is_list(window.dilations, axes, 1) &&
         is_list(window.pads, 2 * axes, 0) && is_list(window.output_padding, axes, 0) &&
         is_list(window.output_shape, axes, 1) &&
         (mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER");
}

Window::Window(const Node& node)
    : strides(node.Ints("strides")),
      dilations(node.Ints("dilations")),
      pads(node.Ints("pads")),
      output_padding(node.Ints("output_padding")),
      output_shape(node.Ints("output_shape")),
      auto_pad(node.String("auto_pad", "NOTSET")),
      rounds_up(node.Int("ceil_mode", 0) != 0) {}

Window::Fits Window::Slide(const Shape& x, const Shape& kernel) const {
  return ForEachAxis(*this, x, kernel, [&](Fit& fit, size_t, int64_t inputs, int64_t span) {
    if (auto_pad.starts_with("SAME")) {
      const int64_t outputs = (inputs + fit.stride - 1) / fit.stride;
      Share(std::max<int64_t>((outputs - 1) * fit.stride + span - inputs, 0),
            auto_pad == "SAME_UPPER", fit);
    }
    const int64_t room = inputs + fit.before + fit.after - span + (rounds_up ? fit.stride - 1 : 0);
    fit.outputs = room < -fit.stride ? -1 : (room + fit.stride) / fit.stride;
    if (rounds_up && fit.outputs > 0 && (fit.outputs - 1) * fit.stride >= inputs + fit.before) {
      --fit.outputs;
    }
  });
}

Window::Fits Window::SlideTransposed(const Shape& x, const Shape& kernel) const {
  return ForEachAxis(*this, x, kernel, [&](Fit& fit, size_t axis, int64_t inputs, int64_t span) {
    const int64_t whole = (inputs - 1) * fit.stride + span + fit.extra;
    if (!output_shape.empty() || auto_pad.starts_with("SAME")) {
      const int64_t excess = whole - At(output_shape, axis, inputs * fit.stride);
      Share(std::max<int64_t>(excess, 0), auto_pad == "SAME_UPPER", fit);
      if (!output_shape.empty()) fit.extra += std::max<int64_t>(-excess, 0);
    }
    fit.outputs = At(output_shape, axis, whole - fit.before - fit.after);
  });
}

Shape OutputDims(const Shape& x, int64_t channels, const Window::Fits& fits) {
  if (x.size() == 3) return {x[0], channels, fits[1].outputs};
  return {x[0], channels, fits[0].outputs, fits[1].outputs};
}

}  // namespace lanewise::ort
