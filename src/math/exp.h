// e^x = 2^n e^r, where n = round(x / ln 2) and r = x - n ln 2, so that |r| <= ln 2 / 2.
#pragma once

#include "math/coefficients/exp.h"
#include "math/polynomial.h"

namespace lw_internal::inline LW_ISA {

/// Adding this rounds a small float to an integer, and leaves that integer in the sum's low bits.
inline constexpr float kRounder = 0x1.8p23f;

/// The low bits of a sum with `kRounder`, moved to a float's exponent field.
LW_INLINE U32 ExponentBits(F32 rounded) { return ShiftLeft<23>(Bits(rounded)); }

/// e^r, and n + `kRounder` in `rounded`.
LW_INLINE F32 ExpFraction(F32 x, F32& rounded) {
  rounded = Fma(x, Splat(kLog2E), Splat(kRounder));
  const F32 n = Sub(rounded, Splat(kRounder));
  const F32 r = Fma(n, Splat(-kLn2Low), Fma(n, Splat(-kLn2High), x));
  return Horner(r, kExp);
}

/// For vectors in which some 2^n may not be a normal float. It scales in two exact-or-final steps,
/// so the other lanes get the bits that they would have had.
LW_OUTLINE F32 ExpOfAny(F32 x) {
  F32 rounded;
  const F32 fraction = ExpFraction(AtMost(AtLeast(x, Splat(-104.0f)), Splat(89.0f)), rounded);
  const F32 second = Select(Lt(x, Splat(0.0f)), Splat(0x1p-64f), Splat(0x1p64f));
  // 2^n / second.
  const F32 first = FromBits(Sub(Add(ExponentBits(rounded), Splat(254u << 23)), Bits(second)));
  return Mul(Mul(fraction, first), second);
}

/// Within 1 ULP.
LW_INLINE F32 Exp(F32 x) {
  if (!All(Lt(Abs(x), Splat(87.0f)))) [[unlikely]]
    return ExpOfAny(x);
  F32 rounded;
  const F32 fraction = ExpFraction(x, rounded);
  return FromBits(Add(Bits(fraction), ExponentBits(rounded)));
}

/// For softmax: x <= 0 or NaN, with no branch. Relative error is below 5e-7 for normal results,
/// and results below 2^-126.5 are zero.
LW_INLINE F32 ExpOfNonPositive(F32 x) {
  // With the exponent's bias in the rounder, the clamp gives n = -127, whose "2^n" is zero.
  constexpr float kBiasedRounder = kRounder + 127;
  const F32 clamped = AtLeast(x, Splat(-88.0f));
  const F32 rounded = Fma(clamped, Splat(kLog2E), Splat(kBiasedRounder));
  const F32 r = Fma(Sub(rounded, Splat(kBiasedRounder)), Splat(-kLn2High), clamped);
  return Mul(Horner(r, kShortExp), FromBits(ExponentBits(rounded)));
}

}  // namespace lw_internal::inline LW_ISA
