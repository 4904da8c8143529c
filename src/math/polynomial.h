#pragma once

#include <cstddef>

#include "math/vocabulary.h"

namespace lw_internal::inline LW_ISA {

/// c[0] + x (c[1] + x (c[2] + ...)).
template <size_t kFirst = 0, size_t kCount>
LW_INLINE F32 Horner(F32 x, const float (&c)[kCount]) {
  if constexpr (kFirst + 1 == kCount) {
    return Splat(c[kFirst]);
  } else {
    return Fma(Horner<kFirst + 1>(x, c), x, Splat(c[kFirst]));
  }
}

/// The same, where each lane takes one of eight polynomials.
template <size_t kFirst = 0, size_t kCount>
LW_INLINE F32 Horner(F32 x, const float (&c)[kCount][8], U32 piece) {
  if constexpr (kFirst + 1 == kCount) {
    return Lookup(c[kFirst], piece);
  } else {
    return Fma(Horner<kFirst + 1>(x, c, piece), x, Lookup(c[kFirst], piece));
  }
}

}  // namespace lw_internal::inline LW_ISA
