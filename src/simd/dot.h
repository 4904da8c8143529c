// Instructions that add each lane's products to a running sum.
#pragma once

#include <cstdint>

#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

// Given intrinsics, GCC 12 moves sums between registers and spills them. An instruction
// whose output is tied to its input leaves it no choice.
#define LW_TIES_SUMS (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !HWY_COMPILER_CLANG)

/// `Fma(a, b, sum)`, for a number `a`.
template <class V>
LW_INLINE V AddProduct(Lane<V> a, V b, V sum) {
#if LW_TIES_SUMS
  if constexpr (sizeof a == 4) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(Const<V>(a).raw), "v"(b.raw));
  } else {
    asm volatile("vfmadd231pd %2, %1, %0" : "+v"(sum.raw) : "v"(Const<V>(a).raw), "v"(b.raw));
  }
  return sum;
#else
  return Fma(a, b, sum);
#endif
}

/// Whether the first factor of `DotBytes` is unsigned. The second is always signed.
inline constexpr bool kDotTakesUnsigned = HWY_ARCH_X86;

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD) || \
    HWY_TARGET_IS_SVE
#define LW_HAS_BYTE_DOT 1

/// Four products for each lane. It wraps rather than saturates.
template <class V>
LW_INLINE V DotBytes(V a, V b, V sum) {
#if defined(__AVX512VNNI__) && LW_TIES_SUMS
  asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#elif defined(__AVXVNNI__) && LW_TIES_SUMS
  asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  return sum;
#elif defined(__AVX512VNNI__)
  return V{_mm512_dpbusd_epi32(sum.raw, a.raw, b.raw)};
#elif defined(__AVXVNNI__)
  return V{_mm256_dpbusd_avx_epi32(sum.raw, a.raw, b.raw)};
#elif HWY_TARGET_IS_SVE
  return svdot_s32(sum, svreinterpret_s8_s32(a), svreinterpret_s8_s32(b));
#else
  return V(vdotq_s32(sum.raw, vreinterpretq_s8_s32(a.raw), vreinterpretq_s8_s32(b.raw)));
#endif
}
#else
#define LW_HAS_BYTE_DOT 0
#endif

/// Two products of signed 16-bit halves for each lane.
template <class V>
LW_INLINE V DotHalves(V a, V b, V sum) {
  const hn::Repartition<int16_t, Tag<int32_t>> halves;
  const V products =
      hn::WidenMulPairwiseAdd(Tag<int32_t>(), hn::BitCast(halves, a), hn::BitCast(halves, b));
#if LW_TIES_SUMS
  asm volatile("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(products.raw));
  return sum;
#else
  return Add(sum, products);
#endif
}

/// Two products of unsigned by signed bytes for each 16-bit half. Their sum must fit in one; the
/// running sum wraps.
template <class V>
LW_INLINE V DotPairs(V a, V b, V sum) {
  const hn::Repartition<int16_t, Tag<int32_t>> halves;
  const auto products = hn::SatWidenMulPairwiseAdd(halves, hn::BitCast(Tag<uint8_t>(), a),
                                                   hn::BitCast(Tag<int8_t>(), b));
#if LW_TIES_SUMS
  asm volatile("vpaddw %1, %0, %0" : "+v"(sum.raw) : "v"(products.raw));
  return sum;
#else
  return hn::BitCast(Tag<int32_t>(), Add(hn::BitCast(halves, sum), products));
#endif
}

/// Adds each lane's two signed halves.
template <class V>
LW_INLINE V SumHalves(V v) {
  const hn::Repartition<int16_t, Tag<int32_t>> halves;
  return hn::WidenMulPairwiseAdd(Tag<int32_t>(), hn::BitCast(halves, v), hn::Set(halves, 1));
}

/// Four products of signed bytes for each lane, without a dot instruction. No byte of `b` is -128.
template <class V>
LW_INLINE V DotSignedBytes(V a, V b, V sum) {
  const auto x = hn::BitCast(Tag<int8_t>(), a), y = hn::BitCast(Tag<int8_t>(), b);
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) {
    const auto pairs = hn::SatWidenMulPairwiseAdd(hn::Repartition<int16_t, Tag<int32_t>>(),
                                                  hn::BitCast(Tag<uint8_t>(), hn::Abs(x)),
                                                  hn::IfNegativeThenNegOrUndefIfZero(x, y));
    return DotHalves(hn::BitCast(Tag<int32_t>(), pairs), Const<V>(0x10001), sum);
  } else {
    return hn::SumOfMulQuadAccumulate(Tag<int32_t>(), x, y, sum);
  }
}

/// Adds bytes, modulo 256.
template <class Bytes, class V>
LW_INLINE V AddBytes(Bytes bytes, V sum) {
#if LW_TIES_SUMS
  asm volatile("vpaddb %1, %0, %0" : "+v"(sum.raw) : "v"(bytes.raw));
  return sum;
#else
  return hn::BitCast(Tag<int32_t>(), Add(hn::BitCast(Tag<uint8_t>(), sum), bytes));
#endif
}

#ifdef __AVX512BF16__
#define LW_HAS_BF16_DOT 1

/// Two products of bf16 halves for each lane. Its rounding is this ISA's own.
template <class Words>
LW_INLINE F32 DotBf16(Words a, Words b, F32 sum) {
  return F32{_mm512_dpbf16_ps(sum.raw, __builtin_bit_cast(__m512bh, a.raw),
                              __builtin_bit_cast(__m512bh, b.raw))};
}
#else
#define LW_HAS_BF16_DOT 0
#endif

}  // namespace lw_internal::inline LW_ISA
