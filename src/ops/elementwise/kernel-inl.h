#pragma once

#include "math/erf.h"
#include "math/exp.h"
#include "math/gelu.h"
#include "ops/elementwise/kernel.h"
#include "simd/row.h"

namespace lw_internal::elementwise::inline LW_ISA {

template <F32 (*kFunction)(F32)>
void Map(const float* x, float* y, int64_t count) {
  ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    Store(kFunction(Load(x, i, width)), y, i, width);
  });
}

inline constexpr Kernels kKernels = {{Map<Exp>, Map<Erf>, Map<Gelu>}};

}  // namespace lw_internal::elementwise::inline LW_ISA
