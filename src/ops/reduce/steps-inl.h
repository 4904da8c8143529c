// How each kind of reduction takes a vector. A state is a value that `Flip` has been applied to.
#pragma once

#include "math/arithmetic.h"
#include "ops/reduce/kernel.h"
#include "simd/half.h"

namespace lw_internal::reduce::inline LW_ISA {

template <Kind kKind>
struct Steps {
  static constexpr float kStart = kKind == Kind::kSum ? 0 : __builtin_inff();

  /// A minimum takes fewer instructions than a maximum does. This is its own inverse.
  LW_INLINE static F32 Flip(F32 x) { return kKind == Kind::kMax ? Neg(x) : x; }
  LW_INLINE static F32 Join(F32 a, F32 b) {
    return kKind == Kind::kSum ? Add(a, b) : math::Minimum(a, b);
  }
  LW_INLINE static F32 Take(F32 state, F32 x) { return Join(state, Flip(x)); }
};

/// Divides sums in place, and returns whether all are finite.
LW_INLINE bool DivideSums(float* sums, int64_t count, float divisor) {
  auto flaws = Bits(Splat(0));  // x - x is +0 unless x is not finite.
  ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 sum = Load(sums, i, width);
    flaws = Or(flaws, Bits(Sub(sum, sum)));
    if (divisor != 1) Store(Div(sum, divisor), sums, i, width);
  });
  return AllBelow(FromBits(flaws), 1);
}

}  // namespace lw_internal::reduce::inline LW_ISA
