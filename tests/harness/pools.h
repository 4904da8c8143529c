// Parallel-fors that keep their contract and no more.
#pragma once

#include <cstddef>

#include "lanewise/lanewise.hpp"

namespace lanewise::test {

/// One task after another on the calling thread, so a task that waits for another never ends.
inline ParallelFor SerialPool(size_t threads) {
  const auto run = [](void*, size_t count, lw_task task, void* context) {
    for (size_t i = 0; i < count; ++i) task(context, i);
  };
  return {.run = run, .threads = threads};
}

/// The same, last first.
inline ParallelFor ReversedPool(size_t threads) {
  const auto run = [](void*, size_t count, lw_task task, void* context) {
    while (count-- > 0) task(context, count);
  };
  return {.run = run, .threads = threads};
}

}  // namespace lanewise::test
