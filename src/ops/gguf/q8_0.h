// Q8_0's rounding, on every device.
#pragma once

#include <cmath>

#include "core/scalars.h"
#include "math/vocabulary.h"

namespace lw_internal::gguf::inline LW_ISA {

/// For a block whose largest magnitude is `most`: sets its scale, and returns what multiplies its
/// elements, which is zero where the codes are.
template <class V>
LW_INLINE V FindScale(V most, V& scale) {
  const V d = Div(most, 127), inverse = Div(Splat(1), d);
  const auto fits = Lt(d, OverflowOf(LW_F16));
  scale = Select(fits, d, NAN);
  return Select(fits, Select(Lt(inverse, INFINITY), inverse, 0), 0);
}

/// Its integer part is the code. Ties go away from zero.
template <class V>
LW_INLINE V UntruncatedCode(V x, float inverse) {
  const V scaled = inverse == 0 ? Splat(0) : Mul(x, inverse);
  return Add(scaled, CopySign(Splat(0x1.FFFFFEp-2f), scaled));
}

}  // namespace lw_internal::gguf::inline LW_ISA
