// Which ISAs this processor runs.
#pragma once

#include <string_view>

namespace lw_internal {

/// Whether this CPU has the features that `isas.cmake` gives the compiler for `isa`, and the
/// operating system keeps their registers.
bool CpuRuns(std::string_view isa);

}  // namespace lw_internal
