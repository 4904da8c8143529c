// Dense values of any rank. ONNX sets no limit, where a lanewise tensor has at most 8 axes.
#ifndef LANEWISE_ONNXRUNTIME_ARRAY_H_
#define LANEWISE_ONNXRUNTIME_ARRAY_H_

#include "shapes.h"

namespace lanewise::ort {

/// With too many axes `rank` is negative, so that ops refuse it; reshape it for them.
struct Array : Tensor {
  Array(const void* elements, lw_dtype type, Tensor::Dims all_axes);

  float* floats() const { return static_cast<float*>(data); }
  int64_t count() const { return Count(dims); }
  /// The same floats, in another shape.
  Tensor As(DimList extents) const { return {floats(), extents}; }

  Shape dims;
};

/// The strides that repeat a dense array of shape `from` to fill `to`. Throws if none do.
Shape BroadcastStrides(const Shape& from, const Shape& to);

/// Where element `index` lies, counting through `shape` in row-major order.
int64_t Offset(int64_t index, Tensor::Dims shape, Tensor::Dims strides);

/// Makes `to` a dense copy of a strided view of `from`.
void Gather(const float* from, const Shape& shape, const Shape& strides, float* to);

/// The elements of `x`, repeated to fill `shape`.
std::vector<float> Repeated(const Array& x, const Shape& shape);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_ARRAY_H_
