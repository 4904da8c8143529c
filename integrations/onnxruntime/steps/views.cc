// The ops that move no element, unless an array's strides cannot show the result.
#include "catalogue.h"
#include "check.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

const Value* PassOn(const Node& node, Builder&) { return node.input(0); }

Step Transpose(const Node& node) {
  return [perm = node.Ints("perm")](Call& call) {
    Order order = perm;
    for (size_t axis = call[0].dims.size(); perm.empty() && axis-- > 0;) {
      order.push_back(static_cast<int64_t>(axis));
    }
    call.set_output(0, call[0].Permuted(order));
  };
}

// A Transpose for any rank. It leaves a vector as it is.
Step MoveAxis(const Node& node) {
  return [from = node.Int("from", 0), to = node.Int("to", 0)](Call& call) {
    const Array& x = call[0];
    const size_t rank = x.dims.size();
    call.set_output(0, rank < 2 ? x : x.Permuted(Moving(Axis(from, rank), Axis(to, rank), rank)));
  };
}

// A vector, along the channels of the second input.
void AlongChannels(Call& call) {
  const size_t rank = std::max<size_t>(call[1].dims.size(), 1);
  call.set_output(0, call[0].Along(rank > 1 ? 1 : 0, rank));
}

Step Reshape(const Node& node) {
  return [zero_copies = node.Int("allowzero", 0) == 0](Call& call) {
    const Shape dims = Requested(call[0].dims, call[1].Ints(), zero_copies);
    call.set_output(0, Reshaped(call, call[0], dims));
  };
}

Step Flatten(const Node& node) {
  return [axis = node.Int("axis", 1)](Call& call) {
    const Tensor::Dims dims = call[0].dims;
    const size_t at = axis == std::ssize(dims) ? dims.size() : Axis(axis, dims.size());
    call.set_output(0, Reshaped(call, call[0], {Count(dims.first(at)), Count(dims.subspan(at))}));
  };
}

Step Squeeze(const Node& node) {
  return [argument = IntsArgument(node, "axes", 1)](Call& call) {
    const Array& x = call[0];
    const Shape axes = argument(call);
    Shape is_named(x.dims.size()), dims;
    for (const int64_t axis : axes) is_named[Axis(axis, x.dims.size())] = 1;
    for (size_t axis = 0; axis < x.dims.size(); ++axis) {
      if (is_named[axis] != 0 && x.dims[axis] != 1) {
        Refuse("cannot squeeze axis " + std::to_string(axis) + " of " + Text(x.dims));
      }
      if (axes.empty() ? x.dims[axis] != 1 : is_named[axis] == 0) dims.push_back(x.dims[axis]);
    }
    call.set_output(0, Reshaped(call, x, dims));
  };
}

Step Unsqueeze(const Node& node) {
  return [argument = IntsArgument(node, "axes", 1)](Call& call) {
    const Shape axes = argument(call);
    Shape dims(call[0].dims.size() + axes.size());
    for (const int64_t axis : axes) {
      if (dims[Axis(axis, dims.size())]++ != 0) Refuse("the axes " + Text(axes) + " repeat");
    }
    const int64_t* next = call[0].dims.begin();
    for (int64_t& extent : dims) extent = extent != 0 ? 1 : *next++;
    call.set_output(0, Reshaped(call, call[0], dims));
  };
}

void Repeat(Call& call) {
  call.set_output(0, call[0].Expanded(Broadcast(call[0].dims, call[1].Ints())));
}

Step ConstantOfShape(const Node& node) {
  static constexpr float kZero = 0;
  const Array value =
      node.Elements("value", node.output()->dtype).value_or(Array(&kZero, LW_F32, {}, {}));
  if (value.count() != 1) Refuse("ConstantOfShape has the value " + Text(value.dims));
  return [value = value.Viewed({}, {})](Call& call) {
    call.set_output(0, value.Expanded(call[0].Ints()));
  };
}

// As Python's slices do it, negative places count from the end, and all are held in range.
int64_t Clamped(int64_t place, int64_t extent, int64_t low, int64_t high) {
  return std::max(std::min(place < 0 ? place + extent : place, high), low);
}

Step ShapeOf(const Node& node) {
  return [start = node.Int("start", 0), end = node.Int("end", INT64_MAX)](Call& call) {
    const Shape& dims = call[0].dims;
    const int64_t rank = std::ssize(dims), first = Clamped(start, rank, 0, rank);
    const int64_t count = Clamped(end, rank, first, rank) - first;
    std::copy_n(dims.begin() + first, count, call.output(0, {count}).as<int64_t>());
  };
}

Step Slice(const Node& node) {
  return [starts_of = IntsArgument(node, "starts", 1), ends_of = IntsArgument(node, "ends", 2),
          axes_of = IntsArgument(node, "axes", 3),
          steps_of = IntsArgument(node, "steps", 4)](Call& call) {
    const Array& x = call[0];
    const Shape starts = starts_of(call), ends = ends_of(call), steps = steps_of(call);
    const Shape given = axes_of(call), axes = given.empty() ? Unchanged(starts.size()) : given;
    if (ends.size() != starts.size() || axes.size() != starts.size() ||
        (!steps.empty() && steps.size() != starts.size())) {
      Refuse("a Slice's lists differ in length");
    }
    Shape dims = x.dims, distances = x.steps, is_cut(dims.size());
    int64_t offset = 0;
    for (size_t i = 0; i < axes.size(); ++i) {
      const size_t axis = Axis(axes[i], dims.size());
      const int64_t extent = dims[axis];
      const int64_t step = steps.empty() ? 1 : std::clamp(steps[i], -extent - 1, extent + 1);
      if (step == 0 || is_cut[axis]++ != 0) Refuse("a Slice has a step of 0, or repeats an axis");
      const int64_t last = step > 0 ? extent : extent - 1;
      const int64_t first = Clamped(starts[i], extent, 0, last);
      // To the runtime, the largest integers mean "to the end" in either direction.
      const bool is_open = ends[i] == INT32_MAX || ends[i] == INT64_MAX;
      const int64_t end =
          step < 0 && is_open ? -1 : Clamped(ends[i], extent, step > 0 ? 0 : -1, last);
      const int64_t span =
          extent == 0 ? 0 : std::max<int64_t>(step > 0 ? end - first : first - end, 0);
      dims[axis] = (span + std::abs(step) - 1) / std::abs(step);
      offset += first * distances[axis];
      if (dims[axis] > 1) distances[axis] *= step;
    }
    const Array y = x.Viewed(dims, distances, offset);
    // No other step need think of negative strides.
    const bool is_reversed = std::ranges::any_of(distances, [](int64_t step) { return step < 0; });
    is_reversed ? Copy(call, y, call.output(0, dims)) : call.set_output(0, y);
  };
}

Step Split(const Node& node) {
  return [axis = node.Int("axis", 0), sizes_of = IntsArgument(node, "split", 1),
          may_be_uneven = node.Has("num_outputs")](Call& call) {
    const Array& x = call[0];
    const size_t at = Axis(axis, x.dims.size());
    const auto parts = static_cast<int64_t>(call.outputs());
    const int64_t extent = x.dims[at], most = (extent + parts - 1) / parts;
    Shape sizes = sizes_of(call);
    if (sizes.empty()) {
      for (int64_t i = 0; i < parts; ++i) {
        sizes.push_back(may_be_uneven && i + 1 == parts ? extent - i * most : most);
      }
    }
    int64_t first = 0;
    for (size_t i = 0; i < sizes.size(); first += sizes[i++]) {
      call.set_output(i, x.Narrowed(at, first, sizes[i]));
    }
    if (first != extent || std::ssize(sizes) != parts) {
      Refuse("cannot split " + std::to_string(extent) + " elements as " + Text(sizes));
    }
  };
}

constexpr Op kOps[] = {
    {"ConstantOfShape", AnyTypes, ConstantOfShape},
    {"Expand", AnyTypes, Plain<Repeat>},
    {"Flatten", AnyTypes, Flatten},
    {"Identity", AnyTypes, nullptr, PassOn},
    {"Reshape", AnyTypes, Reshape},
    {"Shape", AnyTypes, ShapeOf},
    {"Slice", AnyTypes, Slice},
    {"Split", AnyTypes, Split},
    {"Squeeze", AnyTypes, Squeeze},
    {"Transpose", AnyTypes, Transpose},
    {"Unsqueeze", AnyTypes, Unsqueeze},
    {"lanewise.AlongChannels", nullptr, Plain<AlongChannels>},
    {"lanewise.MoveAxis", nullptr, MoveAxis},
};

}  // namespace

Ops ViewOps() { return kOps; }

}  // namespace lanewise::ort
