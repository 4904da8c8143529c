// GELU(x) = max(x, 0) - a Q(a), where a = |x| and Q is the normal distribution's upper tail. That
// has none of the cancellation in 1 + erf. Then a Q(a) = S(a) e^(-a^2 / 2), where S rises smoothly
// from 0 to 0.4, and is fitted in eight pieces as erf is.
#pragma once

#include "math/coefficients/gelu.h"
#include "math/exp.h"
#include "math/polynomial.h"

namespace lw_internal::inline LW_ISA {

/// Within 2 ULP.
LW_INLINE F32 Gelu(F32 x) {
  const F32 a = AtMost(Abs(x), Splat(kGeluLimit));
  const F32 minus_half_a = Mul(a, Splat(-0.5f));

  // S = value + rest. The pieces are the half octaves of a + 1; the first has a / 2 for its value.
  const U32 piece = ShiftRight<22>(Bits(Add(Add(a, a), Splat(2.0f))));
  const F32 centre = Lookup(kGeluCentre, piece);
  const F32 d = Sub(a, centre);
  const F32 value = Select(Lt(Splat(0.0f), centre), Lookup(kGeluValue, piece), Abs(minus_half_a));
  const F32 rest = Mul(d, Horner(d, kGelu, piece));

  // e^(-a^2 / 2) = 2^n (1 + p). The square is never rounded before n ln 2 has cancelled most of it.
  constexpr float kBiasedRounder = kRounder + 127 + 64;
  const F32 rounded = Fma(Mul(minus_half_a, a), Splat(kLog2E), Splat(kBiasedRounder));
  const F32 n = Sub(rounded, Splat(kBiasedRounder));
  const F32 r = Fma(n, Splat(-kLn2Rest), Fma(minus_half_a, a, Mul(n, Splat(-kLn2Short))));
  const F32 p = Fma(Mul(r, r), Horner<2>(r, kExp), r);

  // The extra 2^64 keeps this normal, so a subnormal result is rounded only once more.
  const F32 tail = Mul(Add(value, Fma(Add(value, rest), p, rest)), FromBits(ExponentBits(rounded)));
  return CopySign(Fma(tail, Splat(-0x1p-64f), AtLeast(x, Splat(0.0f))), x);
}

}  // namespace lw_internal::inline LW_ISA
