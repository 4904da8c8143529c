// Lends oneTBB's threads to a device. Link `lanewise::tbb`.
#ifndef LANEWISE_TBB_HPP_
#define LANEWISE_TBB_HPP_

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/partitioner.h>
#include <oneapi/tbb/task_arena.h>

#include <cstddef>

#include "lanewise/device.hpp"

namespace lanewise::inline lw_abi {

/// Runs tasks in whichever arena the calling thread is in at the time of each call.
inline ParallelFor tbb_parallel_for() {
  const auto run = [](void*, size_t count, lw_task task, void* context) noexcept {
    ::tbb::parallel_for(
        size_t{0}, count, [=](size_t index) { task(context, index); }, ::tbb::static_partitioner());
  };
  return {.run = run, .threads = static_cast<size_t>(::tbb::this_task_arena::max_concurrency())};
}

/// Runs tasks in `arena`, which must outlive the device.
inline ParallelFor tbb_parallel_for(::tbb::task_arena& arena) {
  const auto run = [](void* pool, size_t count, lw_task task, void* context) noexcept {
    static_cast<::tbb::task_arena*>(pool)->execute(
        [&] { tbb_parallel_for().run(nullptr, count, task, context); });
  };
  return {.run = run, .pool = &arena, .threads = static_cast<size_t>(arena.max_concurrency())};
}

}  // namespace lanewise::inline lw_abi

#endif  // LANEWISE_TBB_HPP_
