// Q8_0's rounding, on every device.
#pragma once

#include "core/scalars.h"
#include "math/vocabulary.h"

namespace lw_internal::gguf::inline LW_ISA {

/// Writes the scale of a block whose largest magnitude is `most`. Returns what multiplies its
/// elements, which is zero where the codes are.
LW_INLINE float WriteScale(float most, char* low, char* high) {
  const float d = most / 127, inverse = 1 / d;
  const bool fits = d < OverflowOf(LW_F16);
  uint16_t half = 0x7E00;
  if (fits) WriteFloat(d, &half, LW_F16, 0);
  *low = static_cast<char>(half);
  *high = static_cast<char>(half >> 8);
  return fits && IsFinite(inverse) ? inverse : 0;
}

/// Ties go away from zero.
template <class V>
LW_INLINE V CodeOf(V x, float inverse) {
  const V scaled = inverse == 0 ? Splat(0) : Mul(x, inverse), nearest = Round(scaled);
  const V half = CopySign(Splat(0.5f), scaled);
  return Select(Eq(Sub(scaled, nearest), half), Add(scaled, half), nearest);
}

}  // namespace lw_internal::gguf::inline LW_ISA
