// For rows that lie side by side in both x and y, as a transpose's do, or the channels of a
// channels-last image. Each lane of a vector takes one row, so nothing is transposed.
#pragma once

#include "ops/norm/kernel.h"

namespace lw_internal::norm {

bool CanRunAcross(const Problem& problem);
lw_status RunAcross(const Device& device, const Problem& problem, const Kernels& kernels);

}  // namespace lw_internal::norm
