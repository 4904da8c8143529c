#include "ops/softmax/kernel.h"

namespace lw_internal::softmax {

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  if (device.dry_run) return LW_OK;
  const bool dense = IsDense(problem.x_row) && IsDense(problem.y_row);
  ForEachRowRun(device, problem, dense ? kernels.dense : kernels.strided);
  return LW_OK;
}

}  // namespace lw_internal::softmax
