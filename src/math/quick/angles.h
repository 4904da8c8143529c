// The trigonometric functions and their inverses.
#pragma once

#include <numbers>

#include "math/inverse_trigonometric.h"
#include "math/quick/fallback.h"
#include "math/trigonometric.h"

namespace lw_internal::math::inline LW_ISA {

template <class V>
inline constexpr double kHugeAngle = kTwoTo<kHugeAngleExponent<V>>;

template <class V, class T>
LW_INLINE V LessMultiple(V x, V n, const T (&words)[3]) {
  return Fnma(n, words[2], Fnma(n, words[1], Fnma(n, words[0], x)));
}

/// r P(r^2), negated where the integer in `rounded` is odd.
template <class V, class T, size_t kCount>
LW_INLINE V OddPolynomial(V r, V rounded, const T (&c)[kCount]) {
  return Mul(Horner(Mul(r, r), c), FromBits(Xor(Bits(r), Bits(BitAsSign<0>(rounded)))));
}

/// x = n pi + r, so one polynomial serves every lane.
template <class V>
LW_INLINE V QuickSin(V x) {
  const auto& c = QuickTable<V>();
  const V rounded = Fma(x, c.one_over_pi, kRounder<V>);
  const V y = OddPolynomial(LessMultiple(x, Sub(rounded, kRounder<V>), c.pi), rounded, c.sin);
  return OrPrecise<Sin<V>>(Abs(x), kHugeAngle<V>, Clamp(y, 1), x);
}

/// |x| = (n - 1/2) pi + r.
template <class V>
LW_INLINE V QuickCos(V x) {
  const auto& c = QuickTable<V>();
  const V a = Abs(x), rounded = Add(Fma(a, c.one_over_pi, 0.5), kRounder<V>);
  const V y =
      OddPolynomial(LessMultiple(a, Sub(Sub(rounded, kRounder<V>), 0.5), c.pi), rounded, c.sin);
  return OrPrecise<Cos<V>>(a, kHugeAngle<V>, Clamp(y, 1), x);
}

/// x = n pi/2 + r, and tan r is a ratio of polynomials, which odd n turn over.
template <class V>
LW_INLINE V QuickTan(V x) {
  const auto& c = QuickTable<V>();
  const V a = Abs(x), rounded = Fma(a, 2 * c.one_over_pi, kRounder<V>), odd = BitAsSign<0>(rounded);
  const V r = LessMultiple(a, Sub(rounded, kRounder<V>), c.half_pi), square = Mul(r, r);
  const V above = Fma(Mul(r, square), Horner<1>(square, c.tan_above), r),
          below = Horner(square, c.tan_below);
  const V y = Div(SelectBySign(odd, Neg(below), above), SelectBySign(odd, above, below));
  return OrPrecise<Tan<V>>(a, kHugeAngle<V>, FlipSign(y, x), x);
}

/// Adding zero makes every exact zero positive.
template <class V>
LW_INLINE V QuickSinpi(V x) {
  const V a = Abs(x), rounded = Add(a, kRounder<V>);
  const V y =
      Add(OddPolynomial(Sub(a, Sub(rounded, kRounder<V>)), rounded, QuickTable<V>().sinpi), 0);
  return OrPrecise<Sinpi<V>>(a, kRounder<V> / 3, FlipSign(Clamp(y, 1), x), x);
}

template <class V>
LW_INLINE V QuickCospi(V x) {
  const V rounded = Add(x, kRounder<V>), r = Sub(0.5, Abs(Sub(x, Sub(rounded, kRounder<V>))));
  const V y = Add(OddPolynomial(r, rounded, QuickTable<V>().sinpi), 0);
  return OrPrecise<Cospi<V>>(Abs(x), kRounder<V> / 3, Clamp(y, 1), x);
}

/// asin of the lesser of `a` and sqrt((1 - a) / 2).
template <class V>
LW_INLINE V LesserAsin(V a) {
  const V half_gap = Fma(a, -0.5, 0.5), s = AtMost(Sqrt(half_gap), a),
          square = AtMost(half_gap, Mul(a, a));
  return Fma(Mul(s, square), Horner(square, QuickTable<V>().asin), s);
}

template <class V>
LW_INLINE V QuickAsin(V x) {
  const V a = Abs(x), angle = LesserAsin(a);
  return FlipSign(Select(Lt(a, 0.5), angle, Fnma(angle, 2, std::numbers::pi / 2)), x);
}

/// In f32 it is sqrt(1 - a) P(a), which would take too many terms in f64.
template <class V>
LW_INLINE V QuickAcos(V x) {
  const V a = Abs(x);
  V y;
  if constexpr (kIsF32<V>) {
    y = Mul(Sqrt(Sub(1, a)), Horner(a, kQuick32.acos));
  } else {
    const V angle = LesserAsin(a);
    y = Select(Lt(a, 0.5), Sub(std::numbers::pi / 2, angle), Add(angle, angle));
  }
  return SelectBySign(x, Sub(std::numbers::pi, y), y);
}

/// atan q, or pi/2 less that where it is `steep`. q is from 0 to 1.
template <class V, class Mask>
LW_INLINE V AngleOfSlope(V q, Mask steep) {
  const V square = Mul(q, q), angle = Fma(Mul(q, square), Horner(square, QuickTable<V>().atan), q);
  return Select(steep, Sub(std::numbers::pi / 2, angle), angle);
}

template <class V>
LW_INLINE V QuickAtan(V x) {
  const V a = Abs(x);
  return FlipSign(AngleOfSlope(AtMost(a, Div(1, a)), Lt(1, a)), x);
}

/// Two zeros, two infinities or a NaN give a slope of NaN.
template <class V>
LW_INLINE V QuickAtan2(V y, V x) {
  const V q = Div(AtMost(Abs(y), Abs(x)), AtLeast(Abs(x), Abs(y)));
  const V angle = AngleOfSlope(q, Lt(Abs(x), Abs(y)));
  return OrPrecise<Atan2<V>>(
      q, 2, FlipSign(SelectBySign(x, Sub(std::numbers::pi, angle), angle), y), y, x);
}

}  // namespace lw_internal::math::inline LW_ISA
