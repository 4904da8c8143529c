#include <cinttypes>

#include "ops/attention/shared_keys.h"
#include "ops/attention/side_by_side.h"
#include "ops/attention/unit.h"

namespace lw_internal::attention {
namespace {

lw_status CheckRanges(const Problem& p, int64_t index) {
  const Sequence sequence = p.SequenceAt(index);
  const RangeFault fault = p.FaultIn(sequence);
  if (fault == RangeFault::kNone) return LW_OK;
  if (fault == RangeFault::kAmbiguous) {
    return LW_FAIL(
        LW_INVALID_DATA, "attention",
        "key_ranges[%" PRId64 "] ends at %" PRId64 " of %" PRId64
        ", so its queries could be padded on either side; give query_ranges or causal_offset",
        index, sequence.keys.end, p.keys);
  }
  const bool keys = fault == RangeFault::kKeys;
  const Range range = keys ? sequence.keys : sequence.queries;
  return LW_FAIL(LW_INVALID_DATA, "attention",
                 "%s_ranges[%" PRId64 "] is %" PRId64 " to %" PRId64
                 ", which is no range of %" PRId64 " %s",
                 keys ? "key" : "query", index, range.first, range.end, keys ? p.keys : p.queries,
                 keys ? "keys" : "queries");
}

lw_status CheckPages(const Problem& p, int64_t index) {
  const Range used = p.PagesOf(p.SequenceAt(index).keys);
  for (int64_t i = used.first; i < used.end; ++i) {
    if (p.IsPage(p.PageAt(index, i))) continue;
    return LW_FAIL(LW_INVALID_DATA, "attention",
                   "page %" PRId64 " of sequence %" PRId64 " is %d, but the cache has %" PRId64, i,
                   index, p.PageAt(index, i), p.cache_pages);
  }
  return LW_OK;
}

}  // namespace

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  if (!device.dry_run && (problem.key_ranges.present() || problem.query_ranges.present())) {
    for (int64_t i = 0; i < problem.batch; ++i) LW_TRY(CheckRanges(problem, i));
  }
  for (int64_t i = 0; !device.dry_run && problem.pages.present() && i < problem.batch; ++i)
    LW_TRY(CheckPages(problem, i));
  // Few rows are bound by reading, and each logit's exponential costs about as much as 32 of width.
  const int64_t logits =
      SaturatingProduct(problem.batch * problem.key_heads * (problem.rows() + 6), problem.keys);
  const int64_t tasks =
      TaskCount(device, SaturatingProduct(logits, problem.width + problem.value_width + 32),
                device.tuning->task_work);
  if (HasTooFewRows(problem, tasks)) {
    const Plan plan(device, problem, tasks, true);
    if (CanShareKeys(problem, plan)) return RunWithSharedKeys(device, problem, plan);
  }
  const Plan plan(device, problem, tasks, false);
  if (GoesSideBySide(problem, plan)) return RunSideBySide(device, problem, plan);
  return plan.scratch.Run("attention", device, plan.partition, [&](int64_t unit, char* scratch) {
    // Late rows see the most keys, so they go first.
    Unit(problem, plan, plan.partition.units() - 1 - unit, scratch).Run();
  });
}

}  // namespace lw_internal::attention
