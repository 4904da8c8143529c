#pragma once

#include <cstdint>

#include "math/functions.h"

namespace lw_internal::elementwise::inline LW_ISA {

/// y = function(x, others...) over dense arrays, of which `y` may be any. Any grid will do.
template <auto kFunction, class T, class... Other>
__global__ void Map(const T* x, T* y, int64_t count, const Other*... others) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) {
    y[i] = kFunction(One<T>{x[i]}, One<T>{others[i]}...).value;
  }
}

}  // namespace lw_internal::elementwise::inline LW_ISA
