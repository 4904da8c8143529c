// Splitting work over the caller's threads. Kernels run only from here, in the default float mode.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "core/device.h"
#include "core/float_mode.h"
#include "core/integers.h"

namespace lw_internal {

/// How many tasks `work` deserves, when a task below `min_work` costs more to start than it saves.
inline int64_t TaskCount(const Device& device, int64_t work, int64_t min_work) {
  const auto threads = static_cast<int64_t>(device.parallel_for.threads);
  if (threads == 1 || work < 2 * min_work) return 1;
  return std::min(threads, work / min_work);
}

/// Whether equal units leave the tasks idle for at most a sixteenth of the work.
inline bool SharesEvenly(int64_t units, int64_t tasks) {
  return (RoundUp(units, tasks) - units) * 16 <= units;
}

using UnitBody = void (*)(const void* context, int64_t task, int64_t unit);
void ShareUnits(const Device& device, int64_t tasks, int64_t units, UnitBody body,
                const void* context);

/// Calls `body(task, unit)` for each unit below `units`. A task has its own run of them, which its
/// thread may still have in cache from the last call, and then helps with the others', from
/// their far end once they are begun. So a late or slow thread delays nobody. `task` is below
/// `tasks`, and no two running bodies share one: it stands in for the worker id that hosts do not
/// give, and picks a body's scratch.
template <class Body>
void ForEachUnit(const Device& device, int64_t tasks, int64_t units, const Body& body) {
  if (tasks == 1) {
    const DefaultFloatMode mode;
    for (int64_t unit = 0; unit < units; ++unit) body(int64_t{0}, unit);
    return;
  }
  const UnitBody run = [](const void* context, int64_t task, int64_t unit) {
    (*static_cast<const Body*>(context))(task, unit);
  };
  ShareUnits(device, tasks, units, run, &body);
}

/// The lowest index at which any task found a fault, so that a message does not depend on timing.
class FirstFault {
 public:
  void Report(int64_t index) {
    int64_t old = index_.load(std::memory_order_relaxed);
    while (index < old && !index_.compare_exchange_weak(old, index, std::memory_order_relaxed)) {
    }
  }
  int64_t index() const { return index_.load(std::memory_order_relaxed); }
  explicit operator bool() const { return index() != INT64_MAX; }

 private:
  std::atomic<int64_t> index_ = INT64_MAX;
};

/// The most tasks that `SplitItems` makes for this many elements, or fewer.
inline int64_t MostTasks(const Device& device, int64_t elements) {
  // A few microseconds of the cheapest op, which is about the cost of waking a thread.
  return TaskCount(device, elements, int64_t{1} << 14);
}

/// How a run of items is shared out.
struct Split {
  int64_t count;
  int64_t tasks = 1;
  int64_t step = count;
};

/// For `count` items, each of `item_work` elements, in ranges that are multiples of `granule`.
[[gnu::always_inline]] inline Split SplitItems(const Device& device, int64_t count,
                                               int64_t item_work, int64_t granule = 1) {
  const int64_t work = count * item_work;
  const int64_t tasks = std::min(count, MostTasks(device, work));
  if (tasks <= 1) return {count};
  // Long enough to hide their set-up, and short enough that unequal threads finish together.
  const int64_t units = tasks * std::clamp<int64_t>((work >> 13) / tasks, 1, 16);
  const int64_t step = RoundUp(CeilDiv(count, units), granule);
  return {count, std::min(tasks, CeilDiv(count, step)), step};
}

/// Calls `body(task, begin, end)` over ranges that cover the items.
template <class Body>
[[gnu::always_inline]] inline void ForEachRange(const Device& device, const Split& split,
                                                const Body& body) {
  if (split.tasks == 1) {
    const DefaultFloatMode mode;
    body(int64_t{0}, int64_t{0}, split.count);
    return;
  }
  ForEachUnit(device, split.tasks, CeilDiv(split.count, split.step),
              [&](int64_t task, int64_t unit) {
                body(task, unit * split.step, std::min(split.count, (unit + 1) * split.step));
              });
}

/// The same, with `body(begin, end)`, for work that needs no scratch.
template <class Body>
[[gnu::always_inline]] inline void ForEachRange(const Device& device, int64_t count,
                                                int64_t item_work, const Body& body) {
  // Single elements are shared out in whole cache lines.
  ForEachRange(device, SplitItems(device, count, item_work, item_work == 1 ? 64 : 1),
               [&](int64_t, int64_t begin, int64_t end) { body(begin, end); });
}

}  // namespace lw_internal
