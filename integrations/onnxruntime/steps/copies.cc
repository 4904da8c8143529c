// The ops that copy elements of any type. They are served so that they do not break a region.
#include <cstring>

#include "catalogue.h"
#include "check.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

Step Concat(const Node& node) {
  return [axis = node.Int("axis", 0)](Call& call) {
    const Array* largest = &call[0];
    for (size_t i = 1; i < call.inputs(); ++i) {
      if (call[i].count() > largest->count()) largest = &call[i];
    }
    Shape dims = largest->dims;
    const size_t at = Axis(axis, dims.size());
    int64_t total = 0;
    for (size_t i = 0; i < call.inputs(); ++i) {
      const Shape& part = call[i].dims;
      if (part.size() == dims.size()) dims[at] = part[at];
      // The runtime lets an empty part have any extents.
      if (part != dims && (call[i].count() != 0 || part.size() != dims.size())) {
        Refuse("cannot join " + Text(part) + " to " + Text(largest->dims));
      }
      if (part == dims && __builtin_add_overflow(total, part[at], &total)) total = -1;
    }
    dims[at] = total;
    const Array& y = call.output(0, dims, largest->Layout());
    int64_t first = 0;
    for (size_t i = 0; i < call.inputs(); ++i) {
      if (call[i].count() == 0) continue;
      Copy(call, call[i], y.Narrowed(at, first, call[i].dims[at]));
      first += call[i].dims[at];
    }
  };
}

Step Gather(const Node& node) {
  return [axis = node.Int("axis", 0)](Call& call) {
    const Array& data = call[0];
    const size_t at = Axis(axis, data.dims.size());
    const int64_t extent = data.dims[at];
    Shape indices = Reshaped(call, call[1], {call[1].count()}).Ints();
    for (int64_t& index : indices) {
      if (index < -extent || index >= extent) {
        Refuse("index " + std::to_string(index) + " is not among " + std::to_string(extent));
      }
      if (index < 0) index += extent;
    }
    const Tensor::Dims before = Tensor::Dims(data.dims).first(at);
    const Tensor::Dims after = Tensor::Dims(data.dims).subspan(at + 1);
    Shape dims(before);
    for (const int64_t each : call[1].dims) dims.push_back(each);
    for (const int64_t each : after) dims.push_back(each);
    if (indices.size() == 1) {
      return call.set_output(0, Reshaped(call, data.Narrowed(at, indices[0], 1), dims));
    }
    const Array x = Compact(call, data);
    char* const y = call.output(0, dims).as<char>();
    const int64_t bytes = Count(after) * BytesOf(x.dtype), count = std::ssize(indices);
    call.ForEach(bytes == 0 ? 0 : Count(before) * count, Count(after), [&](int64_t i) {
      const int64_t from = i / count * extent + indices[static_cast<size_t>(i % count)];
      std::memcpy(y + i * bytes, x.as<char>() + from * bytes, static_cast<size_t>(bytes));
    });
  };
}

// The index that padding at `place` repeats.
int64_t Repeated(const std::string& mode, int64_t place, int64_t extent) {
  if (mode == "edge" || extent == 1) return std::clamp<int64_t>(place, 0, extent - 1);
  const int64_t period = mode == "wrap" ? extent : 2 * (extent - 1);
  const int64_t phase = (place % period + period) % period;
  return phase < extent ? phase : period - phase;
}

// Before and after each of the axes.
std::pair<Shape, Shape> Margins(const Shape& pads, const Shape& axes, size_t rank) {
  if (pads.size() != 2 * axes.size()) Refuse("the pads " + Text(pads) + " do not fit the axes");
  std::pair margins = {Shape(rank), Shape(rank)};
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] != static_cast<int32_t>(pads[i]))
      Refuse("the pads " + Text(pads) + " are too large");
    (i < axes.size() ? margins.first : margins.second)[Axis(axes[i % axes.size()], rank)] = pads[i];
  }
  return margins;
}

Step Pad(const Node& node) {
  return [mode = node.String("mode", "constant"), pads = IntsArgument(node, "pads", 1),
          number = node.Float("value", 0)](Call& call) {
    Array x = call[0];
    const size_t rank = x.dims.size();
    auto [before, after] =
        Margins(pads(call), call.input(3) ? call[3].Ints() : Unchanged(rank), rank);
    Shape dims = x.dims;
    for (size_t axis = 0; axis < rank; ++axis) {
      dims[axis] += before[axis] + after[axis];
      // Negative pads crop.
      const int64_t first = std::clamp<int64_t>(-before[axis], 0, x.dims[axis]);
      const int64_t end = std::clamp(x.dims[axis] + after[axis], first, x.dims[axis]);
      x = x.Narrowed(axis, first, end - first);
      before[axis] = std::max<int64_t>(std::min(before[axis], dims[axis]), 0);
    }
    const Array& y = call.output(0, dims, x.Layout());
    if (y.count() == 0) return;
    if (mode != "constant" && x.count() == 0) Refuse("cannot repeat the edge of " + Text(x.dims));
    const int64_t zero = 0;
    const void* const given = x.dtype == LW_F32 ? &number : static_cast<const void*>(&zero);
    const Array fill = call.input(2) ? Reshaped(call, call[2], {}) : Array(given, x.dtype, {}, {});

    // The axes from `axis` on still have only their inner parts.
    const auto grown = [&](size_t axis) {
      Array part = y;
      for (; axis < rank; ++axis) part = part.Narrowed(axis, before[axis], x.dims[axis]);
      return part;
    };
    Copy(call, x, grown(0));
    for (size_t axis = 0; axis < rank; ++axis) {
      const Array whole = grown(axis + 1);
      const int64_t extent = x.dims[axis], first = before[axis], end = first + extent;
      for (const auto& [from, to] : {std::pair(int64_t{0}, first), std::pair(end, dims[axis])}) {
        if (mode == "constant" && from < to)
          Copy(call, fill, whole.Narrowed(axis, from, to - from));
        for (int64_t i = from; mode != "constant" && i < to; ++i) {
          Copy(call, whole.Narrowed(axis, first + Repeated(mode, i - first, extent), 1),
               whole.Narrowed(axis, i, 1));
        }
      }
    }
  };
}

bool TakesPad(const Node& node) {
  const std::string mode = node.String("mode", "constant");
  return NoHalves(node) &&
         (mode == "constant" || mode == "reflect" || mode == "edge" || mode == "wrap");
}

constexpr Op kOps[] = {
    {"Concat", AnyTypes, Concat},
    {"Gather", AnyTypes, Gather},
    {"Pad", TakesPad, Pad},
};

}  // namespace

Ops CopyingOps() { return kOps; }

}  // namespace lanewise::ort
