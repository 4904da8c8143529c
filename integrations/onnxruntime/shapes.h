// Broadcasting, for shapes that are known only when a model runs.
#ifndef LANEWISE_ONNXRUNTIME_SHAPES_H_
#define LANEWISE_ONNXRUNTIME_SHAPES_H_

#include <cstdint>
#include <vector>

#include "lanewise/tensor.hpp"

namespace lanewise::ort {

using Shape = std::vector<int64_t>;

/// The shape of `tensor`, without its last `dropped` axes.
Shape ShapeOf(const Tensor& tensor, int32_t dropped = 0);

/// `batch`, followed by the axes of a matrix.
Shape WithMatrix(Shape batch, int64_t rows, int64_t columns);

/// The shape that both broadcast to. Throws if there is none.
Shape Broadcast(const Shape& a, const Shape& b);

/// A view that repeats `tensor` to fill `shape`. Throws if it does not broadcast to that.
Tensor Expand(const Tensor& tensor, const Shape& shape);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_SHAPES_H_
