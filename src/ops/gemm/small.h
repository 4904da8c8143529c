// Products that go straight to the micro-kernel, since planning one would take as long as its
// arithmetic: all f32 or all f64, with one chain, dense rows of a and c, and b within L1.
#pragma once

#include "ops/gemm/problem.h"

namespace lw_internal::gemm {

struct SmallProblem {
  int64_t m, n, k;
  Matrix a, b, c;
  int64_t packed_width;
};

/// Each does nothing and returns false unless the problem, which is valid, is such a one.
/// The first takes c = a b and no more, and the second also batches and most epilogues.
bool TrySmallOnCpu(const Device& device, const SmallProblem& problem);
bool TrySmallOnCpu(const Device& device, const Problem& problem);

}  // namespace lw_internal::gemm
