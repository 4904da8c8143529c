#pragma once

#include "ops/softmax/worker.h"

namespace lw_internal::softmax {

/// Whether `RunFewRows` would keep many more threads busy than another plan's `tasks` do.
bool AreRowsTooFew(const Device& device, const Problem& problem, const Tiling& tiling,
                   int64_t tasks);
lw_status RunFewRows(const Device& device, const Problem& problem, const Kernels& kernels);

}  // namespace lw_internal::softmax
