#include "shapes.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

namespace lanewise::ort {
namespace {

std::string Text(const Shape& shape) {
  std::string text = "[";
  for (const int64_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(extent);
  }
  return text + "]";
}

}  // namespace

void RefuseBroadcast(const Shape& from, const Shape& to) {
  throw std::invalid_argument(Text(from) + " does not broadcast to " + Text(to));
}

Shape ShapeOf(const Tensor& tensor, int32_t dropped) {
  return {tensor.shape, tensor.shape + std::max(tensor.rank - dropped, 0)};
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

Tensor Expand(const Tensor& tensor, const Shape& shape) {
  Tensor result = tensor;
  result.rank = static_cast<int32_t>(shape.size());
  if (result.rank < tensor.rank || result.rank > LW_MAX_RANK)
    RefuseBroadcast(ShapeOf(tensor), shape);
  for (int32_t i = 0; i < result.rank; ++i) {
    const int32_t axis = i - (result.rank - tensor.rank);
    const bool kept = axis >= 0 && tensor.shape[axis] == shape[i];
    if (!kept && axis >= 0 && tensor.shape[axis] != 1) RefuseBroadcast(ShapeOf(tensor), shape);
    result.shape[i] = shape[i];
    result.strides[i] = kept ? tensor.strides[axis] : 0;
  }
  return result;
}

Order Unchanged(int64_t rank) {
  Order order(static_cast<size_t>(std::max<int64_t>(rank, 0)));
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order Reversed(int64_t rank) {
  Order order = Unchanged(rank);
  std::ranges::reverse(order);
  return order;
}

Order Inverse(const Order& order) {
  Order inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  return inverse;
}

Tensor Permute(const Tensor& tensor, const Order& order) {
  Tensor result = tensor;
  for (size_t i = 0; i < order.size(); ++i) {
    result.shape[i] = tensor.shape[order[i]];
    result.strides[i] = tensor.strides[order[i]];
  }
  return result;
}

}  // namespace lanewise::ort
