#pragma once

#include "ops/conv/expand-inl.h"
#include "ops/conv/prepare-inl.h"
#include "tile/micro_kernel-inl.h"

namespace lw_internal::conv::inline LW_ISA {

template <class A, bool kIsBuilt>
constexpr MicroKernel BuiltIf() {
  if constexpr (kIsBuilt) {
    return MicroKernelOf<A>();
  } else {
    return {};
  }
}

inline constexpr bool kLooksUp = kShuffleEntries != 0;
inline constexpr bool kMultipliesBytes = LW_HAS_BYTE_DOT || (HWY_ARCH_X86 && !kEmulatesFma);

inline constexpr Kernels kKernels = {
    kShuffleEntries,
    !LW_HAS_BYTE_DOT,
    !kDotTakesUnsigned,
    {BuiltIf<Table, kLooksUp>(), BuiltIf<SmallBytes, kMultipliesBytes>(),
     BuiltIf<Shorts, !LW_HAS_BYTE_DOT>(), MicroKernelOf<Depthwise>(), MicroKernelOf<Grouped>()},
    Prepare,
    Spread,
    Expand};

}  // namespace lw_internal::conv::inline LW_ISA
