// What the processor and the operating system offer.
#pragma once

#include <cstddef>
#include <string_view>

namespace lw_internal {

/// Whether this CPU has the features that `isas.cmake` gives the compiler for `isa`, and the
/// operating system keeps their registers.
bool CpuRuns(std::string_view isa);

/// The size of the data cache at `level`, from 1 to 3, or zero if it is unknown.
size_t CacheBytes(int level);

}  // namespace lw_internal
