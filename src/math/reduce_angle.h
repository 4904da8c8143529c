// a = n pi/2 + r, with |r| about pi/4 at most. r keeps its relative accuracy however close `a` is
// to a multiple of pi/2: about 2^-30 in f32, and 2^-61 in f64.
#pragma once

#include "math/coefficients/trigonometric.h"
#include "math/double_word.h"

namespace lw_internal::math::inline LW_ISA {

/// Three words of pi/2 are enough below 2 to this power.
template <class V>
inline constexpr int kHugeAngleExponent = kIsF32<V> ? 16 : 36;

/// Exactly x modulo 4, from -2 to 2.
template <class V>
LW_INLINE V ModuloFour(V x) {
  return Fnma(Round(Mul(x, 0.25)), 4, x);
}

/// Payne and Hanek's reduction. With a = m 2^(8 i), for an integer m, a table holds 2^(8 i) 2/pi
/// modulo 4 in four fixed-point words; the multiples of 4 that it leaves out are whole turns.
template <class V>
LW_INLINE V ReduceHugeAngle(V a, V& quadrant, V& low) {
  const auto& c = Pick<V>(kTrigonometric32, kTrigonometric64);
  constexpr int kFirstRow = (kHugeAngleExponent<V> + kBias<V>) / 8;
  const auto bits = Bits(AtLeast(a, kTwoTo<kHugeAngleExponent<V>>));
  const auto row = Sub(ShiftRight<kFractionBits<V> + 3>(bits), kFirstRow);
  const V m = FromBits(Add(And(bits, 8 * kFractionMask<V> + 7), kBitsOfTwoTo<V, kFractionBits<V>>));

  V low_0, low_1, low_2, error_0, error_1, error_2, error_3;
  const V high_0 = TwoProduct(m, Gather(c.turns[0], row), low_0);
  const V high_1 = TwoProduct(m, Gather(c.turns[1], row), low_1);
  const V high_2 = TwoProduct(m, Gather(c.turns[2], row), low_2);
  V sum = TwoSum(Add(ModuloFour(high_0), ModuloFour(low_0)), ModuloFour(high_1), error_0);
  quadrant = Add(sum, kRounder<V>);
  sum = TwoSum(Sub(sum, Sub(quadrant, kRounder<V>)), error_0, error_1);
  sum = TwoSum(sum, low_1, error_2);
  sum = TwoSum(sum, high_2, error_3);
  V rest = Add(Add(Add(error_1, error_2), error_3), Fma(m, Gather(c.turns[3], row), low_2));
  sum = TwoSum(sum, rest, rest);

  const V r = TwoProduct(sum, c.half_pi[0], low);
  const V result = FastTwoSum(r, Fma(rest, c.half_pi[0], Fma(sum, c.half_pi[1], low)), low);
  return Select(Lt(a, kInfinity), result, kNan);
}

/// For a >= 0. `quadrant` is n + `kRounder`, of which only the low two bits count.
template <class V>
LW_INLINE V ReduceAngle(V a, V& quadrant, V& low) {
  const auto& c = Pick<V>(kTrigonometric32, kTrigonometric64);
  quadrant = Fma(a, c.two_over_pi, kRounder<V>);
  const V n = Sub(quadrant, kRounder<V>);
  // The first step is exact. It leaves a multiple of the second's ULP, so their sum's error is too.
  V second_low;
  const V second = TwoProduct(n, -c.half_pi[1], second_low);
  const V r = FastTwoSum(Fnma(n, c.half_pi[0], a), second, low);
  low = Add(low, Fnma(n, c.half_pi[2], second_low));
  if (AllBelow(a, kTwoTo<kHugeAngleExponent<V>>)) [[likely]]
    return r;

  V huge_quadrant, huge_low;
  const V huge_r = ReduceHugeAngle(a, huge_quadrant, huge_low);
  const auto moderate = Lt(a, kTwoTo<kHugeAngleExponent<V>>);
  quadrant = Select(moderate, quadrant, huge_quadrant);
  low = Select(moderate, low, huge_low);
  return Select(moderate, r, huge_r);
}

}  // namespace lw_internal::math::inline LW_ISA
