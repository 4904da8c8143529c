#include "ops/softmax/kernel.h"

namespace lw_internal::softmax {

lw_status RunDenseOnCpu(const Device& device, const float* x, float* y, int64_t rows,
                        int64_t length, float scale) {
  const auto kernel = SelectKernels(device, kBuilds).dense;
  ForEachRange(device, rows, length, [=](int64_t begin, int64_t end) {
    kernel({x + begin * length, y + begin * length, length, length, end - begin}, length, scale);
  });
  return LW_OK;
}

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  if (device.dry_run) return LW_OK;
  const bool dense = IsDense(problem.x_row) && IsDense(problem.y_row);
  ForEachRowRun(device, problem, [&](const RowRun& run) {
    dense ? kernels.dense(run, problem.length, problem.scale) : kernels.strided(problem, run);
  });
  return LW_OK;
}

}  // namespace lw_internal::softmax
