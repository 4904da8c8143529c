#include "ops/norm/kernel.h"

namespace lw_internal::norm {

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  if (device.dry_run) return LW_OK;
  const bool dense = IsDense(problem.x_row) && IsDense(problem.y_row) &&
                     IsDense(problem.weight_row) && IsDense(problem.bias_row);
  const auto kernel = dense ? kernels.dense : kernels.strided;
  ForEachRowRun(device, problem, [&](const RowRun& run) { kernel(problem, run); });
  return LW_OK;
}

}  // namespace lw_internal::norm
