// Arithmetic on shapes that are known only when a model runs. It throws if they do not fit.
#ifndef LANEWISE_ONNXRUNTIME_SHAPES_H_
#define LANEWISE_ONNXRUNTIME_SHAPES_H_

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>

#include "shape.h"

namespace lanewise::ort {

/// As Transpose's `perm`: axis i of the result is axis order[i] of the input.
using Order = Shape;

/// The number of elements.
inline int64_t Count(Tensor::Dims shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

/// Such as "[2, 3]".
std::string Text(const Shape& shape);

/// Throws unless an array could have this shape.
void CheckShape(const Shape& shape);

/// An axis of an array of `rank` axes. Negative ones count from the end.
size_t Axis(int64_t axis, size_t rank);

/// `shape` without its last `dropped` axes.
Shape Leading(const Shape& shape, size_t dropped);

/// `batch`, followed by the axes of a matrix.
Shape WithMatrix(Shape batch, int64_t rows, int64_t columns);

/// The shape that both broadcast to.
Shape Broadcast(const Shape& a, const Shape& b);

bool Broadcasts(const Shape& from, const Shape& to);

/// What Reshape makes of `from`. In `request`, -1 is inferred, and 0 may copy an extent.
Shape Requested(const Shape& from, const Shape& request, bool zero_copies);

/// A view that repeats `tensor` to fill `shape`.
Tensor Expand(const Tensor& tensor, const Shape& shape);

[[noreturn]] void RefuseBroadcast(const Shape& from, const Shape& to);

/// 0, 1 and so on.
Order Unchanged(size_t rank);

/// The order that takes axis `from` to the place `to`, and keeps the others in their order.
Order Moving(size_t from, size_t to, size_t rank);

/// The strides of an array without gaps. `layout` lists its axes from the outermost in memory to
/// the innermost; an empty one is row-major.
Shape StepsOf(const Shape& shape, const Order& layout = {});

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_SHAPES_H_
