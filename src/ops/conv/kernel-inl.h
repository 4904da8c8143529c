#pragma once

#include "ops/conv/expand-inl.h"
#include "ops/conv/finish-inl.h"
#include "ops/conv/multiply-inl.h"
#include "ops/conv/prepare-inl.h"

namespace lw_internal::conv::inline LW_ISA {

inline int64_t VectorBytes() { return Lanes<uint8_t>(); }

// On x86, fewer ports take dot instructions than shuffles and additions.
inline constexpr int kByteCost = !LW_HAS_BYTE_DOT ? 8 : HWY_ARCH_X86 ? 5 : 4;

inline constexpr Kernels kKernels = {
    VectorBytes,
    kShuffleEntries,
    Bytes::kNarrow,
    !kDotTakesUnsigned,
    {MethodOf<Table, kShuffleEntries != 0>(8), MethodOf < Bytes,
     LW_HAS_BYTE_DOT || kHasPairDot > (kByteCost),
     MethodOf<Halves, !LW_HAS_BYTE_DOT>(HWY_ARCH_X86 ? 8 : 16), MethodOf<Depthwise>(12)},
    Prepare,
    Expand,
    SumBytes,
    Finish};

}  // namespace lw_internal::conv::inline LW_ISA
