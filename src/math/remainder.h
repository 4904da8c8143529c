// Exact remainders. While a quotient is small enough to hold a half, r - round(r / d) d is exact.
#pragma once

#include "math/format.h"

namespace lw_internal::math::inline LW_ISA {

template <class V>
inline constexpr double kExactQuotients = kTwoTo<kPrecision<V> - 2>;

template <class V>
LW_INLINE V TakeNearestMultiple(V r, V d) {
  return Fnma(Round(Div(r, d)), d, r);
}

/// Long division, with almost a whole significand for each digit.
template <class V>
LW_OUTLINE V TakeAnyMultiple(V a, V divisor) {
  const auto defined = And(Lt(a, kInfinity), Lt(0, divisor));
  const auto divides = And(defined, Lt(divisor, kInfinity));
  const V d = Select(divides, divisor, 1);
  const V significand = SignificandOf(Select(Lt(d, 1), Mul(d, kTwoTo<kPrecision<V>>), d));
  const V step = Mul(significand, 1 / kExactQuotients<V>);
  V r = Select(divides, a, 0);
  while (!AllBelow(Div(Abs(r), d), 2 * kExactQuotients<V>)) {
    r = TakeNearestMultiple(r, AtLeast(Mul(step, FromBits(And(Bits(r), kExponentMask<V>))), d));
  }
  return Select(divides, TakeNearestMultiple(r, d), Select(defined, a, kNan));
}

/// `a` minus a multiple of `d`, within 3/4 of `d`. If it is exactly half, the multiple is even.
template <class V>
LW_INLINE V TakeMultiple(V a, V d) {
  const V quotient = Div(a, d);
  if (AllBelow(quotient, kExactQuotients<V>) && AllBelow(d, kInfinity)) [[likely]] {
    return Fnma(Round(quotient), d, a);
  }
  return TakeAnyMultiple(a, d);
}

template <class V>
LW_INLINE V Fmod(V x, V y) {
  const V r = TakeMultiple(Abs(x), Abs(y));
  return CopySign(Select(Lt(r, 0), Add(r, Abs(y)), r), x);
}

template <class V>
LW_INLINE V Remainder(V x, V y) {
  const V d = Abs(y);
  const V r = TakeMultiple(Abs(x), d);
  return FlipSign(Select(Lt(d, Abs(Add(r, r))), Sub(r, CopySign(d, r)), r), x);
}

}  // namespace lw_internal::math::inline LW_ISA
