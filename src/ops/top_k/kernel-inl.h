#pragma once

#include "ops/top_k/kernel.h"
#include "simd/stage.h"

namespace lw_internal::top_k::inline LW_ISA {

static_assert(kPiece <= kStageLength);

inline int64_t Collect(const Problem& p, const tile::Matrix& row, int64_t first, int64_t count,
                       float bound, uint64_t* keys) {
  alignas(kAlignment) float buffer[kPiece];
  const float* x = Staged(row.At(0, first), row.dtype, row.step(), count, buffer);
  const F32 sign = Splat(p.smallest ? -0.0f : 0.0f), limit = Xor(Splat(bound), sign);
  int64_t found = 0;
  ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const auto loses = hn::Le(Xor(Load(x, i, width), sign), limit);
    if (hn::AllTrue(F32Tag(), loses)) [[likely]]
      return;
    uint8_t bits[8] = {};
    hn::StoreMaskBits(F32Tag(), loses, bits);
    for (uint32_t left =
             ~(uint32_t{bits[0]} | uint32_t{bits[1]} << 8) & ((1U << LanesOf(width)) - 1);
         left != 0; left &= left - 1)
      keys[found++] = p.KeyOf(x[i + __builtin_ctz(left)], first + i + __builtin_ctz(left));
  });
  return found;
}

inline constexpr Kernels kKernels = {Collect};

}  // namespace lw_internal::top_k::inline LW_ISA
