// Activations, in f32. Each is built on e^-|x| or the like, so that its tail never cancels.
#pragma once

#include "math/coefficients/activations.h"
#include "math/exp.h"
#include "math/log.h"

namespace lw_internal::math::inline LW_ISA {

/// factor / (1 + e^-(z + z_low)), for a finite factor and |z| <= `kExpLimit`.
template <class V, class Factor>
LW_INLINE V TimesSigmoid(Factor factor, V z, V z_low) {
  const V minus = Neg(Abs(z));
  const V n = NearestExponent(minus);
  const V fraction = ExpFraction(minus, FlipSign(Neg(z_low), z), n);
  V d_low, top_low, low;
  const V d = ProductPlus(fraction, TwoTo(AtLeast(n, -64)), 1, d_low);
  const V top = TwoProduct(SelectBySign(z, fraction, 1), factor, top_low);
  const V high = Quotient(top, top_low, d, d_low, low);
  return Scale(Add(high, low), SelectBySign(z, n, 0));
}

template <class V>
LW_INLINE V Sigmoid(V x) {
  return TimesSigmoid(1, Clamp(x, kExpLimit<V>), Const<V>(0));
}

template <class V>
LW_INLINE V Silu(V x) {
  const V a = Clamp(x, kExpLimit<V>);
  return Select(Lt(a, x), x, CopySign(TimesSigmoid(a, a, Const<V>(0)), x));
}

/// x (1 + tanh u) / 2 is x sigmoid(2 u). In the tail, 2 u is large, and so needs two words.
template <class V>
LW_INLINE V GeluTanh(V x) {
  const auto& c = kActivations32;
  const V a = Clamp(x, 10.9);
  V square_low, cubic_low, sum_low, z_low;
  const V square = TwoProduct(a, a, square_low);
  const V cubic = TwoProduct(square, c.cubic, cubic_low);
  const V sum = TwoSum(c.linear, cubic, sum_low);
  sum_low = Add(Add(sum_low, cubic_low),
                Fma(square_low, c.cubic, Fma(square, c.cubic_low, c.linear_low)));
  const V z = TwoProduct(a, sum, z_low);
  return Select(Lt(a, x), x, CopySign(TimesSigmoid(a, z, Fma(a, sum_low, z_low)), x));
}

/// max(x, 0) + log(1 + e^-|x|).
template <class V>
LW_INLINE V Softplus(V x) {
  const V minus = AtLeast(Neg(Abs(x)), -kExpLimit<V>);
  const V n = NearestExponent(minus);
  V rest, low;
  const V first = PreciseExpFraction(minus, kNoLow, n, rest);
  const V high = FastTwoSum(first, rest, low);
  // Once the high part may be subnormal, the low part could only add a rounding.
  const V t_low = Select(Lt(n, -90), 0, Mul(low, TwoTo(AtLeast(n, -90))));
  return Add(AtLeast(x, 0), LogOfOnePlus(Scale(high, n), t_low, kNoLow));
}

/// max(x, 0) - a Q(a), where a = |x| and Q is the normal distribution's upper tail. In turn
/// a Q(a) = S(a) e^(-a^2 / 2), where S rises smoothly from 0 to 0.4, and is fitted in pieces.
template <class V>
LW_INLINE V Gelu(V x) {
  const auto& c = kGelu32;
  const V a = AtMost(Abs(x), c.limit);
  const V half = Mul(a, 0.5);

  // S = value + rest. The first piece has a / 2 for its value.
  const auto piece = WideningPiece(a, c);
  const V centre = Lookup(c.centre, piece);
  const V d = Sub(a, centre);
  const V value = Select(Lt(0, centre), Lookup(c.value, piece), half);
  const V rest = Mul(d, Horner(d, c.polynomial, piece));

  // e^(-a^2 / 2) = 2^n (1 + p). The square is never rounded before n ln 2 has cancelled most of it.
  constexpr double kBiasedRounder = kRounder<V> + kBias<V> + 64;
  const V rounded = Fnma(Mul(half, a), kExp32.log2_e, kBiasedRounder);
  const V n = Sub(rounded, kBiasedRounder);
  const V r = Fnma(n, kExp32.ln2_rest, Fnma(half, a, Mul(n, -kExp32.ln2_short)));
  const V p = Fma(Mul(r, r), Horner<2>(r, kExp32.polynomial), r);

  // The extra 2^64 keeps this normal, so a subnormal result is rounded only once more.
  const V tail = Mul(Add(value, Fma(Add(value, rest), p, rest)), FromBits(ExponentBits(rounded)));
  return CopySign(Fnma(tail, 0x1p-64, AtLeast(x, 0)), x);
}

template <class V>
LW_INLINE V Swiglu(V gate, V x) {
  return Mul(Silu(gate), x);
}
template <class V>
LW_INLINE V Geglu(V gate, V x) {
  return Mul(Gelu(gate), x);
}
template <class V>
LW_INLINE V GegluTanh(V gate, V x) {
  return Mul(GeluTanh(gate), x);
}

}  // namespace lw_internal::math::inline LW_ISA
