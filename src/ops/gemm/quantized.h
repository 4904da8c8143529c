#pragma once

#include "ops/gemm/block.h"

namespace lw_internal::gemm {

/// Whether so few rows of float activations would read the weights that a copy would not pay.
inline bool MultipliesCodesInPlace(const Problem& p, const quantized::Kernels& kernels) {
  return p.m <= 2 && p.k % 16 == 0 && kernels.multiply_row != nullptr;
}

/// For quantised weights: with the activations rounded to i8, or else those few rows.
lw_status RunQuantized(const Device& device, const Helpers& helpers, const Problem& problem);

}  // namespace lw_internal::gemm
