#pragma once

#include "tile/arithmetic/floats-inl.h"
#include "tile/floats.h"
#include "tile/micro_kernel-inl.h"
#include "tile/pack-inl.h"

namespace lw_internal::tile::floats::inline LW_ISA {

constexpr MicroKernel WideningF16() {
#if HWY_ARCH_X86
  return {};
#else
  MicroKernel kernel = MicroKernelOf<Floats<float>>(Form::kF32, kChainLength);
  kernel.widen = WidenHalves<F16>;
  return kernel;
#endif
}

inline constexpr Kernels kKernels = {MicroKernelOf<Floats<float>>(Form::kF32, kChainLength),
                                     MicroKernelOf<Floats<float, F16>>(Form::kF32, kChainLength),
                                     MicroKernelOf<Bf16Pairs>(Form::kF32, kChainLength),
                                     MicroKernelOf<Floats<double>>(Form::kF64, kChainLength),
                                     MicroKernelOf<Bf16Rows>(Form::kF32, kChainLength),
                                     WideningF16(),
                                     Pack,
                                     Convert};

}  // namespace lw_internal::tile::floats::inline LW_ISA
