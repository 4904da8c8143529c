#pragma once

#include "tile/arithmetic/typed-inl.h"
#include "tile/micro_kernel-inl.h"
#include "tile/typed.h"

namespace lw_internal::tile::typed::inline LW_ISA {

#if LW_HAS_BF16_DOT
inline constexpr Kernels kKernels = {{}, {}, MicroKernelOf<Bf16Dot>(Form::kHalves, 512), {}};
#elif defined(__ARM_FEATURE_MATMUL_INT8)
inline constexpr Kernels kKernels = {MicroKernelOf<F16ByF16>(Form::kHalves, kChainLength),
                                     MicroKernelOf<Bf16ByBf16>(Form::kHalves, kChainLength),
                                     {},
                                     MicroKernelOf<UnsignedBytes>(Form::kUnsigned, Bytes::kKc)};
#else
inline constexpr Kernels kKernels = {};
#endif

}  // namespace lw_internal::tile::typed::inline LW_ISA
