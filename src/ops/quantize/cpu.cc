#include "core/parallel.h"
#include "ops/quantize/kernel.h"

namespace lw_internal::quantize {

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  if (device.dry_run) return LW_OK;
  ForEachRange(device, problem.elements.count(), 1, [&](int64_t begin, int64_t end) {
    problem.elements.ForEachRun(begin, end, [&](const Elements::Steps& at, int64_t count) {
      kernels.run(problem, at.data(), problem.elements.innermost().strides.data(), count);
    });
  });
  return LW_OK;
}

}  // namespace lw_internal::quantize
