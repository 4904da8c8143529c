#include "array.h"

namespace lanewise::ort {

Array::Array(const void* elements, lw_dtype type, Tensor::Dims all_axes)
    : Tensor(static_cast<const float*>(elements), all_axes), dims(all_axes) {
  dtype = type;
  if (dims.size() > LW_MAX_RANK) rank = -1;
}

Shape BroadcastStrides(const Shape& from, const Shape& to) {
  if (Broadcast(to, from) != to) RefuseBroadcast(from, to);
  Shape strides(to.size());
  int64_t stride = 1;
  for (size_t i = 1; i <= from.size(); ++i) {
    const int64_t extent = from[from.size() - i];
    if (extent != 1) strides[to.size() - i] = stride;
    stride *= extent;
  }
  return strides;
}

int64_t Offset(int64_t index, Tensor::Dims shape, Tensor::Dims strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); index != 0 && axis-- > 0; index /= shape[axis]) {
    offset += index % shape[axis] * strides[axis];
  }
  return offset;
}

void Gather(const float* from, const Shape& shape, const Shape& strides, float* to) {
  const int64_t length = shape.empty() ? 1 : shape.back();
  const int64_t step = shape.empty() ? 0 : strides.back();
  for (int64_t first = 0, count = Count(shape); first < count; first += length) {
    const float* row = from + Offset(first, shape, strides);
    for (int64_t i = 0; i < length; ++i) to[first + i] = row[i * step];
  }
}

std::vector<float> Repeated(const Array& x, const Shape& shape) {
  std::vector<float> result(static_cast<size_t>(Count(shape)));
  Gather(x.floats(), shape, BroadcastStrides(x.dims, shape), result.data());
  return result;
}

}  // namespace lanewise::ort
