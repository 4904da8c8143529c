// The gamma function and the logarithm of its magnitude. Both start from e^power ratio, each in two
// words. With x = n + r and G(r) = 1 / gamma(1 + r), which is a polynomial:
//
//     a moderate x    ratio is the factors between 1 + r and x, or their reciprocal, over G(r)
//     a large x       power is Stirling's series
//     -x              by reflection, where sin(pi r) / pi = r G(r) G(-r)
#pragma once

#include "math/coefficients/gamma.h"
#include "math/pow.h"

namespace lw_internal::math::inline LW_ISA {

/// It lies beyond the last of lgamma's zeros that a float can come near.
template <class V>
inline constexpr double kLargeForGamma = kIsF32<V> ? 12 : 20;
/// Below this, gamma is 1 / x.
template <class V>
inline constexpr double kTinyForGamma = kTwoTo<-kPrecision<V> - 10>;

/// (a + a_low) (b + b_low).
template <class V, class Low>
LW_INLINE V WideProduct(V a, V a_low, V b, Low b_low, V& low) {
  const V product = TwoProduct(a, b, low);
  low = Fma(a_low, b, Fma(a, b_low, low));
  return product;
}

/// G(r), to 24 more bits than f64 has, or 14 more than f32.
template <class V>
LW_INLINE V ReciprocalGamma(V r, V& low) {
  const auto& c = Pick<V>(kGamma32, kGamma64);
  constexpr size_t kWide = sizeof c.reciprocal_low / sizeof(Lane<V>);
  V high = Horner<kWide>(r, c.reciprocal);
  low = Const<V>(0);
  for (size_t i = kWide; i-- > 0;) {
    V product_low, error;
    const V product = TwoProduct(high, r, product_low);
    high = TwoSum(c.reciprocal[i], product, error);
    low = Fma(low, r, Add(Add(product_low, error), c.reciprocal_low[i]));
  }
  return high;
}

/// For a positive normal `x`.
template <class V>
LW_INLINE V WideLog(V x, V& low) {
  V e;
  const V f = SplitForLog(x, kSqrtHalf, e);
  return PreciseLog(f, e, low);
}

/// log gamma z = z (log z - 1) - log z / 2 + log sqrt(2 pi) + P(1 / z^2) / z.
template <class V>
LW_INLINE V Stirling(V z, V& low) {
  const auto& c = Pick<V>(kGamma32, kGamma64);
  V log_low, product_low, rest_low, error;
  const V log = WideLog(z, log_low);
  const V product = TwoProduct(z, Sub(log, 1), product_low);
  const V rest = TwoSum(Mul(log, -0.5), c.half_log_two_pi[0], rest_low);
  const V sum = FastTwoSum(product, rest, error);
  const V w = Div(1, AtMost(z, kTwoTo<40>));
  const V lows =
      Add(Fma(Sub(z, 0.5), log_low, product_low), Add(Add(rest_low, error), c.half_log_two_pi[1]));
  const V whole = FastTwoSum(sum, Fma(w, Horner(Mul(w, w), c.stirling), lows), low);
  low = Select(Lt(product, kInfinity), low, 0);
  return Select(Lt(product, kInfinity), whole, product);
}

/// Returns the ratio, for an `x` that is finite, not tiny and no pole.
template <class V>
LW_INLINE V SplitGamma(V x, V& ratio_low, V& power, V& power_low) {
  const V a = Abs(x), n = Round(x), r = Sub(x, n);
  const auto moderate = Lt(a, kLargeForGamma<V>), rising = Lt(0, n);
  V g_low, factors = Const<V>(1), factors_low = Const<V>(0);
  const V g = ReciprocalGamma(r, g_low);
  // r + 1, r + 2 and so on up to x - 1; or r, r - 1 and so on down to x.
  const V count = Select(moderate, Abs(Sub(n, 1)), 0), step = Select(rising, Const<V>(1), -1);
  V next = Select(rising, Add(r, 1), r);
  for (int done = 0; !AllBelow(count, done + 1); ++done, next = Add(next, step)) {
    const V factor = Select(Lt(done, count), next, 1), carried = factors_low;
    factors = TwoProduct(factors, factor, factors_low);
    factors_low = Fma(carried, factor, factors_low);
  }

  power = power_low = Const<V>(0);
  if (!AllBelow(a, kLargeForGamma<V>)) {
    const V log = Stirling(AtLeast(a, kLargeForGamma<V>), power_low);
    power = Select(moderate, 0, FlipSign(log, x));
    power_low = Select(moderate, 0, FlipSign(power_low, x));
    if (!AllBelow(Neg(x), kLargeForGamma<V>)) {
      // gamma x = pi / (-x sin(pi x) gamma(-x)).
      V mirror_low, turn_low, low;
      const V mirror = ReciprocalGamma(Neg(r), mirror_low), half = Mul(n, 0.5);
      const V turn = TwoProduct(Select(Eq(Round(half), half), a, x), r, turn_low);
      const V reflected = WideProduct(turn, turn_low, mirror, mirror_low, low);
      factors = Select(moderate, factors, reflected);
      factors_low = Select(moderate, factors_low, low);
    }
  }

  V below_low;
  const V below =
      WideProduct(Select(rising, 1, factors), Select(rising, 0, factors_low), g, g_low, below_low);
  const V ratio = Quotient(Select(rising, factors, 1), Select(rising, factors_low, 0), below,
                           below_low, ratio_low);
  const auto has_ratio = Lt(x, kLargeForGamma<V>);
  ratio_low = Select(has_ratio, ratio_low, 0);
  return Select(has_ratio, ratio, 1);
}

/// Zero for a tiny `x`, a pole, an infinity or NaN, and otherwise one.
template <class V>
LW_INLINE V IsUsualForGamma(V x) {
  const V finite = Select(And(Lt(kTinyForGamma<V>, Abs(x)), Lt(Abs(x), kInfinity)), Const<V>(1), 0);
  return Select(And(Lt(x, 0), Eq(Round(x), x)), 0, finite);
}

template <class V>
LW_INLINE V Gamma(V x) {
  const auto usual = Lt(0, IsUsualForGamma(x));
  V ratio_low, power, power_low, low;
  const V ratio = SplitGamma(Select(usual, AtMost(x, 256), 1), ratio_low, power, power_low);
  // Beside a pole, the ratio can lift a power that would underflow alone.
  constexpr double kReach = kExpLimit<V> + 40;
  power_low = Select(Lt(Abs(power), kReach), power_low, 0);
  power = Clamp(power, kReach);
  const V n = NearestExponent(power), e = PreciseExpFraction(power, power_low, n, low);
  const V y = Scale(Fma(ratio, e, Fma(ratio, low, Mul(ratio_low, Add(e, low)))), n);
  return Select(usual, y, Select(Lt(Abs(x), 0.5), Div(1, x), Select(Lt(0, x), x, kNan)));
}

/// By the Taylor series at the zero beside `x`, whose place is known to three words.
template <class V>
LW_INLINE V LgammaNearZero(V x) {
  const auto& c = Pick<V>(kGamma32, kGamma64);
  constexpr size_t kZeros = sizeof c.zero / sizeof(Lane<V>);
  const V place = AtMost(AtLeast(Select(Lt(0, x), Sub(x, 1), Fms(x, -2, 2.5)), 0), kZeros - 1);
  const auto index = And(Bits(Add(place, kRounder<V>)), 63);
  V d_low, low;
  const V d = TwoSum(Sub(x, Gather(c.zero, index)), Neg(Gather(c.zero_low, index)), d_low);
  const V first = WideProduct(d, Sub(d_low, Gather(c.zero_lowest, index)), Gather(c.slope, index),
                              Gather(c.slope_low, index), low);
  const V rest = Fma(Mul(d, d), Fma(d, Gather(c.cube, index), Gather(c.square, index)), low);
  return Add(Add(first, rest), 0);  // An exact zero is positive.
}

template <class V>
LW_INLINE V Lgamma(V x) {
  const V is_usual = IsUsualForGamma(x), a = Select(Lt(0, is_usual), x, 3);
  V ratio_low, power, power_low, log_low, error;
  const V ratio = SplitGamma(a, ratio_low, power, power_low);
  const V sum = TwoSum(power, WideLog(Abs(ratio), log_low), error);
  const V rest = Add(Add(error, power_low), Add(log_low, Div(ratio_low, ratio)));
  V y = Select(Lt(power, kInfinity), Add(sum, rest), power);
  constexpr double kNearZero = kIsF32<V> ? 0x1p-10 : 0x1p-20;
  if (!AllBelow(Neg(Abs(y)), -kNearZero)) [[unlikely]]
    y = Select(Lt(Neg(Abs(y)), -kNearZero), y, LgammaNearZero(a));
  if (!AllBelow(Neg(is_usual), 0)) [[unlikely]]
    y = Select(Lt(0, is_usual), y,
               Select(Lt(Abs(x), 0.5), Neg(Log(Abs(x))), Select(Eq(x, x), kInfinity, x)));
  return y;
}

}  // namespace lw_internal::math::inline LW_ISA
