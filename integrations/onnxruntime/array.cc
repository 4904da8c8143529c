#include "array.h"

#include <utility>

#include "check.h"

namespace lanewise::ort {

int64_t BytesOf(lw_dtype dtype) {
  if (dtype == kI64) return 8;
  if (dtype == LW_F32 || dtype == LW_I32) return 4;
  return dtype == LW_F16 ? 2 : 1;
}

Array::Array(const void* elements, lw_dtype type, const Shape& extents, const Shape& distances,
             std::shared_ptr<void> memory)
    : Tensor(static_cast<const float*>(elements), Dims(extents), Dims(distances)),
      dims(extents),
      steps(distances),
      owner(std::move(memory)) {
  dtype = type;
  if (dims.size() > LW_MAX_RANK) rank = -1;
}

bool Array::IsDense() const {
  int64_t step = 1;
  for (size_t axis = dims.size(); axis-- > 0; step *= dims[axis]) {
    if (dims[axis] != 1 && steps[axis] != step) return count() == 0;
  }
  return true;
}

Order Array::Layout() const {
  if (IsDense()) return {};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] > 1 && steps[axis] == 0) return {};
  }
  Order layout = Unchanged(dims.size());
  std::ranges::sort(layout, {}, [&](int64_t axis) { return std::pair(-steps[axis], axis); });
  return layout;
}

Shape Array::Ints() const {
  if (dims.size() > 1 || (dtype != kI64 && dtype != LW_I32)) {
    Refuse("a tensor of shape " + Text(dims) + " is not a list of integers");
  }
  Shape values;
  for (int64_t i = 0, step = dims.empty() ? 0 : steps[0]; i < count(); ++i) {
    values.push_back(dtype == kI64 ? as<int64_t>()[i * step] : as<int32_t>()[i * step]);
  }
  return values;
}

double Array::Number() const {
  if (count() != 1 || dtype == LW_F16) {
    Refuse("a tensor of shape " + Text(dims) + " is not one number");
  }
  if (dtype == LW_F32) return *as<float>();
  if (dtype == kI64) return static_cast<double>(*as<int64_t>());
  if (dtype == LW_I32) return *as<int32_t>();
  return dtype == LW_I8 ? *as<int8_t>() : *as<uint8_t>();
}

Array Array::Viewed(const Shape& extents, const Shape& distances, int64_t offset) const {
  CheckShape(extents);
  const char* first = as<char>() + (Count(extents) == 0 ? 0 : offset * BytesOf(dtype));
  return {first, dtype, extents, distances, owner};
}

Array Array::Permuted(const Order& order) const {
  if (!std::ranges::is_permutation(order, Unchanged(dims.size()))) {
    Refuse("cannot put the axes of " + Text(dims) + " in the order " + Text(order));
  }
  Shape extents, distances;
  for (const int64_t axis : order) {
    extents.push_back(dims[axis]);
    distances.push_back(steps[axis]);
  }
  return Viewed(extents, distances);
}

Array Array::Expanded(const Shape& extents) const {
  if (!Broadcasts(dims, extents)) RefuseBroadcast(dims, extents);
  Shape distances(extents.size());
  for (size_t axis = 0, added = extents.size() - dims.size(); axis < dims.size(); ++axis) {
    if (dims[axis] != 1) distances[added + axis] = steps[axis];
  }
  return Viewed(extents, distances);
}

Array Array::Narrowed(size_t axis, int64_t first, int64_t length) const {
  if (first < 0 || length < 0 || length > dims[axis] - first) {
    Refuse("a part lies beyond axis " + std::to_string(axis) + " of " + Text(dims));
  }
  Shape extents = dims;
  extents[axis] = length;
  return Viewed(extents, steps, first * steps[axis]);
}

Array Array::Unsqueezed(size_t axis) const {
  Shape extents = dims, distances = steps;
  extents.push_back(1);
  distances.push_back(1);
  return Viewed(extents, distances).Permuted(Moving(dims.size(), axis, extents.size()));
}

Array Array::Along(size_t axis, size_t axes) const {
  if (dims.size() != 1) Refuse("a tensor of shape " + Text(dims) + " is not a vector");
  Shape extents(axes), distances(axes);
  std::ranges::fill(extents, 1);
  extents[axis] = dims[0];
  distances[axis] = steps[0];
  return Viewed(extents, distances);
}

std::optional<Array> Array::ViewedAs(const Shape& extents) const {
  CheckShape(extents);
  if (Count(extents) != count()) Refuse("cannot reshape " + Text(dims) + " to " + Text(extents));
  if (IsDense()) return Viewed(extents, StepsOf(extents));
  // From the last axis back, each new one is cut from a run of `left` elements that are `step`
  // apart. Old axes join that run as they are needed, and must continue it.
  Shape distances(extents.size());
  int64_t left = 1, step = 1;
  for (size_t axis = extents.size(), old = dims.size(); axis-- > 0;) {
    while (left % extents[axis] != 0) {
      if (dims[--old] == 1) continue;
      if (left == 1) step = steps[old];
      if (steps[old] != step * left) return std::nullopt;
      left *= dims[old];
    }
    distances[axis] = step;
    step *= extents[axis];
    left /= extents[axis];
  }
  return Viewed(extents, distances);
}

}  // namespace lanewise::ort
