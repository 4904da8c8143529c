#pragma once

#include <cstdint>

#include "math/vocabulary.h"

namespace lw_internal::elementwise::inline LW_ISA {

/// Cuts `x` to a float's 24 bits, and sets the last if that lost anything. Rounding this to 16 bits
/// is then the same as rounding `x`.
LW_INLINE float RoundToOdd(double x) {
  const auto nearest = static_cast<float>(x);
  const auto back = static_cast<double>(nearest);
  const uint32_t towards_zero =
      __builtin_bit_cast(uint32_t, nearest) - (__builtin_fabs(back) > __builtin_fabs(x) ? 1 : 0);
  return __builtin_bit_cast(float, towards_zero | (back != x ? 1 : 0));
}

}  // namespace lw_internal::elementwise::inline LW_ISA
