// For too few rows to keep the threads busy, as in decoding: tasks share one tile's keys. A block's
// terms depend on the maximum so far, so one pass finds every block's scores and maxima, the next
// its terms and chains, and the last merges those in order. The bits are those of one pass.
#pragma once

#include "ops/attention/plan.h"

namespace lw_internal::attention {

/// Whether rows alone would leave tasks idle.
bool HasTooFewRows(const Problem& problem, int64_t tasks);

/// Whether what passes keep fits in scratch, for a plan that `shares`.
bool CanShareKeys(const Problem& problem, const Plan& plan);

lw_status RunWithSharedKeys(const Device& device, const Problem& problem, const Plan& plan);

}  // namespace lw_internal::attention
