// Softmax with one warp for each row, in the arithmetic of `long_rows.cc`.
#pragma once

#include <cfloat>
#include <cstdint>

#include "cuda/reduce.h"
#include "math/exp.h"
#include "ops/softmax/problem.h"
#include "ops/softmax/terms.h"

namespace lw_internal::softmax::inline LW_ISA {

/// Over dense matrices, which may be the same one. Any grid of whole warps will do.
static __global__ void DenseRows(const float* x, float* y, int64_t rows, int64_t length,
                                 float scale) {
  const int64_t warps = int64_t{gridDim.x} * blockDim.x / kWarp;
  const int64_t warp = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / kWarp;
  for (int64_t row = warp; row < rows; row += warps) {
    const float* in = x + row * length;
    float* out = y + row * length;
    const auto size = [&](int64_t begin) {
      return length - begin < kPiece ? length - begin : kPiece;
    };
    const auto piece_max = [&](int64_t begin) {
      return fmaxf(RowMax(size(begin), [&](int64_t i) { return in[begin + i] * scale; }), -FLT_MAX);
    };
    const auto term = [&](int64_t i, float max) {
      return math::TwiceExp(F32{in[i] * scale - max});
    };
    const auto ratio = [](double a, double b) { return math::Exp(One<double>{a - b}).value; };

    float row_max = -FLT_MAX;
    double row_sum = 0;
    for (int64_t begin = 0; begin < length; begin += kPiece) {
      const float max = piece_max(begin);
      float sum = 0;
      for (int64_t block = begin; block < begin + size(begin); block += kSumBlock) {
        sum += static_cast<float>(RowSum(length - block < kSumBlock ? length - block : kSumBlock,
                                         [&](int64_t i) { return term(block + i, max).value; }));
      }
      row_sum =
          max > row_max ? row_sum * ratio(row_max, max) + sum : row_sum + sum * ratio(max, row_max);
      row_max = fmaxf(row_max, max);
    }
    // Each thread overwrites only what it alone reads, so this needs no barrier.
    for (int64_t begin = 0; begin < length; begin += kPiece) {
      const float max = piece_max(begin);
      const F32 sum = {static_cast<float>(row_sum * ratio(row_max, max))};
      for (int64_t i = begin + threadIdx.x % kWarp; i < begin + size(begin); i += kWarp) {
        out[i] = Probability(term(i, max), SmallestTerm(sum), Div(1, sum)).value;
      }
    }
  }
}

}  // namespace lw_internal::softmax::inline LW_ISA
