#include "shapes.h"

#include <algorithm>

#include "check.h"

namespace lanewise::ort {

std::string Text(const Shape& shape) {
  std::string text = "[";
  for (const int64_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(extent);
  }
  return text + "]";
}

void CheckShape(const Shape& shape) {
  int64_t bytes = sizeof(int64_t);
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) {
      Refuse("no tensor can have the shape " + Text(shape));
    }
  }
}

size_t Axis(int64_t axis, size_t rank) {
  const auto axes = static_cast<int64_t>(rank);
  if (axis < -axes || axis >= axes) {
    Refuse("a tensor of rank " + std::to_string(rank) + " has no axis " + std::to_string(axis));
  }
  return static_cast<size_t>(axis < 0 ? axis + axes : axis);
}

void RefuseBroadcast(const Shape& from, const Shape& to) {
  Refuse(Text(from) + " does not broadcast to " + Text(to));
}

Shape Leading(const Shape& shape, size_t dropped) {
  return {shape.begin(), shape.end() - std::min(dropped, shape.size())};
}

Shape WithMatrix(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& extent = result[result.size() - shorter.size() + i];
    if (extent == 1) extent = shorter[i];
    if (shorter[i] != extent && shorter[i] != 1) RefuseBroadcast(b, a);
  }
  return result;
}

bool Broadcasts(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t a, int64_t b) { return a == b || a == 1; });
}

Shape Requested(const Shape& from, const Shape& request, bool zero_copies) {
  Shape result = request;
  int64_t* inferred = nullptr;
  for (size_t i = 0; i < result.size(); ++i) {
    if (result[i] == 0 && zero_copies) result[i] = from[Axis(static_cast<int64_t>(i), from.size())];
    if (result[i] == -1 && !inferred) *(inferred = &result[i]) = 1;
  }
  CheckShape(result);
  if (inferred) {
    // Beside an extent of zero, it is inferred from the extents that are not.
    const auto product = [](const Shape& shape) {
      const auto times = [](int64_t a, int64_t b) { return a * std::max<int64_t>(b, 1); };
      return std::accumulate(shape.begin(), shape.end(), int64_t{1}, times);
    };
    *inferred = Count(result) == 0 ? product(from) / product(result) : Count(from) / Count(result);
  }
  if (Count(result) != Count(from)) Refuse("cannot reshape " + Text(from) + " to " + Text(request));
  return result;
}

Tensor Expand(const Tensor& tensor, const Shape& shape) {
  const Shape from(tensor.shape, tensor.shape + std::max(tensor.rank, 0));
  if (shape.size() > LW_MAX_RANK || !Broadcasts(from, shape)) RefuseBroadcast(from, shape);
  Tensor result = tensor;
  result.rank = static_cast<int32_t>(shape.size());
  for (int32_t i = 0; i < result.rank; ++i) {
    const int32_t axis = i - (result.rank - tensor.rank);
    result.shape[i] = shape[i];
    result.strides[i] = axis >= 0 && tensor.shape[axis] == shape[i] ? tensor.strides[axis] : 0;
  }
  return result;
}

Order Unchanged(size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order Moving(size_t from, size_t to, size_t rank) {
  Order order = Unchanged(rank);
  int64_t* const axes = order.begin();
  from < to ? std::rotate(axes + from, axes + from + 1, axes + to + 1)
            : std::rotate(axes + to, axes + from, axes + from + 1);
  return order;
}

Shape StepsOf(const Shape& shape, const Order& layout) {
  CheckShape(shape);
  Shape steps(shape.size());
  int64_t step = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    const size_t axis = layout.empty() ? i : static_cast<size_t>(layout[i]);
    steps[axis] = step;
    step *= std::max<int64_t>(shape[axis], 1);
  }
  return steps;
}

}  // namespace lanewise::ort
