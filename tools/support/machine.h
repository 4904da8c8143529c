// The machine that a tool runs on.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lanewise/lanewise.hpp"

namespace lanewise::support {

/// Best first.
std::vector<std::string> Isas();

std::string CpuName();

/// Starts a thread for each task. That is slow, but needs no library and hides no race.
ParallelFor FreshThreads(size_t threads);

}  // namespace lanewise::support
