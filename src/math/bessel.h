// The logarithms of the modified Bessel functions I and K, of order v, in f64. They are sums of
// logarithms, of which no part overflows. With s = sqrt(v^2 + x^2), the regions are:
//
//     s from 20   Debye's expansion (DLMF 10.41), which holds for any ratio of v to x
//     I below     the power series
//     K below     two orders near zero, by Temme's series for x below 2 and else by a fitted
//                 surface. The recurrence climbs from those, which is stable for K
//
// A lane's count of terms depends on that lane alone, so its neighbours change no bit.
#pragma once

#include <type_traits>

#include "math/coefficients/bessel.h"
#include "math/coefficients/hyperbolic.h"
#include "math/gamma.h"
#include "math/quick/logarithms.h"

namespace lw_internal::math::inline LW_ISA {

inline constexpr double kDebyeFrom = 20, kFewDebyeTermsFrom = 80;

/// Row `kRow`'s first `kRow + 2` coefficients.
template <size_t kRow, size_t kFirst = 0, class V>
LW_INLINE V DebyePolynomial(V square) {
  if constexpr (kFirst == kRow + 1) {
    return Const<V>(kBessel64.debye[kRow][kFirst]);
  } else {
    const V higher = DebyePolynomial<kRow, kFirst + 1>(square);
    return Fma(higher, square, kBessel64.debye[kRow][kFirst]);
  }
}

/// Horner's rule in w over rows [kFirst, kEnd), after `higher`.
template <size_t kFirst, size_t kEnd, class V>
LW_INLINE V DebyeTerms(V w, V square, V higher) {
  if constexpr (kFirst == kEnd) {
    return higher;
  } else {
    return DebyeTerms<kFirst, kEnd - 1>(w, square,
                                        Fma(higher, w, DebyePolynomial<kEnd - 1>(square)));
  }
}

/// The logarithm of Debye's series, which is a series too. w is 1 / s for I and -1 / s for K, and t
/// is v / s.
template <class V>
LW_INLINE V DebyeSeries(V s, V w, V t) {
  constexpr size_t kFew = 6, kAll = sizeof kBessel64.debye / sizeof kBessel64.debye[0];
  const V square = Mul(t, t);
  V higher = Const<V>(0);
  if (!AllBelow(Neg(s), -kFewDebyeTermsFrom))
    higher = Select(Lt(Neg(s), -kFewDebyeTermsFrom), 0, DebyeTerms<kFew, kAll>(w, square, higher));
  return Mul(DebyeTerms<0, kFew>(w, square, higher), w);
}

/// s + v log(x / (v + s)) in two words, for where its terms nearly cancel.
template <class V>
LW_RARE V PreciseDebyeExponent(V v, V x) {
  V v_low, x_low, sum_low, d_low, q_low, log_low, product_low;
  const V v_square = TwoProduct(v, v, v_low), x_square = TwoProduct(x, x, x_low);
  const V sum = TwoSum(v_square, x_square, sum_low), s = Sqrt(sum);
  const V s_low = Div(Add(Fnma(s, s, sum), Add(sum_low, Add(v_low, x_low))), Add(s, s));
  const V d = FastTwoSum(s, v, d_low), q = Quotient(x, kNoLow, d, Add(d_low, s_low), q_low);
  const V product = TwoProduct(v, WideLog(q, log_low), product_low);
  return Add(Add(s, product), Add(Fma(v, Add(log_low, Div(q_low, q)), product_low), s_low));
}

/// log I, or with `kSign` of -1 log K. `v` and `s` come times `scale`, which is 1 or a vector.
template <int kSign, class V, class Scale>
LW_INLINE V Debye(V v, V x, V square, V s, Scale scale) {
  // This needs no root, so it fills the wait for one.
  V rest = Fnma(QuickNormalLog(square), 0.25, kBessel64.debye_offsets[kSign < 0]);
  const V scaled_x = Mul(x, scale), over = Add(v, s), base = Div(scaled_x, over), w = Div(kSign, s);
  V log = QuickNormalLog(base);
  if constexpr (std::is_same_v<Scale, V>) {
    const V log_scale = Log(scale);
    log = Select(Lt(AtMost(base, scaled_x), kTwoTo<-1002>), Sub(Add(Log(x), log_scale), Log(over)),
                 log);
    rest = Fma(log_scale, 0.5, rest);
  }
  rest = Add(rest, DebyeSeries(Div(s, scale), Mul(w, scale), Mul(v, w)));
  V exponent = Fma(v, log, s);
  const V cancelling = Sub(Mul(s, 0x1p-8), AtLeast(Abs(exponent), scale));
  if (!AllBelow(cancelling, 0)) [[unlikely]]
    exponent = Select(Lt(cancelling, 0), exponent, PreciseDebyeExponent(v, scaled_x));
  return Fma(Div(exponent, scale), kSign, rest);
}

/// I = (x / 2)^v sum / (count! gamma(v + count + 1)), where the sum has no division left in it.
template <class V>
LW_INLINE V SeriesOfI(V v, V x, V& addend) {
  constexpr int kFew = 10, kAll = 36;
  const V q = Mul(Mul(x, x), 0.25);
  V sum = Const<V>(1), denominator = sum;
  const auto add_terms = [&](int first, int last) LW_INLINE_LAMBDA {
    for (int k = first; k >= last; --k) {
      denominator = Mul(denominator, Fma(v, k, k * k));
      sum = Fma(sum, q, denominator);
    }
  };
  const auto few = Lt(x, 2);
  if (!AllBelow(x, 2)) {
    add_terms(kAll, kFew + 1);
    sum = Select(few, 1, sum);
    denominator = Select(few, 1, denominator);
  }
  add_terms(kFew, 1);
  // The constants are log(count!) + log sqrt(2 pi).
  const V z = Add(v, Select(few, Const<V>(kFew + 1), kAll + 1)), w = Div(1, z);
  const V rest =
      Fma(w, Horner(Mul(w, w), kBessel64.stirling),
          Select(few, Const<V>(kBessel64.log_factorials[0]), kBessel64.log_factorials[1]));
  addend = Sub(Fnma(Sub(z, 0.5), QuickLog(z), z), rest);
  return sum;
}

/// K of order m, which is within 1/2 of zero, for x below 2. `next` is x / 2 times that of m + 1.
template <class V>
LW_INLINE V TemmesSeries(V m, V x, V log_half, V& next) {
  const V square = Mul(m, m), q = Mul(Mul(x, x), 0.25);
  // 1 / gamma(1 + m) = even + m odd.
  const V even = Horner<0, 2>(square, kBessel64.reciprocal_gamma),
          odd = Horner<1, 2>(square, kBessel64.reciprocal_gamma);
  const V sigma = Mul(Neg(m), log_half), up = Exp(sigma), down = Div(1, up),
          sigma_square = Mul(sigma, sigma);
  const V sinh_over_m =
      Select(Lt(Abs(sigma), 0.34),
             Mul(Fma(sigma_square, Horner(sigma_square, kHyperbolic64.sinh), 1), Neg(log_half)),
             Div(Sub(up, down), Add(m, m)));
  const V plus = Fma(m, odd, even), minus = Fnma(m, odd, even), both = Div(1, Mul(plus, minus));
  V f = Mul(both, Fms(sinh_over_m, even, Mul(Mul(Add(up, down), 0.5), odd)));
  V p = Mul(Mul(up, 0.5), Mul(both, minus)), r = Mul(Mul(down, 0.5), Mul(both, plus)), sum = f;
  next = p;
  const auto add_terms = [&](int first, int last) LW_INLINE_LAMBDA {
    for (int k = first; k <= last; ++k) {
      const V step = Div(q, Mul(Sub(k * k, square), k));
      f = Mul(step, Fma(f, k, Add(p, r)));
      p = Mul(p, Mul(step, Add(m, k)));
      r = Mul(r, Mul(step, Sub(k, m)));
      sum = Add(sum, f);
      next = Add(next, Fnma(f, k, p));
    }
  };
  constexpr double kFewTermsBelow = 0.05;
  add_terms(1, 3);
  if (AllBelow(x, kFewTermsBelow)) return sum;
  const V short_sum = sum, short_next = next;
  add_terms(4, 11);
  next = Select(Lt(x, kFewTermsBelow), short_next, next);
  return Select(Lt(x, kFewTermsBelow), short_sum, sum);
}

/// The same times e^x, for x from 2 to 20 and m from -1 to 0.
template <class V>
LW_INLINE V SurfaceOfK(V m, V x, V& next) {
  const V reciprocal = Div(1, x), w = Fms(reciprocal, 40.0 / 9, 11.0 / 9), above = Add(m, 1);
  const V u = Fms(Add(m, m), m, 1), next_u = Fms(Add(above, above), above, 1),
          root = Sqrt(reciprocal);
  V sum = next = Const<V>(0);
  for (size_t i = sizeof kBessel64.scaled_k / sizeof kBessel64.scaled_k[0]; i-- > 0;) {
    const V c = Horner(w, kBessel64.scaled_k[i]);
    sum = Fma(sum, u, c);
    next = Fma(next, next_u, c);
  }
  next = Mul(next, Mul(root, Mul(x, 0.5)));
  return Mul(sum, root);
}

/// K of order v, over e^addend. Lanes that are not `wanted` take no steps.
template <class V, class Mask>
LW_INLINE V ClimbToK(V v, V x, V log_half, Mask wanted, V& addend) {
  const auto near = Lt(x, 2);
  const V nearest = Round(v),
          steps = Select(wanted, Select(Or(near, Lt(v, nearest)), nearest, Add(nearest, 1)), 0);
  const V m = Select(wanted, Sub(v, steps), 0);
  V k = Const<V>(1), next = k;
  if (!AllBelow(Select(And(wanted, near), Const<V>(1), 0), 1))
    k = TemmesSeries(m, Select(near, x, 0), Select(near, log_half, 0), next);
  if (!AllBelow(Select(wanted, x, 0), 2)) {
    V far_next;
    k = Select(near, k, SurfaceOfK(m, AtMost(AtLeast(x, 2), kDebyeFrom), far_next));
    next = Select(near, next, far_next);
  }
  // These are K of order m + i, times (x / 2)^i.
  const V q = Mul(Mul(x, x), 0.25);
  V result = k;
  for (int i = 1; !AllBelow(steps, i); ++i) {
    result = Select(Eq(steps, i), next, result);
    const V after = Fma(Add(m, i), next, Mul(q, k));
    k = next;
    next = after;
  }
  addend = Fnma(steps, log_half, Select(near, 0, Neg(x)));
  return result;
}

/// `y`, with the lanes that are `small` filled in. Out of line, it leaves Debye's the registers.
template <int kSign, class V>
LW_RARE V BelowDebye(V v, V x, V s, V y) {
  const auto small = Lt(s, kDebyeFrom);
  const V log_half = Sub(QuickLog(x), kExp64.ln2);
  V addend, factor;
  if constexpr (kSign > 0) {
    factor = SeriesOfI(Select(small, v, 0), Select(small, x, 0), addend);
    addend = Fma(v, log_half, addend);
  } else {
    factor = ClimbToK(v, x, log_half, small, addend);
  }
  return Select(small, Add(QuickNormalLog(factor), addend), y);
}

/// For a positive, finite `x`, and a finite `v` that is not negative. `scale` keeps their squares
/// in range.
template <int kSign, class V, class Scale>
LW_INLINE V UsualLogBessel(V v, V x, Scale scale) {
  const V scaled_v = Mul(v, scale), scaled_x = Mul(x, scale);
  const V square = Fma(scaled_v, scaled_v, Mul(scaled_x, scaled_x)), scaled_s = Sqrt(square),
          s = Div(scaled_s, scale);
  const V y = AllBelow(s, kDebyeFrom) ? s : Debye<kSign>(scaled_v, x, square, scaled_s, scale);
  return AllBelow(Neg(s), -kDebyeFrom) ? y : BelowDebye<kSign>(v, x, s, y);
}

template <int kSign, class V>
LW_RARE V AnyLogBessel(V v, V x) {
  constexpr double kHuge = kTwoTo<500>;
  const auto usual = And(And(Lt(0, x), Lt(x, kInfinity)), And(Eq(Abs(v), v), Lt(v, kInfinity)));
  const V scale = Select(And(usual, Lt(Const<V>(kHuge), AtLeast(v, x))), Const<V>(kTwoTo<-600>), 1);
  const V y = UsualLogBessel<kSign>(Select(usual, Abs(v), 1), Select(usual, x, 1), scale);
  // I's limits. K's are their negatives, but for K of order zero at zero.
  const V at_zero = Select(Eq(v, 0), Const<V>(kSign > 0 ? 0 : -kInfinity), -kInfinity);
  const V limit = Select(Eq(x, 0), at_zero, Sub(x, v));
  return Select(usual, y, Select(And(Eq(Abs(v), v), Eq(Abs(x), x)), Mul(limit, kSign), kNan));
}

template <int kSign, class V>
LW_INLINE V LogBessel(V v, V x) {
  if (AllBetween<-500, 500>(x) && AllBelow(Bits(v), kBitsOfTwoTo<V, 500>)) [[likely]]
    return UsualLogBessel<kSign>(v, x, 1);
  return AnyLogBessel<kSign>(v, x);
}

template <class V>
LW_INLINE V LogBesselI(V order, V x) {
  return LogBessel<1>(order, x);
}

template <class V>
LW_INLINE V LogBesselK(V order, V x) {
  return LogBessel<-1>(order, x);
}

}  // namespace lw_internal::math::inline LW_ISA
