// Finding and naming the elements of a four-axis tensor, for checks and their messages.
#pragma once

#include <cinttypes>
#include <cstdio>

#include "core/nest.h"

namespace lw_internal::conv {

/// The element with this index in row-major order.
struct Element {
  Element(const lw_tensor& t, int64_t index) {
    const int64_t pixel = index / t.shape[3], row = pixel / t.shape[2];
    const int64_t at[] = {row / t.shape[1], row % t.shape[1], pixel % t.shape[2],
                          index % t.shape[3]};
    for (int axis = 0; axis < 4; ++axis) offset += at[axis] * t.strides[axis];
    std::snprintf(text, sizeof text, "[%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "]", at[0],
                  at[1], at[2], at[3]);
  }

  int64_t offset = 0;
  char text[96];  // Such as "[0, 3, 4, 17]".
};

/// The offset and index of each element, without the repeats that zero strides make.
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
