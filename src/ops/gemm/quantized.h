#pragma once

#include "ops/gemm/block.h"

namespace lw_internal::gemm {

/// Whether so few rows of float activations would read the weights that a copy would not pay.
inline bool MultipliesCodesInPlace(const Problem& p, const quantized::Kernels& kernels) {
  return p.m <= 2 && p.k % 16 == 0 && kernels.multiply_row != nullptr;
}

struct QuantizedRoute {
  const Build<quantized::Kernels>* const* (*builds)(lw_bits bits);
  /// With the activations rounded to i8, or else those few rows.
  lw_status (*run)(const Device& device, const Helpers& helpers, const Problem& problem);
};

/// Null in a program that can neither make nor open quantised weights. GEMM has a weak definition
/// that returns that, so that it does not link their code itself. The real one comes with
/// `LinkQuantizedKernels`.
const QuantizedRoute* LinkedQuantizedRoute();

}  // namespace lw_internal::gemm
