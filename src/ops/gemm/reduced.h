// Without a dot instruction, x86 multiplies bytes fastest by one that can saturate. Other libraries
// use it regardless, so models are often quantised to seven bits on one side. A look at the data
// tells whether this product is such a one. Its sums are exact either way.
#pragma once

#include "ops/gemm/block.h"

namespace lw_internal::gemm {

/// Whether the look could pay.
bool MayBeReduced(const Device& device, const Problem& problem);

/// Runs the product, with the quicker kernel if it can.
lw_status RunIfReduced(const Device& device, const Helpers& helpers, Problem& problem);

}  // namespace lw_internal::gemm
