// The vector vocabulary: operations whose results are the same on every ISA, because IEEE 754 or
// integer arithmetic fixes them. `cuda/vec.h` is the same vocabulary for one lane.
#pragma once

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

static_assert(HWY_TARGET == LW_HWY_TARGET, "the flags in isas.cmake select another target");

#define LW_INLINE [[gnu::always_inline]] inline
#define LW_INLINE_LAMBDA __attribute__((always_inline))
/// For the rare case, which should cost the common one no registers or cache.
#define LW_OUTLINE [[gnu::noinline]] inline
#define LW_RARE LW_OUTLINE
#define LW_TABLE inline constexpr
/// For a loop with a few turns that are known. Given a count, clang unrolls too late to keep the
/// loop's arrays in registers.
#if HWY_COMPILER_CLANG
#define LW_UNROLL _Pragma("unroll")
#else
#define LW_UNROLL _Pragma("GCC unroll 16")
#endif
/// For one whose turns depend on the vector's length, which scalable ISAs learn at run time.
#if HWY_HAVE_SCALABLE
#define LW_UNROLL_LANES
#else
#define LW_UNROLL_LANES LW_UNROLL
#endif

namespace lw_internal::inline LW_ISA {

namespace hn = hwy::HWY_NAMESPACE;

/// Longer SVE and RVV registers are used in part. Lane counts in f32 are thus 4, 8 or 16.
template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
using F32Tag = Tag<float>;
using F32 = hn::Vec<F32Tag>;

/// Four floats, which every ISA has, for shuffles that must not depend on the vector length.
using QuadTag = hn::FixedTag<float, 4>;

inline constexpr int64_t kMaxLanes = hn::MaxLanes(F32Tag());
template <class T = float>
LW_INLINE int64_t Lanes() {
  return static_cast<int64_t>(hn::Lanes(Tag<T>()));
}
template <class T>
LW_INLINE hn::Vec<Tag<T>> LoadVector(const T* from) {
#if HWY_TARGET_IS_SVE
  // The same lanes as `Tag` gives. With that, clang would build a predicate for each load, and
  // branch to do so.
  return hn::LoadN(hn::ScalableTag<T>(), from, hn::MaxLanes(Tag<T>()));
#else
  return hn::LoadU(Tag<T>(), from);
#endif
}
LW_INLINE F32 Splat(float x) { return hn::Set(F32Tag(), x); }
LW_INLINE float FirstLane(F32 x) { return hn::GetLane(x); }

namespace single {

template <class V>
using Lane = hn::TFromV<V>;
template <class V>
using TagOf = Tag<Lane<V>>;
template <class V>
LW_INLINE V Set(Lane<V> x) {
  return hn::Set(hn::DFromV<V>(), x);
}
using hn::Mul;  // NOLINT(misc-unused-using-decls)

}  // namespace single

}  // namespace lw_internal::inline LW_ISA

#include "simd/fma.h"
#include "simd/lift.h"

// These build on one another.
// clang-format off
#include "simd/highway.h"
#include "simd/operations.h"
// clang-format on

namespace lw_internal::inline LW_ISA {

/// `Gather`, from a table of 16 floats.
template <class U>
LW_INLINE F32 GatherFrom16(const float (&table)[16], U index) {
#if HWY_TARGET_IS_NEON
  // This ISA would gather one lane at a time, but can shuffle the bytes of four registers.
  const auto picks = hn::BitCast(Tag<uint8_t>(), Add(Mul(index, 0x04040404), 0x03020100));
  const uint8x16x4_t bytes = vld1q_u8_x4(reinterpret_cast<const uint8_t*>(table));
  return F32(vreinterpretq_f32_u8(vqtbl4q_u8(bytes, picks.raw)));
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Shuffles are several times as fast as a gather.
  const auto pick = [&](const float* from) LW_INLINE_LAMBDA {
    return hn::TableLookupLanes(hn::LoadU(F32Tag(), from),
                                hn::IndicesFromVec(F32Tag(), And(index, kMaxLanes - 1)));
  };
  if constexpr (kMaxLanes == 16) {
    return pick(table);
  } else {
    return SelectBySign(FromBits(ShiftLeft<28>(index)), pick(table + 8), pick(table));
  }
#else
  return Gather(table, index);
#endif
}

/// `table[index % 8]`, from registers where a shuffle can do that. `table` is aligned to its size.
template <class T, class U>
LW_INLINE auto Lookup(const T (&table)[8], U index) {
  if constexpr (kIsPair<U>) {
    return Pair{Lookup(table, index.first), Lookup(table, index.second)};
  } else if constexpr (HWY_TARGET == HWY_SSE2 || HWY_MIN_BYTES < 4 * sizeof(T)) {
    return Gather(table, And(index, 7));
  } else if constexpr (HWY_TARGET == HWY_RVV) {
    // Highway shuffles a group of two registers, which is far slower than two single ones.
    const auto half = [&](const T* from) LW_INLINE_LAMBDA {
      return hn::TableLookupLanes(hn::LoadU(hn::FixedTag<T, 4>(), from), And(index, 3));
    };
    return hn::IfThenElse(Eq(And(index, 4), 0), half(table), half(table + 4));
  } else {
    return hn::Lookup8(hn::ScalableTag<T>(), table, And(index, 7));
  }
}

}  // namespace lw_internal::inline LW_ISA
