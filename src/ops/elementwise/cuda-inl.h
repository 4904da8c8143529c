#pragma once

#include <cstdint>

#include "math/erf.h"
#include "math/exp.h"
#include "math/gelu.h"

namespace lw_internal::elementwise::inline LW_ISA {

/// Over dense arrays, which may be the same one. Any grid will do.
template <F32 (*kFunction)(F32)>
__global__ void Map(const float* x, float* y, int64_t count) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) {
    y[i] = kFunction(x[i]);
  }
}

}  // namespace lw_internal::elementwise::inline LW_ISA
