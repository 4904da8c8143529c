#pragma once

#include "ops/softmax/worker.h"

namespace lw_internal::softmax {

/// For rows of more than one piece.
lw_status RunLongRows(const Device& device, const Problem& problem, const Kernels& kernels,
                      const Tiling& tiling, const RowTasks& tasks);

}  // namespace lw_internal::softmax
