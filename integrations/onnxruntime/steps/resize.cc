// Resize, one axis at a time. `lw_resize2d` does not serve: here a scale need not be the ratio of
// the extents, any axis may change, and filters may be cubic or antialiased.
#include <cmath>

#include "catalogue.h"
#include "check.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

/// What each output along an axis is made from.
struct Taps {
  std::vector<int64_t> starts = {0};  ///< Output i has the taps from `starts[i]` to the next's.
  std::vector<int64_t> inputs;
  std::vector<float> weights;
};

class Filter {
 public:
  explicit Filter(const Node& node)
      : mode_(node.String("mode", "nearest")),
        coordinates_(node.version < 11
                         ? "asymmetric"
                         : node.String("coordinate_transformation_mode", "half_pixel")),
        rounding_(node.version < 11 ? "" : node.String("nearest_mode", "round_prefer_floor")),
        a_(node.Float("cubic_coeff_a", -0.75f)),
        excludes_outside_(node.Int("exclude_outside", 0) != 0),
        antialiases_(node.Int("antialias", 0) != 0) {}

  bool IsServed() const {
    constexpr std::string_view kCoordinates[] = {"align_corners",      "asymmetric",
                                                 "half_pixel",         "half_pixel_symmetric",
                                                 "pytorch_half_pixel", "tf_half_pixel_for_nn"};
    constexpr std::string_view kRoundings[] = {"", "ceil", "floor", "round_prefer_ceil",
                                               "round_prefer_floor"};
    return (mode_ == "nearest" || mode_ == "linear" || mode_ == "cubic") &&
           std::ranges::count(kCoordinates, coordinates_) > 0 &&
           std::ranges::count(kRoundings, rounding_) > 0;
  }

  Taps TapsFor(int64_t inputs, int64_t outputs, float scale) const {
    Taps taps;
    for (int64_t i = 0; i < outputs; ++i) {
      const float place = Place(static_cast<float>(i), static_cast<float>(inputs),
                                static_cast<float>(outputs), scale);
      if (mode_ == "nearest") {
        taps.inputs.push_back(
            std::clamp<int64_t>(static_cast<int64_t>(Nearest(place, scale)), 0, inputs - 1));
        taps.weights.push_back(1);
      } else {
        AddTaps(place, inputs, antialiases_ ? std::min(scale, 1.0f) : 1, taps);
      }
      taps.starts.push_back(std::ssize(taps.inputs));
    }
    return taps;
  }

 private:
  // Where output i lies among the inputs. It is in f32, so that ties fall as the runtime's do.
  float Place(float i, float inputs, float outputs, float scale) const {
    if (coordinates_ == "asymmetric") return i / scale;
    if (coordinates_ == "align_corners") return outputs == 1 ? 0 : i * (inputs - 1) / (outputs - 1);
    if (coordinates_ == "tf_half_pixel_for_nn") return (i + 0.5f) / scale;
    if (coordinates_ == "pytorch_half_pixel" && outputs == 1) return 0;
    const bool is_centred = coordinates_ == "half_pixel_symmetric";
    const float shift = is_centred ? inputs / 2 * (1 - outputs / (scale * inputs)) : 0;
    return shift + (i + 0.5f) / scale - 0.5f;
  }

  float Nearest(float place, float scale) const {
    const float below = std::floor(place);
    if (rounding_ == "round_prefer_floor") return place - below <= 0.5f ? below : below + 1;
    if (rounding_ == "round_prefer_ceil") return place - below < 0.5f ? below : below + 1;
    return rounding_ == "ceil" || (rounding_.empty() && scale < 1) ? std::ceil(place) : below;
  }

  // The triangle, or Keys's cubic.
  double Weight(double distance) const {
    const double a = a_, d = std::abs(distance);
    if (mode_ == "linear") return std::max(1 - d, 0.0);
    if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
  }

  // The filter is widened by 1 / `shrinking`. Taps beyond the ends repeat them, or are left out.
  void AddTaps(double place, int64_t inputs, double shrinking, Taps& taps) const {
    const double reach = (mode_ == "linear" ? 1 : 2) / shrinking;
    const auto first = static_cast<int64_t>(std::ceil(place - reach));
    const auto last = static_cast<int64_t>(std::floor(place + reach));
    const auto weight = [&](int64_t i) {
      const bool counts = !excludes_outside_ || (i >= 0 && i < inputs);
      return counts ? Weight((static_cast<double>(i) - place) * shrinking) : 0;
    };
    double sum = 0;
    for (int64_t i = first; i <= last; ++i) sum += weight(i);
    for (int64_t i = first; i <= last; ++i) {
      if (weight(i) == 0) continue;
      taps.inputs.push_back(std::clamp<int64_t>(i, 0, inputs - 1));
      taps.weights.push_back(static_cast<float>(weight(i) / sum));
    }
  }

  std::string mode_, coordinates_, rounding_;
  float a_;
  bool excludes_outside_, antialiases_;
};

// `x` and `y` have one layout, and no gaps.
void Apply(const Context& context, const Taps& taps, const Array& x, const Array& y, size_t axis) {
  const int64_t inputs = x.dims[axis], outputs = y.dims[axis], run = y.steps[axis];
  context.ForEachRange(y.count() / run, run, [&](int64_t begin, int64_t end) {
    for (int64_t outer = begin / outputs, i = begin % outputs; begin < end; ++begin) {
      const float* const line = x.as<float>() + outer * inputs * run;
      float* const to = y.as<float>() + begin * run;
      const int64_t first = taps.starts[i], last = taps.starts[i + 1];
      if (first == last) std::fill_n(to, run, 0);
      for (int64_t tap = first; tap < last; ++tap) {
        const float *const from = line + taps.inputs[tap] * run, weight = taps.weights[tap];
        if (tap == first) {
          for (int64_t j = 0; j < run; ++j) to[j] = weight * from[j];
        } else {
          for (int64_t j = 0; j < run; ++j) to[j] += weight * from[j];
        }
      }
      if (++i == outputs) i = 0, ++outer;
    }
  });
}

struct Target {
  Shape dims;
  std::vector<float> scales;
};

int64_t Extent(float length) {
  if (!(length >= 0 && length < 0x1p40f)) Refuse("cannot resize to " + std::to_string(length));
  return static_cast<int64_t>(length);
}

Target FromScales(const Shape& from, const Shape& axes, const std::vector<float>& scales) {
  if (scales.size() != axes.size()) Refuse("a Resize needs a scale or a size for each axis");
  Target to = {from, std::vector<float>(from.size(), 1)};
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = Axis(axes[i], from.size());
    if (!(scales[i] > 0)) Refuse("a Resize has the scale " + std::to_string(scales[i]));
    to.scales[axis] = scales[i];
    to.dims[axis] = Extent(scales[i] * static_cast<float>(from[axis]));
  }
  return to;
}

Target FromSizes(const Shape& from, const Shape& axes, const Shape& sizes,
                 const std::string& policy) {
  if (sizes.size() != axes.size()) Refuse("a Resize needs a scale or a size for each axis");
  Target to = {from, std::vector<float>(from.size(), 1)};
  float common = policy == "not_larger" ? INFINITY : 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = Axis(axes[i], from.size());
    if (from[axis] != 0)
      to.scales[axis] = static_cast<float>(sizes[i]) / static_cast<float>(from[axis]);
    to.dims[axis] = sizes[i];
    common = policy == "not_larger" ? std::min(common, to.scales[axis])
                                    : std::max(common, to.scales[axis]);
  }
  for (size_t i = 0; i < axes.size() && policy != "stretch"; ++i) {
    const size_t axis = Axis(axes[i], from.size());
    to.scales[axis] = common;
    to.dims[axis] = Extent(std::round(common * static_cast<float>(from[axis])));
  }
  return to;
}

Step Resize(const Node& node) {
  return [filter = Filter(node), named = node.Ints("axes"), listed = node.Floats("scales"),
          policy = node.String("keep_aspect_ratio_policy", "stretch"),
          scales_input = size_t{node.version < 11 ? 1U : 2U}](Call& call) {
    const Shape& from = call[0].dims;
    const Shape axes = named.empty() ? Unchanged(from.size()) : named;
    std::vector<float> scales = listed;
    if (call.input(scales_input)) {
      const Array given = Compact(call, call[scales_input]);
      scales.assign(given.as<float>(), given.as<float>() + given.count());
    }
    const Target to = scales.empty() ? FromSizes(from, axes, call[3].Ints(), policy)
                                     : FromScales(from, axes, scales);
    CheckShape(to.dims);
    if (Count(to.dims) == 0) return void(call.output(0, to.dims));
    if (Count(from) == 0) Refuse("cannot resize " + Text(from) + " to " + Text(to.dims));
    // As in the runtime, a tensor that keeps its shape keeps its elements.
    if (to.dims == from) return call.set_output(0, call[0]);

    const Order layout = call[0].Layout();
    const auto changes = [&](size_t axis) {
      return to.scales[axis] != 1 || to.dims[axis] != from[axis];
    };
    size_t last = 0;
    while (!changes(last)) ++last;
    Array x = Compact(call, call[0], layout);
    for (size_t axis = from.size(); axis-- > last;) {
      if (!changes(axis)) continue;
      Shape dims = x.dims;
      dims[axis] = to.dims[axis];
      const Array y = axis == last ? call.output(0, dims, layout) : call.New(LW_F32, dims, layout);
      Apply(call, filter.TapsFor(from[axis], dims[axis], to.scales[axis]), x, y, axis);
      x = y;
    }
  };
}

bool Takes(const Node& node) { return Floats(node) && Filter(node).IsServed(); }

constexpr Op kOps[] = {{"Resize", Takes, Resize}, {"Upsample", Takes, Resize}};

}  // namespace

Ops ResizingOps() { return kOps; }

}  // namespace lanewise::ort
