// Narrowing several vectors at once, which takes a third of the shuffles that each would alone.
#pragma once

#include <cstdint>

#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

/// The lanes of four vectors of i32, in order, each saturated to a byte.
template <class V>
LW_INLINE hn::Vec<Tag<uint8_t>> SaturateToBytes(V a, V b, V c, V d) {
#if HWY_TARGET == HWY_AVX2
  // Packing stays within each 128-bit half. One shuffle at the end undoes that for all three.
  const __m256i bytes =
      _mm256_packus_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, d.raw));
  return {_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return hn::OrderedDemote2To(Tag<uint8_t>(), hn::OrderedDemote2To(Tag<int16_t>(), a, b),
                              hn::OrderedDemote2To(Tag<int16_t>(), c, d));
#endif
}

}  // namespace lw_internal::inline LW_ISA
