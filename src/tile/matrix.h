// A view of a matrix, for every device.
#pragma once

#include <cstdint>

#include "core/anywhere.h"
#include "core/tensor.h"

namespace lw_internal::tile {

/// A chain is a run of fused multiply-adds into one accumulator, from zero and in k order. Each
/// float output is the sum, in order, of one chain for each this many k. That is part of the
/// numerics version; tiles, packing and threads are not.
inline constexpr int64_t kChainLength = 256;

/// Strides are in bytes.
struct Matrix {
  char* data;
  int64_t row_stride;
  int64_t col_stride;
  lw_dtype dtype;  // Zero if it is absent.

  LW_ANYWHERE char* At(int64_t row, int64_t col) const {
    return data + row * row_stride + col * col_stride;
  }
  LW_ANYWHERE Matrix From(int64_t row, int64_t col) const {
    return {At(row, col), row_stride, col_stride, dtype};
  }
  LW_ANYWHERE Matrix Moved(int64_t bytes) const {
    return {data + bytes, row_stride, col_stride, dtype};
  }
  LW_ANYWHERE Matrix Transposed() const { return {data, col_stride, row_stride, dtype}; }
  LW_ANYWHERE bool present() const { return dtype != 0; }
  LW_ANYWHERE int64_t element() const { return ElementBytes(dtype); }
  /// The stride along a row, in elements.
  LW_ANYWHERE int64_t step() const { return col_stride >> (element() == 8 ? 3 : element() / 2); }
  LW_ANYWHERE bool has_dense_rows() const { return col_stride == element(); }
  LW_ANYWHERE bool has_dense_cols() const { return row_stride == element(); }
};

/// The last two axes of `tensor`, broadcast to `rank` axes.
[[gnu::always_inline]] inline Matrix AsMatrix(const lw_tensor& tensor, int rank) {
  const int64_t bytes = ElementBytes(tensor.dtype);
  return {static_cast<char*>(tensor.data), BroadcastStride(tensor, rank, rank - 2) * bytes,
          BroadcastStride(tensor, rank, rank - 1) * bytes, tensor.dtype};
}

}  // namespace lw_internal::tile
