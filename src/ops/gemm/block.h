#pragma once

#include "ops/gemm/kernel.h"
#include "ops/gemm/plan.h"

namespace lw_internal::gemm {

/// Computes one unit of the plan.
void RunBlock(const Kernels& kernels, const Problem& problem, const Plan& plan, int64_t unit,
              char* scratch);

}  // namespace lw_internal::gemm
