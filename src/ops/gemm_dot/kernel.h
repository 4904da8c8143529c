// GEMM's methods that use dot instructions. They have more ISA levels than the rest of it.
#pragma once

#include "core/build.h"
#include "ops/gemm/method.h"

namespace lw_internal::gemm_dot {

struct Kernels {
  gemm::Method bytes;
  gemm::Method fast_bf16;  // Its functions are null without the instruction.
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::gemm_dot
