// Products whose outputs are too few for the threads, or for the lanes. Chains do not depend on
// each other, so they become a batch of products, whose results are then added in order.
#pragma once

#include "ops/gemm/block.h"

namespace lw_internal::gemm {

bool ShouldSplitK(const Device& device, const Problem& problem);

lw_status RunSplitAlongK(const Device& device, const Helpers& helpers, const Problem& problem);

}  // namespace lw_internal::gemm
