#pragma once

#include "ops/gemm/kernel.h"

namespace lw_internal::gemm_quantized {

/// `floats` supplies the ending.
lw_status RunOnCpu(const Device& device, const gemm::Problem& problem, const gemm::Kernels& floats);

}  // namespace lw_internal::gemm_quantized
