// The vector vocabulary: operations whose results are the same on every ISA, because IEEE 754 or
// integer arithmetic fixes them. `cuda/vec.h` is the same vocabulary for one lane.
#pragma once

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

static_assert(HWY_TARGET == LW_HWY_TARGET, "the flags in isas.cmake select another target");

#define LW_INLINE [[gnu::always_inline]] inline
#define LW_INLINE_LAMBDA __attribute__((always_inline))
/// For the rare case, which should cost the common one no registers or cache.
#define LW_OUTLINE [[gnu::noinline]] inline
#define LW_TABLE alignas(64) inline constexpr

namespace lw_internal::inline LW_ISA {

namespace hn = hwy::HWY_NAMESPACE;

/// Longer SVE and RVV registers are used in part. Lane counts are thus 4, 8 or 16.
using F32Tag = hn::CappedTag<float, 16>;
using U32Tag = hn::RebindToUnsigned<F32Tag>;
using F32 = hn::Vec<F32Tag>;
using U32 = hn::Vec<U32Tag>;
using F32Mask = hn::Mask<F32Tag>;

/// Four floats, which every ISA has, for shuffles that must not depend on the vector length.
using QuadTag = hn::FixedTag<float, 4>;

inline constexpr int64_t kMaxLanes = hn::MaxLanes(F32Tag());
LW_INLINE int64_t Lanes() { return static_cast<int64_t>(hn::Lanes(F32Tag())); }

using hn::Abs;
using hn::Add;
using hn::And;
using hn::CopySign;
using hn::Lt;
using hn::Mul;
using hn::ShiftLeft;
using hn::ShiftRight;
using hn::Sub;

LW_INLINE F32 Splat(float x) { return hn::Set(F32Tag(), x); }
LW_INLINE U32 Splat(uint32_t x) { return hn::Set(U32Tag(), x); }
LW_INLINE U32 Bits(F32 x) { return hn::BitCast(U32Tag(), x); }
LW_INLINE F32 FromBits(U32 x) { return hn::BitCast(F32Tag(), x); }

LW_INLINE F32 Select(F32Mask mask, F32 yes, F32 no) { return hn::IfThenElse(mask, yes, no); }
LW_INLINE bool All(F32Mask mask) { return hn::AllTrue(F32Tag(), mask); }

/// `x`, unless it is beyond `bound`. So NaN passes through, and a zero keeps its sign.
#if HWY_ARCH_X86
LW_INLINE F32 AtLeast(F32 x, F32 bound) { return hn::Max(bound, x); }
LW_INLINE F32 AtMost(F32 x, F32 bound) { return hn::Min(bound, x); }
#else
LW_INLINE F32 AtLeast(F32 x, F32 bound) { return Select(Lt(x, bound), bound, x); }
LW_INLINE F32 AtMost(F32 x, F32 bound) { return Select(Lt(bound, x), bound, x); }
#endif

/// `table[index % 8]`, from registers.
LW_INLINE F32 Lookup(const float (&table)[8], U32 index) {
#if HWY_TARGET == HWY_SSE2
  // It has no variable shuffle.
  return hn::GatherIndex(F32Tag(), table,
                         hn::BitCast(hn::RebindToSigned<F32Tag>(), And(index, Splat(7u))));
#else
  return hn::Lookup8(hn::ScalableTag<float>(), table, And(index, Splat(7u)));
#endif
}

}  // namespace lw_internal::inline LW_ISA

#include "simd/fma.h"
