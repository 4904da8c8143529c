// Broadcasting, for shapes that are known only when a model runs.
#ifndef LANEWISE_ONNXRUNTIME_SHAPES_H_
#define LANEWISE_ONNXRUNTIME_SHAPES_H_

#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "shape.h"

namespace lanewise::ort {

/// As Transpose's `perm`: axis i of the result is axis order[i] of the input. An empty one changes
/// nothing.
using Order = std::vector<int64_t>;

/// The number of elements.
inline int64_t Count(Tensor::Dims shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

/// The shape of `tensor`, without its last `dropped` axes.
Shape ShapeOf(const Tensor& tensor, int32_t dropped = 0);

/// `batch`, followed by the axes of a matrix.
Shape WithMatrix(Shape batch, int64_t rows, int64_t columns);

/// The shape that both broadcast to. Throws if there is none.
Shape Broadcast(const Shape& a, const Shape& b);

/// A view that repeats `tensor` to fill `shape`. Throws if it does not broadcast to that.
Tensor Expand(const Tensor& tensor, const Shape& shape);

[[noreturn]] void RefuseBroadcast(const Shape& from, const Shape& to);

/// 0, 1 and so on; empty if `rank` is negative.
Order Unchanged(int64_t rank);

/// That order backwards, which is a Transpose's default.
Order Reversed(int64_t rank);

/// The order that undoes `order`.
Order Inverse(const Order& order);

inline bool Fits(const Order& order, const Tensor& tensor) {
  return order.empty() || std::ssize(order) == tensor.rank;
}

/// A view of `tensor` with its axes in `order`, which fits it.
Tensor Permute(const Tensor& tensor, const Order& order);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_SHAPES_H_
