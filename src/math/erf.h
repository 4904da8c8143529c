#pragma once

#include "math/coefficients/erf.h"
#include "math/exp.h"
#include "math/polynomial.h"

namespace lw_internal::math::inline LW_ISA {

template <class V>
LW_INLINE V Erf(V x) {
  const auto& c = Pick<V>(kErf32, kErf64);
  const V a = AtMost(Abs(x), c.limit);
  return CopySign(FromZeroInPieces(a, c, EvenPiece(a, c)), x);
}

/// erfc a = S(a) e^(-a^2), where S falls smoothly and is fitted in pieces; erfc -a = 2 - erfc a.
template <class V>
LW_INLINE V Erfc(V x) {
  const auto& c = Pick<V>(kErfc32, kErfc64);
  const V a = AtMost(Abs(x), c.limit);
  V centre, value, d_low, s_low, z_low, e_low;
  const V p = InPiece(a, c, WideningPiece(a, c), centre, value);
  const V d = FastTwoSum(Neg(centre), a, d_low);
  const V s = ProductPlus(d, p, value, s_low);

  const V z = TwoProduct(Neg(a), a, z_low);
  const V n = NearestExponent(z);
  const V e = PreciseExpFraction(z, z_low, n, e_low);
  const V y = Scale(Fma(s, e, Fma(s, e_low, Mul(Fma(d_low, p, s_low), e))), n);
  return SelectBySign(x, Sub(2, y), y);
}

}  // namespace lw_internal::math::inline LW_ISA
