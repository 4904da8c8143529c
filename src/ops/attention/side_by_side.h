// Some caches, such as llama.cpp's, keep each key's heads together. One head alone would then read
// a sliver of every page, at half the rate. So with few rows, neighbouring heads go through their
// keys side by side, a few keys at a time.
#pragma once

#include "ops/attention/plan.h"

namespace lw_internal::attention {

/// Whether the problem has that layout, and the plan one tile for each head.
bool GoesSideBySide(const Problem& problem, const Plan& plan);

lw_status RunSideBySide(const Device& device, const Problem& problem, const Plan& plan);

}  // namespace lw_internal::attention
