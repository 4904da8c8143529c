#pragma once

#include "ops/gemm/problem.h"

namespace lw_internal::gemm {

/// Restates the problem in the form that runs fastest: batches that share b become more rows, and
/// a column-major c becomes the transposed product.
void Simplify(Problem& problem);

}  // namespace lw_internal::gemm
