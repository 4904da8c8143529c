#pragma once

#include "math/coefficients/roots.h"
#include "math/double_word.h"
#include "math/polynomial.h"

namespace lw_internal::math::inline LW_ISA {

template <class V>
LW_INLINE V SquareRoot(V x) {
  return Sqrt(x);
}

/// With |x| = 8^k z, a polynomial estimates z^(-1/3), which gives both the root and the slope for
/// one Newton step on an exact residual.
template <class V>
LW_INLINE V Cbrt(V x) {
  const auto& c = Pick<V>(kRoots32, kRoots64);
  const bool normal = AllPositiveNormal(Abs(x));
  V a = Abs(x);
  if (!normal) [[unlikely]]
    a = Select(Lt(a, kSmallestNormal<V>), Mul(a, kTwoTo<3 * 18>), a);

  const V e = ExponentOf(a);
  const V rounded = Fma(Sub(e, 1), 1.0 / 3, kRounder<V>);
  const V remainder = Fnma(Sub(rounded, kRounder<V>), 3, e);
  const V z = Mul(SignificandOf(a), TwoTo(remainder));
  V r = Mul(Horner(SignificandOf(a), c.of_significand), Horner(remainder, c.of_exponent));
  if constexpr (!kIsF32<V>) r = Fma(Mul(r, 1.0 / 3), Fnma(Mul(z, r), Mul(r, r), 1), r);

  const V slope = Mul(r, r);
  const V estimate = Mul(z, slope);
  V square_low;
  const V square = TwoProduct(estimate, estimate, square_low);
  const V residual = Fnma(square_low, estimate, Fnma(square, estimate, z));
  V y = FromBits(Add(Bits(Fma(residual, Mul(slope, 1.0 / 3), estimate)), ExponentBits(rounded)));
  if (!normal) [[unlikely]] {
    y = Select(Lt(Abs(x), kSmallestNormal<V>), Mul(y, kTwoTo<-18>), y);
    y = Select(And(Lt(0, a), Lt(a, kInfinity)), y, a);
  }
  return CopySign(y, x);
}

template <class V>
LW_INLINE V Hypot(V x, V y) {
  // In this range the squares neither overflow nor lose their low parts.
  constexpr int kLow = kIsF32<V> ? -38 : -400, kHigh = kIsF32<V> ? 60 : 500;
  constexpr double kUp = kTwoTo<kHigh - kLow>;
  // A NaN in x reaches `most`, and one in y reaches `least`.
  V most = AtLeast(Abs(x), Abs(y));
  V least = AtMost(Abs(y), Abs(x));
  const bool ordinary = AllBetween<kLow, kHigh>(most);
  V scale = Const<V>(1);
  if (!ordinary) [[unlikely]] {
    scale = Select(Lt(most, kTwoTo<kLow>), kUp, Select(Lt(most, kTwoTo<kHigh>), scale, 1 / kUp));
    most = Mul(most, scale);
    least = Mul(least, scale);
  }

  V square_low, sum_low;
  const V square = TwoProduct(most, most, square_low);
  const V sum = ProductPlus(least, least, square, sum_low);
  const V root = Sqrt(sum);
  const V rough = RoughReciprocal(root);
  const V half_reciprocal = Mul(rough, Fnma(Mul(root, 0.5), rough, 1));
  const V root_low = Mul(Add(Fnma(root, root, sum), Add(sum_low, square_low)), half_reciprocal);
  if (ordinary) [[likely]]
    return Add(root, root_low);

  // Scaling down is corrected afterwards, so that a subnormal result is rounded only once.
  const V back = Div(1, scale);
  const V small = Mul(root, back);
  const V result = Select(Lt(1, scale), Fma(Add(Fnma(small, scale, root), root_low), back, small),
                          Mul(Add(root, root_low), back));
  return Select(Or(Eq(Abs(x), kInfinity), Eq(Abs(y), kInfinity)), kInfinity, result);
}

}  // namespace lw_internal::math::inline LW_ISA
