// Each of these is a multiple of pi/4, plus or minus an odd series in an argument of at most 1/2.
#pragma once

#include "math/coefficients/inverse_trigonometric.h"
#include "math/double_word.h"
#include "math/polynomial.h"

namespace lw_internal::math::inline LW_ISA {

/// eighths pi/4 + factor (s + rest), where `factor` is a power of two with either sign.
template <class V>
LW_INLINE V AngleFrom(V eighths, V factor, V s, V rest) {
  const auto& c = Pick<V>(kInverseTrigonometric32, kInverseTrigonometric64);
  V low;
  const V high = ProductPlus(factor, s, Mul(eighths, c.quarter_pi_short), low);
  return Add(high, Fma(factor, rest, Fma(eighths, c.quarter_pi_rest, low)));
}

/// asin(s) = s + rest, where s is `a` if that is below 1/2, and else sqrt((1 - a) / 2).
template <class V>
LW_INLINE V SmallAsin(V a, V& rest) {
  const auto& c = Pick<V>(kInverseTrigonometric32, kInverseTrigonometric64);
  const auto small = Lt(a, 0.5);
  const V half_gap = Fma(a, -0.5, 0.5);
  const V root = Sqrt(half_gap);
  const V root_low = Mul(Mul(Fnma(root, root, half_gap), 0.5), RoughReciprocal(root));
  const V s = Select(small, a, root);
  const V square = Select(small, Mul(a, a), half_gap);
  rest = Fma(Mul(s, square), Horner(square, c.asin), Select(small, 0, root_low));
  return s;
}

template <class V>
LW_INLINE V Asin(V x) {
  V rest;
  const V s = SmallAsin(Abs(x), rest);
  const V eighths = Select(Lt(Abs(x), 0.5), 0, Const<V>(2));
  return CopySign(AngleFrom(eighths, Fma(eighths, -1.5, 1), s, rest), x);
}

template <class V>
LW_INLINE V Acos(V x) {
  V rest;
  const V s = SmallAsin(Abs(x), rest);
  const auto small = Lt(Abs(x), 0.5);
  const V factor = FlipSign(Select(small, -1, Const<V>(2)), x);
  return AngleFrom(Select(small, 2, Sub(2, factor)), factor, s, rest);
}

/// The angle of a point whose coordinates have magnitudes `least` and `most`. It is `steep` if y
/// has the larger. `most` must be normal and well short of overflow.
template <class V, class Mask, class... X>
LW_INLINE V AngleOf(V least, V most, Mask steep, X... x) {
  const auto& c = Pick<V>(kInverseTrigonometric32, kInverseTrigonometric64);
  // Above 1/2, atan q = pi/4 + atan((q - 1) / (q + 1)), and that subtraction is exact.
  V eighths = Select(Lt(most, Add(least, least)), Const<V>(1), 0);
  const V n = Fnma(eighths, most, least);
  V d_low;
  const V d = ProductPlus(eighths, least, most, d_low);
  const V s = Div(n, d);
  const V s_low = Mul(Fnma(s, d_low, Fnma(s, d, n)), RoughReciprocal(d));
  const V square = Mul(s, s);
  const V rest = Fma(Mul(s, square), Horner(square, c.atan), Fnma(s_low, square, s_low));

  eighths = Select(steep, Sub(2, eighths), eighths);
  V factor = Select(steep, Const<V>(-1), 1);
  // If there is an x, a negative one mirrors the angle.
  ((eighths = SelectBySign(x, Sub(4, eighths), eighths), factor = FlipSign(factor, x)), ...);
  return AngleFrom(eighths, factor, s, rest);
}

template <class V>
LW_INLINE V Atan(V x) {
  const V a = AtMost(Abs(x), kTwoTo<2 * kPrecision<V>>);
  return CopySign(AngleOf(AtMost(a, 1), AtLeast(a, 1), Lt(1, a)), x);
}

template <class V>
LW_INLINE V Atan2(V y, V x) {
  // A NaN in x reaches `most`, and one in y reaches `least`.
  V most = AtLeast(Abs(x), Abs(y));
  V least = AtMost(Abs(y), Abs(x));
  constexpr int kLow = -kBias<V> / 2, kHigh = kBias<V> - 4;
  if (!AllBetween<kLow, kHigh>(most)) [[unlikely]] {
    const V scale = Select(Lt(most, kTwoTo<kLow>), kTwoTo<-kLow>,
                           Select(Lt(most, kTwoTo<kHigh>), 1, Const<V>(1.0 / 256)));
    const auto infinite = Eq(most, kInfinity);
    least = Select(Eq(least, kInfinity), 1, Mul(least, Select(infinite, 0, scale)));
    most = Select(Or(infinite, Eq(most, 0)), 1, Mul(most, scale));
  }
  return CopySign(AngleOf(least, most, Lt(Abs(x), Abs(y)), x), y);
}

}  // namespace lw_internal::math::inline LW_ISA
