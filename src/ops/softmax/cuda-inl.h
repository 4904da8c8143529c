// The passes of `kernel-inl.h`, with one warp for each row.
#pragma once

#include <cstdint>

#include "cuda/reduce.h"
#include "math/exp.h"

namespace lw_internal::softmax::inline LW_ISA {

/// Over dense matrices, which may be the same one. Any grid of whole warps will do.
static __global__ void DenseRows(const float* x, float* y, int64_t rows, int64_t length,
                                 float scale) {
  const int64_t warps = int64_t{gridDim.x} * blockDim.x / kWarp;
  const int64_t warp = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / kWarp;
  for (int64_t row = warp; row < rows; row += warps) {
    const float* in = x + row * length;
    float* out = y + row * length;
    const auto logit = [&](int64_t i) { return in[i] * scale; };
    const float max = RowMax(length, logit);
    const double sum = RowSum(length, [&](int64_t i) {
      return out[i] = math::ExpOfNonPositive(F32{logit(i) - max}).value;
    });
    const float reciprocal = 1.0f / static_cast<float>(sum);
    // Each thread reads back only what it wrote, so this needs no barrier.
    for (int64_t i = threadIdx.x % kWarp; i < length; i += kWarp) out[i] *= reciprocal;
  }
}

}  // namespace lw_internal::softmax::inline LW_ISA
