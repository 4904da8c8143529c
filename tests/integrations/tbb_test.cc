#include "lanewise/tbb.hpp"

#include <oneapi/tbb/global_control.h>

#include <atomic>

#include "harness/harness.h"
#include "support/verify.h"

namespace lanewise::test {
namespace {

TEST(Tbb, RunsEachTaskOnceInsideTheArena) {
  const ::tbb::global_control allow(::tbb::global_control::max_allowed_parallelism, 3);
  ::tbb::task_arena arena(3);
  const ParallelFor pool = tbb_parallel_for(arena);
  ASSERT_EQ(pool.threads, 3U);
  std::atomic<int> runs[3] = {};
  const lw_task count = [](void* context, size_t index) {
    EXPECT_EQ(::tbb::this_task_arena::max_concurrency(), 3);
    ++static_cast<std::atomic<int>*>(context)[index];
  };
  pool.run(pool.pool, 3, count, runs);
  for (const std::atomic<int>& times : runs) EXPECT_EQ(times, 1);
}

TEST(Tbb, GivesTheRecordedDigestsWhenCallsNest) {
  Device device;
  ASSERT_TRUE(Ok(device.create({.parallel_for = tbb_parallel_for()})));
  const std::span<const support::VerifyCase> cases = support::VerifyCases();
  ::tbb::parallel_for(size_t{0}, cases.size(), [&](size_t i) {
    support::Digest digest;
    EXPECT_TRUE(Ok(cases[i].run(cases[i].op, device, digest)));
    EXPECT_EQ(digest.text(), cases[i].recorded) << cases[i].op;
  });
}

}  // namespace
}  // namespace lanewise::test
