#pragma once

#include "ops/gemm/problem.h"

namespace lw_internal::gemm {

/// Restates the problem in the form that runs fastest: batches that share b become more rows, and
/// a column-major c becomes the transposed product.
void Simplify(Problem& problem);

/// Whether this many batches of the product would fill the lanes better than its columns do.
bool SuitsDots(const Device& device, const Problem& problem, int64_t batches);

/// Swaps the columns with the innermost batch axis, if that suits. See `Problem::is_dots`.
void RestateAsDots(const Device& device, Problem& problem);

}  // namespace lw_internal::gemm
