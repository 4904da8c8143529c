// Vectors of bytes, and looking them up in tables.
#pragma once

#include <cstdint>

#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

using U8Tag = Tag<uint8_t>;
using U8 = hn::Vec<U8Tag>;
using U16Tag = Tag<uint16_t>;
using U16 = hn::Vec<U16Tag>;

template <class V>
LW_INLINE U8 AsBytes(V v) {
  return hn::BitCast(U8Tag(), v);
}
template <class V>
LW_INLINE U16 AsHalves(V v) {
  return hn::BitCast(U16Tag(), v);
}
template <class V>
LW_INLINE auto AsWords(V v) {
  return hn::BitCast(Tag<int32_t>(), v);
}

LW_INLINE U8 LoadBytes(const void* from) {
  return hn::LoadU(U8Tag(), static_cast<const uint8_t*>(from));
}
template <class V>
LW_INLINE void StoreBytes(V v, void* to) {
  hn::StoreU(AsBytes(v), U8Tag(), static_cast<uint8_t*>(to));
}

LW_INLINE auto SplatWord(const void* from) {
  int32_t word = 0;
  __builtin_memcpy(&word, from, sizeof word);
  return hn::Set(Tag<int32_t>(), word);
}

/// The most entries that one instruction can look bytes up in, or zero if that is emulated.
inline constexpr int kShuffleEntries = kEmulatesFma                                ? 0
                                       : HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL ? 64
                                                                                   : 16;

/// `table[index]`, for indices below 16.
LW_INLINE U8 Lookup16(const uint8_t* table, U8 index) {
#if HWY_HAVE_SCALABLE
  // Their shuffles span the whole vector, so the table need not be repeated in each block.
  return hn::TableLookupLanes(hn::LoadN(U8Tag(), table, 16), index);
#else
  return hn::TableLookupBytes(hn::LoadDup128(U8Tag(), table), index);
#endif
}

/// `table[index]`, for indices below `kShuffleEntries`.
LW_INLINE U8 LookupBytes(const uint8_t* table, U8 index) {
  if constexpr (kShuffleEntries == 64) {
    return hn::TableLookupLanes(LoadBytes(table), hn::IndicesFromVec(U8Tag(), index));
  } else {
    return Lookup16(table, index);
  }
}

}  // namespace lw_internal::inline LW_ISA
