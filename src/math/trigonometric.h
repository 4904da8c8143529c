// Sine, cosine and tangent: polynomials for |r| <= pi/4, then the quadrant's swap and sign.
#pragma once

#include "math/polynomial.h"
#include "math/reduce_angle.h"

namespace lw_internal::math::inline LW_ISA {

/// sin(n pi/2 + r), given the sine and cosine of r.
template <class V>
LW_INLINE V InQuadrant(V quadrant, V sine, V cosine) {
  return FlipSign(SelectBySign(BitAsSign<0>(quadrant), cosine, sine), BitAsSign<1>(quadrant));
}

template <class V>
LW_INLINE void SinCos(V x, V& sine, V& cosine) {
  const auto& c = Pick<V>(kTrigonometric32, kTrigonometric64);
  V quadrant, r_low;
  const V r = ReduceAngle(Abs(x), quadrant, r_low);
  const V square = Fma(r, r, Mul(Add(r, r), r_low));
  const V sin_r = Add(r, Fma(Mul(r, square), Horner(square, c.sin), r_low));
  const V cos_r = Horner(square, c.cos);
  sine = FlipSign(InQuadrant(quadrant, sin_r, cos_r), x);
  cosine = InQuadrant(Add(quadrant, 1), sin_r, cos_r);
}

template <class V>
LW_INLINE V Sin(V x) {
  V sine, cosine;
  SinCos(x, sine, cosine);
  return sine;
}

template <class V>
LW_INLINE V Cos(V x) {
  V sine, cosine;
  SinCos(x, sine, cosine);
  return cosine;
}

/// The quotient of the two, each in two words.
template <class V>
LW_INLINE V Tan(V x) {
  const auto& c = Pick<V>(kTrigonometric32, kTrigonometric64);
  V quadrant, r_low, sin_low, cos_low, low;
  const V r = ReduceAngle(Abs(x), quadrant, r_low);
  const V square = Mul(r, r);
  const V start = ProductPlus(Mul(r, -0.5), r, 1, cos_low);
  const V cos_rest = Fma(Mul(square, square), Horner<2>(square, c.cos), Fnma(r, r_low, cos_low));
  const V cos_r = FastTwoSum(start, cos_rest, cos_low);
  const V sin_rest = Fma(Mul(r, square), Horner(square, c.sin), Mul(r_low, start));
  const V sin_r = FastTwoSum(r, sin_rest, sin_low);

  const V odd = BitAsSign<0>(quadrant);
  const V high =
      Quotient(SelectBySign(odd, cos_r, sin_r), SelectBySign(odd, cos_low, sin_low),
               SelectBySign(odd, sin_r, cos_r), SelectBySign(odd, sin_low, cos_low), low);
  return FlipSign(FlipSign(Add(high, low), odd), x);
}

/// sin(pi a + kQuarters pi/2), for a >= 0. The reduction is exact. Each lane takes the sine's or
/// the cosine's coefficients, and the last three steps of Horner's rule are in two words.
template <int kQuarters, class V>
LW_INLINE V SinOfHalfTurns(V a) {
  const auto& c = Pick<V>(kTrigonometric32, kTrigonometric64);
  const V turn = Fnma(Round(Mul(a, 0.5)), 2, a);
  const V quadrant = Add(Fma(turn, 2, kRounder<V>), kQuarters);
  const V r = Fnma(Sub(quadrant, kRounder<V> + kQuarters), 0.5, turn);
  const V odd = BitAsSign<0>(quadrant);

  V square_low, low = Const<V>(0);
  const V square = TwoProduct(r, r, square_low);
  V high = SelectBySign(odd, Horner<3>(square, c.cospi), Horner<3>(square, c.sinpi));
  const auto step = [&](int i) LW_INLINE_LAMBDA {
    const V carried =
        Fma(square, low, Fma(square_low, high, SelectBySign(odd, c.cospi_low[i], c.sinpi_low[i])));
    high = ProductPlus(square, high, SelectBySign(odd, c.cospi[i], c.sinpi[i]), low);
    low = Add(low, carried);
  };
  step(2);
  step(1);
  step(0);

  // The correction is formed scaled up, so that a subnormal result is still rounded only once.
  constexpr double kUp = kTwoTo<kPrecision<V> + 10>;
  const V factor = SelectBySign(odd, 1, r);
  const V scaled = Mul(factor, kUp);
  const V y = Mul(factor, high);
  const V correction = Fma(scaled, low, Fms(scaled, high, Mul(y, kUp)));
  // Adding zero makes every exact zero positive.
  return Add(FlipSign(Fma(correction, 1 / kUp, y), BitAsSign<1>(quadrant)), 0);
}

template <class V>
LW_INLINE V Sinpi(V x) {
  return FlipSign(SinOfHalfTurns<0>(Abs(x)), x);
}

template <class V>
LW_INLINE V Cospi(V x) {
  return SinOfHalfTurns<1>(Abs(x));
}

}  // namespace lw_internal::math::inline LW_ISA
