#include "core/parallel.h"
#include "core/scratch.h"
#include "core/strided.h"
#include "ops/softmax/long_rows.h"
#include "ops/softmax/worker.h"

namespace lw_internal::softmax {

lw_status RunFewOnCpu(const Device& device, const float* x, float* y, int64_t count, int64_t length,
                      float scale) {
  const auto few = SelectKernels(device, kBuilds).few;
  ForEachRange(device, Split{count},
               [=](int64_t, int64_t, int64_t) { few(x, y, count, length, scale); });
  return LW_OK;
}

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const Tiling tiling(problem);
  if (problem.length > kPiece) return RunLongRows(device, problem, kernels, tiling);

  const Split split =
      SplitItems(device, problem.rows.count(), problem.length, tiling.across ? kPadding : 1);
  Scratch scratch(problem.op, device);
  LW_TRY(scratch.Reserve(static_cast<size_t>(split.tasks * tiling.bytes)));
  if (device.dry_run) return LW_OK;

  const bool may_be_short = problem.result == Result::kSoftmax && problem.dtypes[kX] == LW_F32 &&
                            problem.steps[kX] == 1 && problem.steps[kY] == 1 &&
                            problem.dtypes[kMask] == 0 && !problem.causal;
  const auto* x = static_cast<const float*>(problem.data[kX]);
  auto* y = static_cast<float*>(Advance(problem.data[kY], 0));
  ForEachRange(device, split, [&](int64_t task, int64_t begin, int64_t end) {
    Worker worker(problem, kernels, tiling, Advance(scratch.data(), task * tiling.bytes));
    problem.rows.ForEachBatch(begin, end, tiling.rows, [&](const Rows::Steps& at, int64_t rows) {
      if (may_be_short && kernels.short_rows(problem, x + at[kX], y + at[kY], rows)) return;
      const bool reduces = problem.result == Result::kLogSumExp;
      worker.Select({at, rows, 0, problem.length});
      worker.Read();
      float* terms = problem.result == Result::kSoftmax ? worker.tile() : nullptr;
      worker.Sum(terms, !reduces);
      worker.End(worker.max, worker.sum);
      reduces ? worker.WriteLogSumExp() : worker.Write(terms);
    });
  });
  return LW_OK;
}

}  // namespace lw_internal::softmax
