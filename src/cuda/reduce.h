// Reductions along a row by one warp, with the results of `simd/reduce.h`. All 32 threads call
// them together, and all get the result.
#pragma once

#include <cstdint>

#include "core/sum_order.h"
#include "cuda/vec.h"

namespace lw_internal::inline LW_ISA {

inline constexpr int kWarp = 32;
static_assert(kWarp == kSumLanes, "each thread holds one logical lane");

LW_INLINE float Exchange(float x, int distance) { return __shfl_xor_sync(0xFFFFFFFF, x, distance); }

/// The sum of `term(i)` over a row.
template <class Term>
LW_INLINE double RowSum(int64_t length, const Term& term) {
  double total = 0;
  for (int64_t begin = 0; begin < length; begin += kSumBlock) {
    const int64_t end = length - begin < kSumBlock ? length : begin + kSumBlock;
    float sum = 0;
    for (int64_t i = begin + threadIdx.x % kWarp; i < end; i += kWarp) sum += term(i);
    for (int half = kWarp / 2; half > 0; half /= 2) sum += Exchange(sum, half);
    total += static_cast<double>(sum);
  }
  return total;
}

/// The largest `term(i)` of a row.
template <class Term>
LW_INLINE float RowMax(int64_t length, const Term& term) {
  float most = -INFINITY;
  for (int64_t i = threadIdx.x % kWarp; i < length; i += kWarp) most = fmaxf(most, term(i));
  for (int half = kWarp / 2; half > 0; half /= 2) most = fmaxf(most, Exchange(most, half));
  return most;
}

}  // namespace lw_internal::inline LW_ISA
