// The hyperbolic functions and their inverses.
#pragma once

#include "math/coefficients/hyperbolic.h"
#include "math/exp.h"
#include "math/log.h"

namespace lw_internal::math::inline LW_ISA {

/// (e^a + kSign e^-a) / 2, with no division. With a = n ln 2 + r and w = kSign 4^-n, that is
/// 2^(n - 1) ((1 + w) cosh r + (1 - w) sinh r).
template <int kSign, class V>
LW_INLINE V HalfSumOfExps(V magnitude) {
  const auto& c = Pick<V>(kHyperbolic32, kHyperbolic64);
  const auto& exp = Pick<V>(kExp32, kExp64);
  const V a = AtMost(magnitude, kExpLimit<V>);
  const V n = NearestExponent(a);
  const V r = Fnma(n, exp.ln2, a);
  const V r_low = Mul(n, -exp.ln2_low);
  const V whole = Add(r, r_low);
  const V square = Mul(whole, whole);
  const V cosh_rest = Mul(square, Horner(square, c.cosh));
  const V sinh_rest = Fma(Mul(square, whole), Horner(square, c.sinh), r_low);

  const V w = TwoTo(Mul(AtMost(n, kPrecision<V>), -2));
  V even_low, odd_low, low;
  const V even = FastTwoSum(1, kSign > 0 ? w : Neg(w), even_low);
  const V odd = FastTwoSum(1, kSign > 0 ? Neg(w) : w, odd_low);
  const V high = ProductPlus(odd, r, even, low);
  low = Fma(even, cosh_rest, Fma(odd, sinh_rest, Add(low, Fma(odd_low, r, even_low))));
  return Scale(Add(high, low), Sub(n, 1));
}

template <class V>
LW_INLINE V Sinh(V x) {
  return CopySign(HalfSumOfExps<-1>(Abs(x)), x);
}

template <class V>
LW_INLINE V Cosh(V x) {
  return HalfSumOfExps<1>(Abs(x));
}

template <class V>
LW_INLINE V Tanh(V x) {
  if constexpr (kIsF32<V>) {
    const V a = AtMost(Abs(x), kTanh32.limit);
    return CopySign(FromZeroInPieces(a, kTanh32, WideningPiece(a, kTanh32)), x);
  } else {
    // m / (m + 2), where m = e^(2 |x|) - 1. It has rounded to 1 by 19.1.
    const V a = Mul(AtMost(Abs(x), 20), 2);
    const V n = NearestExponent(a);
    const V one = TwoTo(Neg(n));
    V rest, m_low, d_low, low;
    const V first = ScaledExpm1(a, n, one, rest);
    const V m = FastTwoSum(first, rest, m_low);
    const V d = TwoSum(m, Add(one, one), d_low);
    const V high = Quotient(m, m_low, d, Add(d_low, m_low), low);
    return CopySign(Add(high, low), x);
  }
}

/// log(a + sqrt(a^2 + 1)).
template <class V>
LW_INLINE V Asinh(V x) {
  const V a = Abs(x);
  V square_low, t_low;
  const V square = ProductPlus(a, a, 1, square_low);
  const V root = Sqrt(square);
  const V root_low = Div(Add(Fnma(root, root, square), square_low), Add(root, root));
  const V t = FastTwoSum(a, Sub(root, 1), t_low);
  return CopySign(LogOfOnePlusGrowing<1>(a, t, Add(t_low, root_low)), x);
}

/// log(x + sqrt(x^2 - 1)).
template <class V>
LW_INLINE V Acosh(V x) {
  V product_low, t_low;
  const V product = TwoProduct(x, x, product_low);
  const V square = Fms(x, x, 1);
  const V square_low = Add(Sub(Sub(product, 1), square), product_low);
  const V root = Sqrt(square);
  const V twice_low = Mul(Add(Fnma(root, root, square), square_low), RoughReciprocal(root));
  const V t = FastTwoSum(root, Sub(x, 1), t_low);
  return Select(Lt(x, 1), kNan, LogOfOnePlusGrowing<1>(x, t, Fma(twice_low, 0.5, t_low)));
}

/// log(1 + 2 a / (1 - a)) / 2.
template <class V>
LW_INLINE V Atanh(V x) {
  const V a = Abs(x);
  V d_low, rest, t_low;
  const V d = FastTwoSum(1, Neg(a), d_low);
  const V first = Quotient(Add(a, a), kNoLow, d, d_low, rest);
  const V t = FastTwoSum(first, rest, t_low);
  V y = Mul(LogOfOnePlus(t, t_low, kNoLow), 0.5);
  if (!AllBelow(a, 1)) [[unlikely]]
    y = WithLogSpecials(d, y);
  return CopySign(y, x);
}

}  // namespace lw_internal::math::inline LW_ISA
