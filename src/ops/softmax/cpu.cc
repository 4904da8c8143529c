#include "core/parallel.h"
#include "core/scratch.h"
#include "core/strided.h"
#include "ops/softmax/few_rows.h"
#include "ops/softmax/long_rows.h"
#include "ops/softmax/worker.h"

namespace lw_internal::softmax {

namespace {

/// Out of line, so that its scratch is not on the stack beneath the long rows'.
[[gnu::noinline]] lw_status RunWholeRows(const Device& device, const Problem& problem,
                                         const Kernels& kernels, const Tiling& tiling,
                                         const Split& split) {
  Scratch scratch(problem.op, device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(split.tasks * tiling.bytes)));
  if (device.dry_run) return LW_OK;

  ForEachRange(device, split, [&](int64_t task, int64_t begin, int64_t end) {
    Worker worker(problem, kernels, tiling, Advance(scratch.data(), task * tiling.bytes));
    problem.rows.ForEachBatch(begin, end, tiling.rows, [&](const Rows::Steps& at, int64_t rows) {
      const bool reduces = problem.result == Result::kLogSumExp;
      worker.Select({at, rows, 0, problem.length});
      if (worker.TryAsShort()) return;
      worker.Read();
      float* terms = problem.result == Result::kSoftmax ? worker.tile() : nullptr;
      worker.Sum(terms, !reduces);
      worker.PrepareEpilogue(worker.max, worker.sum);
      reduces ? worker.WriteLogSumExp() : worker.Write(terms);
    });
  });
  return LW_OK;
}

RowTasks ChooseTasks(const Device& device, const Problem& problem, const Tiling& tiling) {
  const int64_t rows = problem.rows.count(), row_work = problem.length * tiling.cost + kRowWork;
  // Interleaved rows go in whole cache lines; or, if there are plenty, in whole tiles.
  int64_t granule = tiling.interleaved ? std::min(kPadding, tiling.rows) : 1;
  if (tiling.interleaved && rows >= tiling.rows * Max(MostTasks(device, rows * row_work), 16))
    granule = tiling.rows;
  const Split split = SplitItems(device, rows, row_work, granule);
  if (problem.length <= kPiece) return {split};
  const int64_t tiles = CeilDiv(rows, tiling.rows), pieces = CeilDiv(problem.length, kPiece);
  const int64_t sharers = std::min(MostTasks(device, row_work * tiling.rows), pieces);
  // Sharing costs a wait after each pass, so it has to save a fifth.
  if (5 * tiles < 4 * CeilDiv(tiles, split.tasks) * sharers) return {{rows}, sharers};
  return {split};
}

}  // namespace

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const Tiling tiling(problem);
  const RowTasks tasks = ChooseTasks(device, problem, tiling);
  if (AreRowsTooFew(device, problem, tiling, tasks.split.tasks * tasks.sharers))
    return RunFewRows(device, problem, kernels);
  if (problem.length > kPiece) return RunLongRows(device, problem, kernels, tiling, tasks);
  return RunWholeRows(device, problem, kernels, tiling, tasks.split);
}

}  // namespace lw_internal::softmax
