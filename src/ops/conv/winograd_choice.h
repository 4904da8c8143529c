#pragma once

#include "ops/conv/kernel.h"

namespace lw_internal::conv {

/// The exact tiles that would beat `scheme` by most, where a task has this many `pixels` for each
/// panel of outputs. If there are any, `scheme` becomes theirs.
Winograd ChooseWinograd(const Problem& p, const Kernels& kernels, const Tuning& tuning,
                        int64_t pixels, Scheme& scheme);

}  // namespace lw_internal::conv
