// Arm's multiply-adds can take one factor from a lane of another vector. One load of 16 bytes then
// does the work of several broadcasts.
#pragma once

#include <cstdint>
#include <type_traits>

#include "simd/bytes.h"
#include "simd/dot.h"

namespace lw_internal::inline LW_ISA {

#define LW_MULTIPLIES_BY_LANE (HWY_TARGET_IS_NEON || HWY_TARGET_IS_SVE)

#if LW_MULTIPLIES_BY_LANE

/// 16 bytes or 8, in each 16 of a vector, for `AddProductByLane` to pick from.
template <int kBytes = 16>
LW_INLINE U8 LoadFactors(const void* from) {
  if constexpr (kBytes == 16) {
    return hn::LoadDup128(hn::ScalableTag<uint8_t>(), static_cast<const uint8_t*>(from));
  } else {
    uint64_t bytes = 0;
    __builtin_memcpy(&bytes, from, sizeof bytes);
    return AsBytes(hn::Set(Tag<uint64_t>(), bytes));
  }
}

/// `AddProduct`, with lane `kLane` of `a`. For integers it is `DotBytes`, or else `DotHalves`.
///
/// This is assembly because a tile fills all 32 registers. Given intrinsics, compilers hoist loads
/// above them, and then spill.
template <int kLane, class V>
LW_INLINE V AddProductByLane(U8 a, V b, V sum) {
#if HWY_TARGET_IS_SVE
  // These instructions have room for only the first 8 or 16 registers as `a`.
  if constexpr (std::is_same_v<Lane<V>, float>) {
    asm volatile("fmla %0.s, %1.s, %2.s[%3]" : "+w"(sum) : "w"(b), "y"(a), "i"(kLane));
  } else if constexpr (std::is_same_v<Lane<V>, double>) {
    asm volatile("fmla %0.d, %1.d, %2.d[%3]" : "+w"(sum) : "w"(b), "x"(a), "i"(kLane));
  } else {
    asm volatile("sdot %0.s, %1.b, %2.b[%3]" : "+w"(sum) : "w"(b), "y"(a), "i"(kLane));
  }
#else
  auto& to = sum.raw;
  // NOLINTNEXTLINE(bugprone-branch-clone): it does not read assembly.
  if constexpr (std::is_same_v<Lane<V>, float>) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(to) : "w"(b.raw), "w"(a.raw), "i"(kLane));
  } else if constexpr (std::is_same_v<Lane<V>, double>) {
    asm volatile("fmla %0.2d, %1.2d, %2.d[%3]" : "+w"(to) : "w"(b.raw), "w"(a.raw), "i"(kLane));
  } else if constexpr (LW_HAS_BYTE_DOT) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(to) : "w"(b.raw), "w"(a.raw), "i"(kLane));
  } else {
    asm volatile("smlal %0.4s, %1.4h, %3.h[%4]\n\tsmlal %0.4s, %2.4h, %3.h[%5]"
                 : "+&w"(to)
                 : "w"(vmovn_s32(b.raw)), "w"(vshrn_n_s32(b.raw, 16)), "x"(a.raw), "i"(2 * kLane),
                   "i"(2 * kLane + 1));
  }
#endif
  return sum;
}

#endif

}  // namespace lw_internal::inline LW_ISA
