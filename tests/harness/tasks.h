// Counting the tasks that a call offers, without the threads to run them.
#pragma once

#include <algorithm>

#include "harness/harness.h"

namespace lanewise::test {

/// The number of tasks in each of a call's parallel-fors, when 64 threads are on offer.
inline std::vector<size_t> TasksOf(const std::function<Status(DeviceRef)>& call) {
  std::vector<size_t> counts;
  const auto run = [](void* pool, size_t count, lw_task task, void* context) {
    static_cast<std::vector<size_t>*>(pool)->push_back(count);
    for (size_t i = 0; i < count; ++i) task(context, i);
  };
  ParallelFor pool = {.run = run, .threads = 64};
  pool.pool = &counts;
  BorrowedDevice device;
  EXPECT_TRUE(Ok(device.borrow({}, {.parallel_for = pool})));
  EXPECT_TRUE(Ok(call(device)));
  return counts;
}

inline size_t FewestTasks(const std::function<Status(DeviceRef)>& call) {
  const std::vector<size_t> counts = TasksOf(call);
  return counts.empty() ? 1 : std::ranges::min(counts);
}

inline size_t MostTasks(const std::function<Status(DeviceRef)>& call) {
  const std::vector<size_t> counts = TasksOf(call);
  return counts.empty() ? 1 : std::ranges::max(counts);
}

}  // namespace lanewise::test
