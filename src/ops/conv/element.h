// Naming an element of a four-axis tensor in a message.
#pragma once

#include <cinttypes>
#include <cstdint>
#include <cstdio>

#include "core/nest.h"
#include "core/tensor.h"

namespace lw_internal::conv {

/// Such as "x[0, 3, 4, 17]", from the index in row-major order.
class ElementText {
 public:
  ElementText(const char* name, const lw_tensor& t, int64_t index) {
    const int64_t pixel = index / t.shape[3], row = pixel / t.shape[2];
    std::snprintf(text_, sizeof text_, "%s[%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "]",
                  name, row / t.shape[1], row % t.shape[1], pixel % t.shape[2], index % t.shape[3]);
  }
  const char* c_str() const { return text_; }

 private:
  char text_[128];
};

/// The tensor's elements in row-major order.
inline Nest<1> ElementsOf(const lw_tensor& tensor) {
  Nest<1> elements;
  for (int axis = 0; axis < tensor.rank; ++axis)
    elements.Push(tensor.shape[axis], {tensor.strides[axis]});
  return elements;
}

/// The same without the repeats that zero strides make. The second offset is the element's index.
inline Nest<2> DistinctElementsOf(const lw_tensor& tensor) {
  const lw_tensor dense = lw_dense_tensor(nullptr, tensor.dtype, tensor.rank, tensor.shape);
  Nest<2> elements;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.strides[axis] != 0)
      elements.Push(tensor.shape[axis], {tensor.strides[axis], dense.strides[axis]});
  }
  return elements;
}

}  // namespace lw_internal::conv
