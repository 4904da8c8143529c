// x^y = e^(y log x). The product can reach 745, so the logarithm needs 11 more bits than the
// result.
#pragma once

#include "math/exp.h"
#include "math/log.h"

namespace lw_internal::math::inline LW_ISA {

/// e ln 2 + 2 s + s^3 (2/3 + s^2 P(s^2)), where s = f / (2 + f). Only P is in plain arithmetic.
template <class V>
LW_INLINE V PreciseLog(V f, V e, V& low) {
  const auto& c = Pick<V>(kLog32, kLog64);
  const auto& exp = Pick<V>(kExp32, kExp64);
  V d_low, s_low, square_low, cube_low, factor_low, sum_low, error;
  const V d = FastTwoSum(2, f, d_low);
  const V s = Quotient(f, kNoLow, d, d_low, s_low);
  const V twice = Add(s, s);
  const V square = TwoProduct(s, s, square_low);
  square_low = Fma(twice, s_low, square_low);
  const V cube = TwoProduct(s, square, cube_low);
  cube_low = Fma(s, square_low, Fma(s_low, square, cube_low));

  const V p = Horner(square, c.for_pow);
  const V factor = ProductPlus(square, p, c.two_thirds, factor_low);
  factor_low = Add(factor_low, Fma(square_low, p, c.two_thirds_low));
  const V sum = ProductPlus(cube, factor, twice, sum_low);
  sum_low = Add(Fma(cube, factor_low, sum_low), Fma(cube_low, factor, Add(s_low, s_low)));

  const V total = FastTwoSum(Mul(e, exp.ln2_short), sum, error);
  return FastTwoSum(total, Add(Fma(e, exp.ln2_rest, sum_low), error), low);
}

/// Applies C17 Annex F to `power`, which is |x|^y wherever that is a plain limit.
template <class V>
LW_INLINE V WithPowSpecials(V x, V y, V power) {
  const auto is_integer = Eq(Round(y), y);
  const V half = Mul(y, 0.5);
  const V signed_power = Select(Eq(Round(half), half), power, CopySign(power, x));
  const V unsigned_power = Select(And(Lt(x, 0), Lt(-kInfinity, x)), kNan, power);
  const auto is_one = Or(Or(Eq(y, 0), Eq(x, 1)), And(Eq(x, -1), Eq(Abs(y), kInfinity)));
  return Select(is_one, 1, Select(is_integer, signed_power, unsigned_power));
}

template <class V>
LW_INLINE V Pow(V x, V y) {
  const bool normal = AllPositiveNormal(x);
  V e, log_low, z_low, low;
  const V f = SplitAnyForLog(Abs(x), normal, kSqrtHalf, e);
  V log = PreciseLog(f, e, log_low);
  if (!normal) [[unlikely]]
    log = WithLogSpecials(Abs(x), log);
  V z = TwoProduct(y, log, z_low);
  z_low = Fma(y, log_low, z_low);

  const bool ordinary = normal && AllBelow(Abs(z), kExpLimit<V>);
  if (!ordinary) [[unlikely]] {
    z_low = Select(Lt(Abs(z), kExpLimit<V>), z_low, 0);
    z = Clamp(z, kExpLimit<V>);
  }
  const V n = NearestExponent(z);
  const V high = PreciseExpFraction(z, z_low, n, low);
  const V power = Scale(Add(high, low), n);
  if (!ordinary) [[unlikely]]
    return WithPowSpecials(x, y, power);
  return power;
}

}  // namespace lw_internal::math::inline LW_ISA
