#pragma once

#include <cmath>

#include "ops/top_k/kernel.h"
#include "simd/stage.h"

namespace lw_internal::top_k::inline LW_ISA {

static_assert(kPiece <= kStageLength);

/// It ranks the best of each of some groups of elements, without a branch.
inline float GuessBound(const Problem& p, const tile::Matrix& row, int64_t count) {
  constexpr int64_t kGroups = 32;
  if (p.k > kGroups / 2 || count < kGroups) return NAN;
  alignas(kAlignment) float buffer[kPiece], bests[kGroups];
  const float* x = Staged(row.data, row.dtype, row.step(), count, buffer);
  const F32 sign = Splat(p.smallest ? -0.0f : 0.0f);
  for (int64_t group = 0; group < kGroups; group += Lanes()) {
    F32 best = Splat(-INFINITY);
    for (int64_t i = 0; i + kGroups <= count; i += kGroups) {
      const F32 own = Xor(Load(x, i + group, Whole()), sign);
      best = Select(Lt(best, own), own, best);
    }
    Store(best, bests, group, Whole());
  }
  F32 bound = Splat(-INFINITY);
  for (int64_t group = 0; group < kGroups; group += Lanes()) {
    const F32 own = Load(bests, group, Whole());
    I32 left = hn::Set(I32Tag(), static_cast<int32_t>(p.k));
#pragma GCC unroll 8
    for (const float other : bests)
      left = Add(left, hn::VecFromMask(I32Tag(), hn::RebindMask(I32Tag(), Lt(own, Splat(other)))));
    const auto is_too_good = hn::RebindMask(F32Tag(), hn::Gt(left, hn::Zero(I32Tag())));
    bound = Select(is_too_good, bound, hn::Max(bound, own));
  }
  const float best = hn::ReduceMax(F32Tag(), bound);
  return best == -INFINITY ? NAN : p.smallest ? -best : best;
}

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

inline constexpr Kernels kKernels = {GuessBound, Collect};

}  // namespace lw_internal::top_k::inline LW_ISA
