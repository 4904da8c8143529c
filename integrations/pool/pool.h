// The worker threads that the Python package, or the back end for ggml, lends to its CPU devices.
//
// A library's pool would not do here. A guest in a process must carry on when a thread
// cannot start, must survive a fork in the middle of a call, and must do nothing at exit.
#pragma once

#include <cstddef>

#include "lanewise/lanewise.hpp"

namespace lanewise {

/// Up to `threads` threads: the caller, and the workers that are free or can be started. There is
/// at most one worker for each CPU but the first, however many calls are running.
ParallelFor PoolThreads(size_t threads);

/// Makes a forked child start workers of its own. Call it once, when the module loads.
void WatchForks();

}  // namespace lanewise
