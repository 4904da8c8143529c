// The ending runs over a strip while its sums are still in L1. That costs about 1% more than doing
// it in registers, and keeps every option and layout out of the micro-kernel's many shapes.
#pragma once

#include "ops/gemm/kernel.h"
#include "simd/row.h"

namespace lw_internal::gemm::inline LW_ISA {

template <class Width>
LW_INLINE F32 LoadAcross(const float* from, int64_t stride, Width width) {
  if (stride == 1) [[likely]]
    return Load(from, 0, width);
  if (stride == 0) return Splat(*from);
  float lanes[kMaxLanes] = {};
  for (int64_t i = 0; i < LanesOf(width); ++i) lanes[i] = from[i * stride];
  return Load(lanes, 0, Whole());
}

template <class Width>
LW_INLINE void StoreAcross(F32 v, float* to, int64_t stride, Width width) {
  if (stride == 1) [[likely]]
    return Store(v, to, 0, width);
  float lanes[kMaxLanes];
  Store(v, lanes, 0, Whole());
  for (int64_t i = 0; i < LanesOf(width); ++i) to[i * stride] = lanes[i];
}

inline void Finish(const Ending& given) {
  const Ending ending = given;  // A copy, which the stores below cannot alias.
  const bool reads_c = ending.beta != 0;
  for (int64_t row = 0; row < ending.rows; ++row) {
    ForEachVector(0, ending.cols, [&](int64_t col, auto width) LW_INLINE_LAMBDA {
      float* c = ending.c.At(row, col);
      F32 v = Mul(Load(ending.sums.At(row, 0), col, width), Splat(ending.alpha));
      if (reads_c) v = Fma(LoadAcross(c, ending.c.col_stride, width), Splat(ending.beta), v);
      if (ending.bias.data != nullptr) {
        v = Add(v, LoadAcross(ending.bias.At(row, col), ending.bias.col_stride, width));
      }
      StoreAcross(v, c, ending.c.col_stride, width);
    });
  }
}

}  // namespace lw_internal::gemm::inline LW_ISA
