// Instructions that add each lane's products to a running sum.
#pragma once

#include <cstdint>

#include "simd/bytes.h"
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
#elif HWY_TARGET == HWY_RVV
  // Highway would spend a register and an instruction on broadcasting `a`.
  return __riscv_vfmacc(sum, a, b, hn::Lanes(Tag<Lane<V>>()));
#else
  return Fma(a, b, sum);
#endif
}

/// The same for two vectors. GCC would load a shared one again for each product.
LW_INLINE F32 AddProducts(F32 a, F32 b, F32 sum) {
#if LW_TIES_SUMS
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  return Fma(a, b, sum);
#endif
}

template <uint32_t kBits, class Words>
LW_INLINE Words KeepBits(Words words) {
#if HWY_TARGET == HWY_AVX2
  // A register for the mask would be one too many, and the compiler would then spill sums.
  constexpr uint64_t kTwo = uint64_t{kBits} << 32 | kBits;
  alignas(32) static constexpr uint64_t kMask[] = {kTwo, kTwo, kTwo, kTwo};
  asm("vpand %1, %0, %0" : "+v"(words.raw) : "m"(kMask));
  return words;
#else
  return And(words, static_cast<int32_t>(kBits));
#endif
}

/// Each lane's high bf16, as a float.
template <class Words>
LW_INLINE F32 HighBf16(Words words) {
  return FromBits(KeepBits<0xFFFF0000>(words));
}

/// Each 16-bit half, without its low byte.
template <class Words>
LW_INLINE Words HighBytes(Words words) {
  return KeepBits<0xFF00FF00>(words);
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

/// The sum of two products of signed 16-bit halves for each lane.
template <class V>
LW_INLINE V MultiplyHalves(V a, V b) {
  const hn::Repartition<int16_t, Tag<int32_t>> halves;
  return hn::WidenMulPairwiseAdd(Tag<int32_t>(), hn::BitCast(halves, a), hn::BitCast(halves, b));
}

/// The same, added to `sum`.
template <class V>
LW_INLINE V DotHalves(V a, V b, V sum) {
  const V products = MultiplyHalves(a, b);
#if LW_TIES_SUMS
  asm volatile("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(products.raw));
  return sum;
#else
  return Add(sum, products);
#endif
}

/// `sum` + `words`, in program order, and once `other` has been computed too.
template <class V>
LW_INLINE V AddAfter(V words, [[maybe_unused]] V other, V sum) {
#if HWY_TARGET == HWY_AVX2
  asm volatile("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(words.raw), "v"(other.raw));
  return sum;
#else
  return Add(sum, words);
#endif
}

#if HWY_TARGET == HWY_RVV

/// Adds `a` times one signed byte of each lane. RVV has no dot products, but takes factors from
/// scalar registers, and many sums can share the work of extracting the byte.
template <class V>
LW_INLINE V AddByteProduct(int8_t a, V b, int byte, V sum) {
  const size_t lanes = hn::Lanes(Tag<int32_t>());
  const V top = byte == 3 ? b : __riscv_vsll(b, static_cast<size_t>(24 - 8 * byte), lanes);
  return __riscv_vmacc(sum, a, __riscv_vsra(top, 24, lanes), lanes);
}

#endif

/// Whether `DotHalvesAt` keeps each half of `b` in a register of its own.
inline constexpr bool kDotSplitsHalves = HWY_TARGET == HWY_RVV || HWY_TARGET_IS_NEON;

/// `DotHalves`, with the two aligned halves at `a` for every lane.
template <class V>
LW_INLINE V DotHalvesAt(const void* a, V b, V sum) {
#if HWY_TARGET == HWY_RVV || HWY_TARGET_IS_NEON
  using Half [[gnu::may_alias]] = int16_t;
  const Half* halves = static_cast<const Half*>(a);
#endif
#if HWY_TARGET == HWY_RVV
  const size_t lanes = hn::Lanes(Tag<int32_t>());
  sum = __riscv_vwmacc(sum, halves[0], __riscv_vnsra(b, 0, lanes), lanes);
  return __riscv_vwmacc(sum, halves[1], __riscv_vnsra(b, 16, lanes), lanes);
#elif HWY_TARGET_IS_NEON
  return V(vmlal_n_s16(vmlal_n_s16(sum.raw, vmovn_s32(b.raw), halves[0]), vshrn_n_s32(b.raw, 16),
                       halves[1]));
#else
  return DotHalves(SplatWord(a), b, sum);
#endif
}

/// Two products of unsigned by signed bytes for each 16-bit half. Their sum must fit in one.
template <class V>
LW_INLINE V MultiplyPairs(V a, V b) {
  return AsWords(hn::SatWidenMulPairwiseAdd(hn::Repartition<int16_t, Tag<int32_t>>(), AsBytes(a),
                                            hn::BitCast(Tag<int8_t>(), b)));
}

/// The same, added to the halves of `sum`, which wrap.
template <class V>
LW_INLINE V DotPairs(V a, V b, V sum) {
  const hn::Repartition<int16_t, Tag<int32_t>> halves;
#if HWY_TARGET_IS_NEON || HWY_TARGET == HWY_RVV
  const auto a0 = And(AsHalves(a), 0xFF), a1 = ShiftRight<8>(AsHalves(a));
  const auto both = hn::BitCast(halves, b);
  const auto b0 = ShiftRight<8>(ShiftLeft<8>(both)), b1 = ShiftRight<8>(both);
#if HWY_TARGET_IS_NEON
  // Given intrinsics, clang adds the products up first, in more registers.
  asm("mla %0.8h, %1.8h, %2.8h\n\tmla %0.8h, %3.8h, %4.8h"
      : "+&w"(sum.raw)
      : "w"(a0.raw), "w"(b0.raw), "w"(a1.raw), "w"(b1.raw));
#else
  // Given intrinsics, clang keeps a sum in memory, because it is cast to another type and back.
  asm("vsetvli zero, %5, e16, m1, ta, ma\n\tvmacc.vv %0, %1, %2\n\tvmacc.vv %0, %3, %4"
      : "+&vr"(sum)
      : "vr"(a0), "vr"(b0), "vr"(a1), "vr"(b1), "r"(hn::MaxLanes(halves))
      : "vl", "vtype");
#endif
  return sum;
#else
  const auto products = hn::BitCast(halves, MultiplyPairs(a, b));
#if LW_TIES_SUMS
  asm volatile("vpaddw %1, %0, %0" : "+v"(sum.raw) : "v"(products.raw));
  return sum;
#else
  return hn::BitCast(Tag<int32_t>(), Add(hn::BitCast(halves, sum), products));
#endif
#endif
}

/// `AddAfter`, for halves.
template <class V>
LW_INLINE V AddHalvesAfter(V halves, [[maybe_unused]] V other, V sum) {
#if HWY_TARGET == HWY_AVX2
  asm volatile("vpaddw %1, %0, %0" : "+v"(sum.raw) : "v"(halves.raw), "v"(other.raw));
  return sum;
#else
  return AsWords(Add(AsHalves(sum), AsHalves(halves)));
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
#if HWY_TARGET_IS_NEON
  const int16x8_t pairs =
      vpaddq_s16(vmull_s8(vget_low_s8(x.raw), vget_low_s8(y.raw)), vmull_high_s8(x.raw, y.raw));
  return V(vpadalq_s16(sum.raw, pairs));
#else
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) {
    const auto pairs = hn::SatWidenMulPairwiseAdd(hn::Repartition<int16_t, Tag<int32_t>>(),
                                                  hn::BitCast(Tag<uint8_t>(), hn::Abs(x)),
                                                  hn::IfNegativeThenNegOrUndefIfZero(x, y));
    return DotHalves(hn::BitCast(Tag<int32_t>(), pairs), Const<V>(0x10001), sum);
  } else {
    return hn::SumOfMulQuadAccumulate(Tag<int32_t>(), x, y, sum);
  }
#endif
}

/// Adds bytes, modulo 256.
template <class Bytes, class V>
LW_INLINE V AddBytes(Bytes bytes, V sum) {
#if LW_TIES_SUMS
  asm volatile("vpaddb %1, %0, %0" : "+v"(sum.raw) : "v"(bytes.raw));
  return sum;
#elif HWY_TARGET == HWY_AVX2
  // Here clang spills too. It shares no loads across a volatile instruction.
  asm("vpaddb %1, %0, %0" : "+v"(sum.raw) : "v"(bytes.raw));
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
