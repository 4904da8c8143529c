// The functions that are built on e^x = 2^n e^r.
#pragma once

#include "math/activations.h"
#include "math/erf.h"
#include "math/hyperbolic.h"
#include "math/pow.h"
#include "math/quick/fallback.h"

namespace lw_internal::math::inline LW_ISA {

/// Below this, e^x and e^-x are normal.
template <class V>
inline constexpr double kNormalExp = kIsF32<V> ? 86 : 707;

/// Returns r. The low bits of `rounded` are n + `bias`.
template <class V>
LW_INLINE V ReduceForExp(V x, int bias, V& rounded) {
  const auto& c = Pick<V>(kExp32, kExp64);
  rounded = Fma(x, c.log2_e, kRounder<V> + bias);
  const V n = Sub(rounded, kRounder<V> + bias);
  return Fnma(n, c.ln2_low, Fnma(n, c.ln2, x));
}

/// 2^n (e^r - 1) + 2^n - 1, for |x| below `kNormalExp`.
template <class V>
LW_INLINE V NormalExpm1(V x) {
  V rounded;
  const V r = ReduceForExp(x, kBias<V>, rounded), power = FromBits(ExponentBits(rounded));
  return Fma(power, Fma(Mul(r, r), Horner(r, QuickTable<V>().expm1), r), Sub(power, 1));
}

template <class V>
LW_INLINE V QuickExpm1(V x) {
  return OrPrecise<Expm1<V>>(Abs(x), kNormalExp<V>, CopySign(NormalExpm1(x), x), x);
}

/// (2^n e^r + kSign 2^-n e^-r) / 2, by cosh r and sinh r.
template <int kSign, class V>
LW_INLINE V QuickHalfSumOfExps(V a) {
  const auto& c = QuickTable<V>();
  V rounded;
  const V r = ReduceForExp(a, kBias<V> - 1, rounded), square = Mul(r, r);
  const auto bits = ExponentBits(rounded);
  const V up = FromBits(bits), down = FromBits(Sub(2 * kBitsOfTwoTo<V, -1>, bits));
  const V even = kSign > 0 ? Add(up, down) : Sub(up, down),
          odd = kSign > 0 ? Sub(up, down) : Add(up, down);
  const V sinh = Fma(Mul(square, r), Horner(square, c.sinh), r);
  return Fma(Mul(even, square), Horner(square, c.cosh), Fma(odd, sinh, even));
}

template <class V>
LW_INLINE V QuickSinh(V x) {
  return OrPrecise<Sinh<V>>(Abs(x), kNormalExp<V>, FlipSign(QuickHalfSumOfExps<-1>(Abs(x)), x), x);
}

template <class V>
LW_INLINE V QuickCosh(V x) {
  return OrPrecise<Cosh<V>>(Abs(x), kNormalExp<V>, QuickHalfSumOfExps<1>(Abs(x)), x);
}

/// m / (m + 2), where m = e^(2 |x|) - 1.
template <class V>
LW_INLINE V QuickTanh(V x) {
  const V m = NormalExpm1(AtMost(Abs(Add(x, x)), 40));
  return FlipSign(Div(m, Add(m, 2)), x);
}

/// 1 + e^-x.
template <class V>
LW_INLINE V OverSigmoid(V x) {
  V rounded;
  const V r = ReduceForExp(Neg(x), kBias<V>, rounded);
  return Fma(Horner(r, kExp32.polynomial), FromBits(ExponentBits(rounded)), 1);
}

template <class V>
LW_INLINE V QuickSigmoid(V x) {
  return OrPrecise<Sigmoid<V>>(Abs(x), kNormalExp<V>, Div(1, OverSigmoid(x)), x);
}

template <class V>
LW_INLINE V QuickSilu(V x) {
  return OrPrecise<Silu<V>>(Abs(x), kNormalExp<V>, Div(x, OverSigmoid(x)), x);
}

template <class V>
LW_INLINE V QuickSwiglu(V gate, V x) {
  return Mul(QuickSilu(gate), x);
}

/// max(x, 0) + t P(t), where t = e^-|x|.
template <class V>
LW_INLINE V QuickSoftplus(V x) {
  V rounded;
  const V r = ReduceForExp(Neg(Abs(x)), kBias<V>, rounded);
  const V t = Mul(Horner(r, kExp32.polynomial), FromBits(ExponentBits(rounded)));
  const V y = Fma(t, Horner(t, kQuick32.softplus), AtLeast(x, 0));
  return OrPrecise<Softplus<V>>(Abs(x), kNormalExp<V>, y, x);
}

/// As `Erfc`, but with only the square in two words.
template <class V>
LW_INLINE V QuickErfc(V x) {
  const auto& c = Pick<V>(kErfc32, kErfc64);
  const V a = AtMost(Abs(x), c.limit);
  V centre, value, z_low;
  const V p = InPiece(a, c, WideningPiece(a, c), centre, value);
  const V z = TwoProduct(Neg(a), a, z_low), n = NearestExponent(z);
  // The extra 2^64 keeps the power normal.
  const V y =
      Mul(Mul(Mul(Fma(Sub(a, centre), p, value), ExpFraction(z, z_low, n)), TwoTo(Add(n, 64))),
          0x1p-64);
  return SelectBySign(x, Sub(2, y), y);
}

/// The logarithm has about four bits to spare, so this serves exponents up to 16.
template <class V>
LW_INLINE V QuickPow(V x, V y) {
  const auto& c = Pick<V>(kExp32, kExp64);
  V e, low, error, z_low;
  const V high = LogNearOne(SplitForLog(x, kSqrtHalf, e), low);
  const V log = FastTwoSum(Mul(e, c.ln2_short), high, error);
  const V z = TwoProduct(y, log, z_low);
  z_low = Fma(y, Add(error, Fma(e, c.ln2_rest, low)), z_low);
  const V whole = Add(z, z_low), rounded = Fma(whole, c.log2_e, kRounder<V>);
  const V fraction = ExpFraction(z, z_low, Sub(rounded, kRounder<V>));
  const V power = FromBits(Add(Bits(fraction), ExponentBits(rounded)));
  const V size = AtLeast(Abs(whole), Mul(Abs(y), kNormalExp<V> / 16.5));
  if (AllPositiveNormal(x) && AllBelow(size, kNormalExp<V>)) [[likely]]
    return power;
  const auto usual =
      And(Lt(size, kNormalExp<V>),
          And(Lt(kSmallestNormal<V> * (1 - kTwoTo<1 - kPrecision<V>>), x), Lt(x, kInfinity)));
  return Select(usual, power, Precisely<Pow<V>>(x, y));
}

}  // namespace lw_internal::math::inline LW_ISA
