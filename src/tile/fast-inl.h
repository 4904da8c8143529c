#pragma once

#include "tile/arithmetic/floats-inl.h"
#include "tile/fast.h"
#include "tile/micro_kernel-inl.h"

namespace lw_internal::tile::fast::inline LW_ISA {

#if LW_HAS_BF16_DOT
inline constexpr Kernels kKernels = {MicroKernelOf<Bf16Dot>(Form::kBf16, 512)};
#else
inline constexpr Kernels kKernels = {};
#endif

}  // namespace lw_internal::tile::fast::inline LW_ISA
