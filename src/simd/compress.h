// Moving the 32-bit lanes that a mask selects to or from the start of a vector. The other lanes of
// the result are unspecified.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE2 || HWY_TARGET_IS_NEON || HWY_ARCH_WASM

// Highway has these too, but GCC copies their tables to the stack on each use.
struct LaneOrders {
  uint8_t compress[1 << kMaxLanes][kMaxLanes], expand[1 << kMaxLanes][kMaxLanes];
};
inline constexpr LaneOrders kLaneOrders = [] {
  LaneOrders orders = {};
  for (int mask = 0; mask < 1 << kMaxLanes; ++mask) {
    for (uint8_t lane = 0, rank = 0; lane < kMaxLanes; ++lane) {
      if ((mask >> lane & 1) == 0) continue;
      orders.compress[mask][rank] = lane;
      orders.expand[mask][lane] = rank++;
    }
  }
  return orders;
}();

template <class V>
LW_INLINE V Reordered(V v, const uint8_t* order) {
  const hn::DFromV<V> tag;
  return hn::TableLookupLanes(
      v, hn::IndicesFromVec(
             tag, hn::PromoteTo(tag, hn::LoadU(hn::Rebind<uint8_t, decltype(tag)>(), order))));
}
template <class V, class Mask>
LW_INLINE V CompressLanes(V v, Mask mask) {
  return Reordered(v, kLaneOrders.compress[hn::BitsFromMask(hn::DFromV<V>(), mask)]);
}
template <class V, class Mask>
LW_INLINE V ExpandLanes(V v, Mask mask) {
  return Reordered(v, kLaneOrders.expand[hn::BitsFromMask(hn::DFromV<V>(), mask)]);
}

#else

template <class V, class Mask>
LW_INLINE V CompressLanes(V v, Mask mask) {
  return hn::Compress(v, mask);
}
template <class V, class Mask>
LW_INLINE V ExpandLanes(V v, Mask mask) {
#if HWY_TARGET_IS_SVE
  // Highway's version is far longer. A lane's place among the selected ones is the number of the
  // mask's bits below it.
  const Tag<uint32_t> tag;
  const auto bit = hn::Shl(hn::Set(tag, 1), hn::Iota(tag, 0));
  const auto bits = hn::SumOfLanes(tag, hn::IfThenElseZero(mask, bit));
  return hn::TableLookupLanes(v, hn::PopulationCount(And(bits, Sub(bit, 1))));
#else
  return hn::Expand(v, mask);
#endif
}

#endif

}  // namespace lw_internal::inline LW_ISA
