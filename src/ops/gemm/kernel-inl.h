#pragma once

#include "ops/gemm/finish-inl.h"
#include "ops/gemm/kernel.h"
#include "ops/gemm/multiply-inl.h"
#include "ops/gemm/pack-inl.h"

namespace lw_internal::gemm::inline LW_ISA {

inline constexpr Kernels kKernels = {GetTileShape, Multiply, Finish, Pack};

}  // namespace lw_internal::gemm::inline LW_ISA
