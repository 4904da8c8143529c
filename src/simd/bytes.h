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

LW_INLINE U8 LoadBytes(const void* from) { return LoadVector(static_cast<const uint8_t*>(from)); }
template <class V>
LW_INLINE void StoreBytes(V v, void* to) {
  hn::StoreU(AsBytes(v), U8Tag(), static_cast<uint8_t*>(to));
}

/// One unsigned byte for each 32-bit lane.
LW_INLINE auto LoadBytesAsWords(const uint8_t* from) {
#if HWY_TARGET_IS_SVE
  return svld1ub_s32(hn::FirstN(hn::ScalableTag<int32_t>(), kMaxLanes), from);
#else
  return hn::PromoteTo(Tag<int32_t>(), hn::LoadU(hn::Rebind<uint8_t, Tag<int32_t> >(), from));
#endif
}

LW_INLINE auto SplatWord(const void* from) {
  int32_t word = 0;
  __builtin_memcpy(&word, from, sizeof word);
  return hn::Set(Tag<int32_t>(), word);
}

/// One of four aligned words. On NEON they share a load, and dot products need no splat.
template <int kWord>
LW_INLINE auto SplatWordOfFour(const void* from) {
#if HWY_TARGET_IS_NEON
  return hn::Broadcast<kWord>(AsWords(LoadBytes(from)));
#else
  // RISC-V would otherwise load it a byte at a time.
  if constexpr (HWY_ARCH_RISCV) from = __builtin_assume_aligned(from, 4);
  return SplatWord(static_cast<const char*>(from) + 4 * kWord);
#endif
}

/// The most entries that one instruction can look bytes up in, or zero if that is emulated.
inline constexpr int kShuffleEntries = kEmulatesFma && !HWY_ARCH_WASM              ? 0
                                       : HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL ? 64
                                                                                   : 16;

/// `table[index]`, for indices below 16.
LW_INLINE U8 Lookup16(const uint8_t* table, U8 index) {
#if HWY_HAVE_SCALABLE
  // Their shuffles span the whole vector, so the table need not be repeated in each block.
  return hn::TableLookupLanes(hn::LoadU(hn::FixedTag<uint8_t, 16>(), table), index);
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
