#pragma once

#include "ops/gemm/plan.h"

namespace lw_internal::gemm {

/// The kernels that one GEMM uses beside its micro-kernel.
struct Helpers {
  const epilogue::Kernels& epilogue;
  const quantized::Kernels* quantized;  // Null unless b is.
};

/// Computes c, a block at a time, with `plan.ScratchBytes()` of scratch.
void RunBlocks(const Device& device, const Helpers& helpers, const Problem& problem,
               const Plan& plan, char* scratch);

}  // namespace lw_internal::gemm
