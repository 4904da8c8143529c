// The functions that are built on log x = e ln 2 + log(1 + f), and the roots.
#pragma once

#include "math/hyperbolic.h"
#include "math/quick/fallback.h"
#include "math/roots.h"

namespace lw_internal::math::inline LW_ISA {

/// The least 1 + f.
template <class V>
inline constexpr double kQuickLowest = kIsF32<V> ? 2.0 / 3 : kSqrtHalf;

/// `whole` plus the logarithm of 1 + f, in the base that `c` was fitted for.
template <class V, class T, size_t kCount>
LW_INLINE V PlusLogarithm(V whole, V f, const T (&c)[kCount]) {
  if constexpr (kIsF32<V>) {
    return Fma(f, Horner(f, c), whole);
  } else {
    const V u = Div(f, Fma(f, 0.5, 1)), square = Mul(u, u);
    return Fma(u, c[0], Fma(Mul(u, square), Horner<1>(square, c), whole));
  }
}

/// The same for the natural one. In f64, u = f - u f / 2 keeps u's roundings out of the first term.
template <class V>
LW_INLINE V PlusLog(V whole, V f) {
  if constexpr (kIsF32<V>) {
    return PlusLogarithm(whole, f, kQuick32.log);
  } else {
    const V half = Mul(f, 0.5), u = Div(f, Add(half, 1)), square = Mul(u, u);
    return Add(Fma(u, Fms(square, Horner<1>(square, kQuick64.log), half), f), whole);
  }
}

/// `QuickLog` of a positive, normal f64.
template <class V>
LW_INLINE V QuickNormalLog(V x) {
  V e;
  const V f = SplitForLog(x, kSqrtHalf, e);
  return PlusLogarithm(Mul(e, kExp64.ln2), f, kQuick64.log);
}

/// In f32 the precise one is as quick.
template <class V>
LW_INLINE V QuickLog(V x) {
  if constexpr (kIsF32<V>) {
    return Log(x);
  } else {
    return Logarithm(x, kSqrtHalf, [](V f, V e) LW_INLINE_LAMBDA {
      return PlusLogarithm(Mul(e, kExp64.ln2), f, kQuick64.log);
    });
  }
}

template <class V>
LW_INLINE V QuickLog2(V x) {
  return Logarithm(x, kQuickLowest<V>, [](V f, V e) LW_INLINE_LAMBDA {
    return PlusLogarithm(e, f, QuickTable<V>().log2);
  });
}

template <class V>
LW_INLINE V QuickLog10(V x) {
  return Logarithm(x, kSqrtHalf, [](V f, V e) LW_INLINE_LAMBDA {
    return PlusLogarithm(Mul(e, Pick<V>(kExp32, kExp64).log10_2), f, QuickTable<V>().log10);
  });
}

/// log(1 + t), for a 1 + t that is normal and well short of overflow. f comes from t itself, so the
/// rounding of 1 + t does not reach it.
template <class V>
LW_INLINE V NormalLog1p(V t) {
  constexpr auto kOffset =
      static_cast<uint64_t>((2 - 2 * kQuickLowest<V>)*kTwoTo<kFractionBits<V>>);
  const auto power = And(Add(Bits(Add(t, 1)), kOffset), kExponentMask<V>);
  const V scale = FromBits(Sub(2 * kBitsOfTwoTo<V, 0>, power));
  // Written so, each term keeps the sign of a zero.
  const V f = Fms(t, scale, Sub(1, scale));
  const V whole = Mul(ExponentOf(scale), -Pick<V>(kExp32, kExp64).ln2);
  return PlusLog(whole, f);
}

template <class V>
LW_INLINE V QuickLog1p(V x) {
  return OrPreciseOutside<Log1p<V>, -64, 64>(Add(x, 1), NormalLog1p(x), x);
}

/// log(1 + a + a^2 / (1 + sqrt(a^2 + 1))).
template <class V>
LW_INLINE V QuickAsinh(V x) {
  const V a = Abs(x), t = Fma(a, Div(a, Add(Sqrt(Fma(a, a, 1)), 1)), a);
  return OrPrecise<Asinh<V>>(a, 0x1p60, FlipSign(NormalLog1p(t), x), x);
}

template <class V>
LW_INLINE V QuickAcosh(V x) {
  return OrPreciseOutside<Acosh<V>, 0, 60>(x, NormalLog1p(Add(Sub(x, 1), Sqrt(Fms(x, x, 1)))), x);
}

/// log((1 + a) / (1 - a)) / 2. Near zero, t = 2 a + 2 a^2 / (1 - a) has only one rounding that
/// counts.
template <class V>
LW_INLINE V QuickAtanh(V x) {
  const V a = Abs(x), twice = Add(a, a);
  const V y = Mul(NormalLog1p(Fma(twice, Div(a, Sub(1, a)), twice)), 0.5);
  return OrPrecise<Atanh<V>>(a, 1, FlipSign(y, x), x);
}

/// With |x| = 8^k 2^j (1 + f), it is 2^k 2^(j/3) P(f). That would take too many terms in f64.
template <class V>
LW_INLINE V QuickCbrt(V x) {
  if constexpr (kIsF32<V>) {
    const V a = Abs(x), e = ExponentOf(a);
    const V rounded = Fma(Sub(e, 1), 1.0 / 3, kRounder<V>),
            j = Fnma(Sub(rounded, kRounder<V>), 3, e);
    const auto& roots = kQuick32.cbrt_of_two;
    const V factor =
        AtLeast(Fma(j, roots[0] - 1, 1), Fma(j, roots[1] - roots[0], 2 * roots[0] - roots[1]));
    const V root = Mul(Horner(Sub(SignificandOf(a), 1), kQuick32.cbrt), factor);
    const V y = FlipSign(FromBits(Add(Bits(root), ExponentBits(rounded))), x);
    return OrPreciseOutside<Cbrt<V>, 1 - kBias<V>, kBias<V> + 1>(a, y, x);
  } else {
    return Cbrt(x);
  }
}

template <class V>
LW_INLINE V QuickHypot(V x, V y) {
  const V sum = Fma(x, x, Mul(y, y));
  return OrPreciseOutside<Hypot<V>, kPrecision<V> - kBias<V>, kBias<V> + 1>(sum, Sqrt(sum), x, y);
}

}  // namespace lw_internal::math::inline LW_ISA
