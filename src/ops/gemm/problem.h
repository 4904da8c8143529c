#pragma once

#include <cstdint>

#include "core/call.h"
#include "core/device.h"
#include "core/nest.h"

namespace lw_internal::gemm {

/// Each output is the sum, in order, of one chain of fused multiply-adds for each block of this
/// many k. That is part of the numerics version; tiles, packing and threads are not.
inline constexpr int64_t kDepth = 256;

template <class T>
struct Matrix {
  T* data;
  int64_t row_stride;
  int64_t col_stride;

  [[gnu::always_inline]] T* At(int64_t row, int64_t col) const {
    return data + row * row_stride + col * col_stride;
  }
  [[gnu::always_inline]] Matrix From(int64_t row, int64_t col) const {
    return {At(row, col), row_stride, col_stride};
  }
  [[gnu::always_inline]] Matrix Transposed() const { return {data, col_stride, row_stride}; }
};

/// The last two axes of `operand`, broadcast to `rank` axes. All zeros if it is absent or empty.
template <class T>
Matrix<T> AsMatrix(const Operand& operand, int rank) {
  if (operand.count == 0) return {};
  return {static_cast<T*>(operand->data), BroadcastStride(*operand.tensor, rank, rank - 2),
          BroadcastStride(*operand.tensor, rank, rank - 1)};
}

struct Problem {
  int64_t m, n, k;
  Matrix<const float> a;
  Matrix<const float> b;  // If packed, its first panel.
  Matrix<const float> bias;
  Matrix<float> c;
  bool has_bias;
  int64_t packed_width;  // Columns in each of b's panels, or zero if b is plain.
  float alpha, beta;
  Nest<4> batches;  // Of a, b, bias and c.
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

/// The panel width that the device's kernels like best.
int64_t PackedWidthOnCpu(const Device& device);
void PackOnCpu(const Device& device, Matrix<const float> b, int64_t k, int64_t n, int64_t width,
               float* panels);

}  // namespace lw_internal::gemm
