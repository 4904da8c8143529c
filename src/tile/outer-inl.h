#pragma once

#include "simd/vec.h"
#include "tile/outer.h"

#if defined(__AMX_TILE__)
#include "tile/outer/amx-inl.h"
#elif defined(__ARM_FEATURE_SME)
#include "tile/outer/sme-inl.h"
#elif defined(__ARM_FEATURE_MATMUL_INT8)
#include "tile/outer/i8mm-inl.h"
#elif HWY_TARGET == HWY_RVV
#include "tile/outer/rvv-inl.h"
#else
namespace lw_internal::tile::outer::inline LW_ISA {
inline constexpr Kernels kKernels = {};
}
#endif
