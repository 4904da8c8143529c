// Every op, under a host that lends it awkward threads and unreliable memory. The `thread` preset
// runs these under ThreadSanitizer.
#include <algorithm>
#include <barrier>
#include <thread>

#include "core/jobs.h"
#include "harness/allocator.h"
#include "harness/pools.h"
#include "support/machine.h"

namespace lanewise::test {
namespace {

/// Counts the tasks that pass through to another pool.
struct WatchedPool {
  ParallelFor pool;
  size_t most_tasks = 0;

  ParallelFor Lend() {
    const auto run = [](void* context, size_t count, lw_task task, void* argument) {
      auto& self = *static_cast<WatchedPool*>(context);
      self.most_tasks = std::max(self.most_tasks, count);
      self.pool.run(self.pool.pool, count, task, argument);
    };
    return {run, this, pool.threads};
  }
};

TEST(HostAtScale, MayRunTasksInAnyOrder) {
  for (const Job& job : MakeJobs()) {
    SCOPED_TRACE(job.name);
    const Job::Output want = job.Run({});
    for (const ParallelFor& pool :
         {SerialPool(3), ReversedPool(5), ReversedPool(1000), support::FreshThreads(4)}) {
      WatchedPool watched = {pool};
      Device device;
      ASSERT_TRUE(Ok(device.create({.parallel_for = watched.Lend()})));
      EXPECT_TRUE(job.Run(device) == want);
      EXPECT_GT(watched.most_tasks, 1U);
      EXPECT_LE(watched.most_tasks, pool.threads);
    }
  }
}

// A pool that steals work does this: a thread that waits in one call starts another.
TEST(HostAtScale, MayNestCallsWithinItsParallelFor) {
  struct Nest {
    const Job& job;
    Job::Output want;
    Device device = {};
    int depth = 0, calls = 0;
  };
  const auto run = [](void* pool, size_t count, lw_task task, void* context) {
    Nest& nest = *static_cast<Nest*>(pool);
    for (size_t i = 0; i < count; ++i) {
      if (i == 1 && nest.depth == 0) {
        ++nest.depth, ++nest.calls;
        EXPECT_TRUE(nest.job.Run(nest.device) == nest.want);
        --nest.depth;
      }
      task(context, i);
    }
  };
  const std::vector<Job> jobs = MakeJobs();
  // It fills much scratch, which must not be the outer call's.
  const Job& inner = *std::ranges::find(jobs, "gemm", &Job::name);
  const Job::Output inner_result = inner.Run({});
  for (const Job& job : jobs) {
    SCOPED_TRACE(job.name);
    Nest nest = {inner, inner_result};
    ASSERT_TRUE(Ok(nest.device.create({.parallel_for = {run, &nest, 2}})));
    EXPECT_TRUE(job.Run(nest.device) == job.Run({}));
    EXPECT_GT(nest.calls, 0);
  }
}

TEST(HostAtScale, MayCallOneDeviceFromManyThreads) {
  constexpr size_t kCallers = 3;
  std::barrier together(kCallers);
  Device device;
  ASSERT_TRUE(Ok(device.create({.parallel_for = support::FreshThreads(2)})));
  for (const Job& job : MakeJobs()) {
    Job::Output outputs[kCallers];
    std::vector<std::jthread> callers;
    callers.reserve(kCallers);
    for (size_t i = 0; i < kCallers; ++i) {
      callers.emplace_back([&, i] {
        together.arrive_and_wait();
        const Status failed = exp({}, Untouchable({1}), Untouchable({static_cast<int64_t>(i) + 2}));
        outputs[i] = job.Run(i == 0 ? DeviceRef() : device);
        together.arrive_and_wait();
        EXPECT_STREQ(lw_last_error(), failed.message());  // Each thread has its own.
      });
    }
    callers.clear();
    for (const Job::Output& output : outputs) EXPECT_TRUE(output == outputs[0]) << job.name;
  }
}

TEST(HostAtScale, MayFailAnyAllocation) {
  int failures = 0;
  for (const Job& job : MakeJobs()) {
    SCOPED_TRACE(job.name);
    const Job::Output want = job.Run({});
    for (int fail_at = 0;; ++fail_at) {
      CountingAllocator counter = {.fail_at = fail_at};
      {
        Device device;
        Job::Output output = job.Zeros();
        Status status =
            device.create({.parallel_for = SerialPool(3), .allocator = counter.allocator()});
        if (status.ok()) status = job.call(device, output.data());
        if (!counter.has_failed()) break;
        ++failures;
        EXPECT_TRUE(Refused(status, "cannot allocate", LW_OUT_OF_MEMORY)) << fail_at;
        EXPECT_TRUE(output == job.Zeros()) << fail_at;
        EXPECT_TRUE(fail_at == 0 || job.Run(device) == want) << fail_at;
      }
      EXPECT_EQ(counter.live, 0) << fail_at;
    }
  }
  EXPECT_GT(failures, 50);
}

}  // namespace
}  // namespace lanewise::test
