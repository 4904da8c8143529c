// e^x = 2^n e^r, where n = round(x / ln 2) and r = x - n ln 2, so that |r| <= ln 2 / 2.
#pragma once

#include "math/coefficients/exp.h"
#include "math/double_word.h"
#include "math/polynomial.h"

namespace lw_internal::math::inline LW_ISA {

/// From this x on, e^x overflows and e^-x rounds to zero, even when multiplied by x.
template <class V>
inline constexpr double kExpLimit = kIsF32<V> ? 112 : 760;

/// e^(x + x_low) / 2^n, within 0.9 ULP.
template <class V, class Low>
LW_INLINE V ExpFraction(V x, Low x_low, V n) {
  const auto& c = Pick<V>(kExp32, kExp64);
  return Horner(Add(Fnma(n, c.ln2, x), Fnma(n, c.ln2_low, x_low)), c.polynomial);
}

/// 2^n fraction(x, n), where n = round(x log2_base).
template <class V, class Fraction>
LW_INLINE V PowerOf(V x, double log2_base, const Fraction& fraction) {
  const bool normal = AllBelow(Abs(x), (kBias<V> - 2) / log2_base);
  if (!normal) [[unlikely]]
    x = Clamp(x, (kBias<V> + 2 * kPrecision<V>) / log2_base);
  const V rounded = Fma(x, log2_base, kRounder<V>);
  const V n = Sub(rounded, kRounder<V>);
  const V y = fraction(x, n);
  if (!normal) [[unlikely]]
    return Scale(y, n);
  return FromBits(Add(Bits(y), ExponentBits(rounded)));
}

template <class V>
LW_INLINE V Exp(V x) {
  const auto& c = Pick<V>(kExp32, kExp64);
  return PowerOf(x, static_cast<double>(c.log2_e), [&](V a, V n) LW_INLINE_LAMBDA {
    return Horner(Fnma(n, c.ln2_low, Fnma(n, c.ln2, a)), c.polynomial);
  });
}

template <class V>
LW_INLINE V Exp2(V x) {
  const auto& c = Pick<V>(kExp32, kExp64);
  return PowerOf(x, 1, [&](V a, V n) LW_INLINE_LAMBDA { return Horner(Sub(a, n), c.base_2); });
}

template <class V>
LW_INLINE V Exp10(V x) {
  const auto& c = Pick<V>(kExp32, kExp64);
  return PowerOf(x, static_cast<double>(c.log2_10), [&](V a, V n) LW_INLINE_LAMBDA {
    // The first step is exact, so r is rounded only once.
    const V d = Fnma(n, c.log10_2, a);
    return Horner(Fma(d, c.ln10, Fms(d, c.ln10_low, Mul(n, c.log10_2_low_ln10))), c.polynomial);
  });
}

template <class V>
LW_INLINE V NearestExponent(V x) {
  return Sub(Fma(x, Pick<V>(kExp32, kExp64).log2_e, kRounder<V>), kRounder<V>);
}

/// e^(x + x_low) / 2^n - 1, to about 0.05 ULP of 1. `low` holds all terms from r^3 on.
template <class V, class Low>
LW_INLINE V ExpFractionMinusOne(V x, Low x_low, V n, V& low) {
  const auto& c = Pick<V>(kExp32, kExp64);
  const V r = Fnma(n, c.ln2, x);
  const V r_low = Fnma(n, c.ln2_low, x_low);
  const V high = ProductPlus(Mul(r, 0.5), r, r, low);
  low = Fma(Mul(Mul(r, r), r), Horner(r, c.from_cube), low);
  low = Add(low, Fma(r_low, Add(high, low), r_low));
  return high;
}

/// e^(x + x_low) / 2^n, likewise.
template <class V, class Low>
LW_INLINE V PreciseExpFraction(V x, Low x_low, V n, V& low) {
  V rest;
  const V high = FastTwoSum(1, ExpFractionMinusOne(x, x_low, n, rest), low);
  low = Add(low, rest);
  return high;
}

/// (e^x - 1) / 2^n, given `one` = 2^-n.
template <class V>
LW_INLINE V ScaledExpm1(V x, V n, V one, V& low) {
  V rest, base_low;
  const V base = TwoSum(1, Neg(one), base_low);
  const V high = FastTwoSum(base, ExpFractionMinusOne(x, kNoLow, n, rest), low);
  low = Add(Add(low, base_low), rest);
  return high;
}

template <class V>
LW_INLINE V Expm1(V x) {
  // Beyond this many halvings or doublings, the smaller of e^x and 1 no longer counts.
  constexpr double kNegligible = kPrecision<V> + 10;
  const V a = AtMost(AtLeast(x, -kNegligible), kExpLimit<V>);
  const V n = NearestExponent(a);
  V low;
  const V high = ScaledExpm1(a, n, TwoTo(Neg(AtMost(n, kNegligible))), low);
  return CopySign(Scale(Add(high, low), n), x);
}

/// The first half of `TwiceExp`: returns r, and sets `power` to 2^n.
template <class V>
LW_INLINE V ReduceForTwiceExp(V x, V& power) {
  // The constant that rounds n also adds the exponent's bias. At the clamp n is -127, so the bits
  // that stand for 2^n are zero, and so is the result.
  constexpr double kBiasedRounder = kRounder<V> + kBias<V>;
  const V clamped = AtLeast(x, -88);
  const V rounded = Fma(clamped, kExp32.log2_e, kBiasedRounder);
  power = FromBits(ExponentBits(rounded));
  return Fnma(Sub(rounded, kBiasedRounder), kExp32.ln2, clamped);
}

template <class V>
LW_INLINE V TwiceExpOfReduced(V r, V power) {
  return Mul(Horner(r, kExp32.for_softmax), power);
}

/// 2 e^x for softmax, in f32: x <= 0 or NaN, with no branch. Relative error is below 5e-7, and
/// e^x below 2^-126.5 counts as zero. Doubling keeps results out of the slow subnormal range.
template <class V>
LW_INLINE V TwiceExp(V x) {
  V power = x;
  const V r = ReduceForTwiceExp(x, power);
  return TwiceExpOfReduced(r, power);
}

}  // namespace lw_internal::math::inline LW_ISA
