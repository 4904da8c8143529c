#pragma once

#include "ops/conv/expand-inl.h"
#include "ops/conv/prepare-inl.h"
#include "ops/conv/winograd-inl.h"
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

#ifdef LW_HAS_REDUCED_BYTES
inline constexpr MicroKernel kPairedBytes = MicroKernelOf<PairedBytes>();
#else
inline constexpr MicroKernel kPairedBytes = {};
#endif
inline constexpr bool kLooksUp = kShuffleEntries != 0;
inline constexpr bool kMultipliesBytes = LW_HAS_BYTE_DOT || (HWY_ARCH_X86 && !kEmulatesFma);

inline constexpr Kernels kKernels = {
    kShuffleEntries,
    !LW_HAS_BYTE_DOT,
    !kDotTakesUnsigned,
    {BuiltIf<Table, kLooksUp>(), BuiltIf<SmallBytes, kMultipliesBytes>(), kPairedBytes,
     BuiltIf<Shorts, !LW_HAS_BYTE_DOT>(), MicroKernelOf<Depthwise>(), MicroKernelOf<Grouped>()},
    Prepare,
    Spread,
    Expand,
    {{WinogradIf<kMultipliesBytes, uint8_t, 2>(), WinogradIf<kMultipliesBytes, uint8_t, 4>()},
     {WinogradIf<!LW_HAS_BYTE_DOT, int16_t, 2>(), WinogradIf<!LW_HAS_BYTE_DOT, int16_t, 4>()}}};

}  // namespace lw_internal::conv::inline LW_ISA
