// The tuning table: what is fast on each family of cores. See `core/tuning.h`.
#pragma once

#include <cstddef>
#include <span>

#include "core/tuning.h"
#include "dispatch/cpu.h"

namespace lw_internal {

std::span<const Tuning> TuningTable();

/// The CPU's row; or else "generic", from the sizes of its caches. They start at L1, and are zero
/// where unknown.
Tuning ChooseTuning(const CpuModel& model, const size_t* cache_bytes);

}  // namespace lw_internal
