#include "core/parallel.h"

namespace lw_internal {
namespace {

/// Beyond this many tasks, some share a run.
constexpr int64_t kMaxRuns = 32;

/// Whoever lowers `left` from above zero has a unit, and takes it from either end.
struct alignas(kAlignment) Run {
  std::atomic<int64_t> left, begin, end;
  std::atomic<bool> is_begun;

  bool Claim() {
    return left.load(std::memory_order_relaxed) > 0 &&
           left.fetch_sub(1, std::memory_order_relaxed) > 0;
  }
};

struct Shared {
  UnitBody body;
  const void* context;
  int64_t count;
  Run runs[kMaxRuns];
};

void RunTask(void* context, size_t index) {
  Shared& shared = *static_cast<Shared*>(context);
  const DefaultFloatMode mode;
  const auto task = static_cast<int64_t>(index);
  for (int64_t turn = 0; turn < shared.count; ++turn) {
    Run& run = shared.runs[(task + turn) % shared.count];
    if (run.left.load(std::memory_order_relaxed) <= 0) continue;
    // Going forwards suits prefetching, so whoever comes first does that.
    const bool is_first = !run.is_begun.exchange(true, std::memory_order_relaxed);
    while (run.Claim()) {
      shared.body(shared.context, task,
                  is_first ? run.begin.fetch_add(1, std::memory_order_relaxed)
                           : run.end.fetch_sub(1, std::memory_order_relaxed) - 1);
    }
  }
}

}  // namespace

void ShareUnits(const Device& device, int64_t tasks, int64_t units, UnitBody body,
                const void* context) {
  Shared shared = {body, context, std::min(tasks, kMaxRuns), {}};
  for (int64_t i = 0, begin = 0; i < shared.count; ++i) {
    const int64_t length = CeilDiv(units - begin, shared.count - i);
    shared.runs[i].left.store(length, std::memory_order_relaxed);
    shared.runs[i].begin.store(begin, std::memory_order_relaxed);
    shared.runs[i].end.store(begin += length, std::memory_order_relaxed);
  }
  device.parallel_for.run(device.parallel_for.pool, static_cast<size_t>(tasks), RunTask, &shared);
}

}  // namespace lw_internal
