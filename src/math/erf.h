// erf is odd, and rounds to 1 from 3.92 on. [0, 4) is cut into eight pieces of width 1/2. In each,
// erf(a) = value + d P(d), with d = a - centre. A centre is chosen so that its erf is nearly a
// float, and d P(d) is small beside it, so only the last rounding matters much.
#pragma once

#include "math/coefficients/erf.h"
#include "math/polynomial.h"

namespace lw_internal::inline LW_ISA {

/// Within 1 ULP.
LW_INLINE F32 Erf(F32 x) {
  const F32 a = AtMost(Abs(x), Splat(kErfLimit));
  // a + 4 is in [4, 8), so its top three fraction bits count halves.
  const U32 piece = ShiftRight<20>(Bits(Add(a, Splat(4.0f))));
  const F32 centre = Lookup(kErfCentre, piece);
  const F32 d = Sub(a, centre);
  // The first piece is a + a P(a), which keeps its relative accuracy down to zero.
  const F32 value = Select(Lt(Splat(0.0f), centre), Lookup(kErfValue, piece), a);
  return CopySign(Fma(d, Horner(d, kErf, piece), value), x);
}

}  // namespace lw_internal::inline LW_ISA
