#pragma once

#include <cstdint>

#include "ops/conv/plan.h"

namespace lw_internal::conv {

/// Marks a task's scratch as holding nothing yet.
void ResetScratch(char* scratch);

/// Returns false if a code is outside its width.
bool RunUnit(const Kernels& kernels, const Problem& problem, const Plan& plan, int64_t unit,
             char* scratch);

}  // namespace lw_internal::conv
