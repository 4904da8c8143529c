#include "core/parallel.h"
#include "ops/rope/kernel.h"

namespace lw_internal::rope {

lw_status RunOnCpu(const Device& device, const Problem& p) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  if (device.dry_run) return LW_OK;
  ForEachRange(device, p.rows.count(), p.width, [&](int64_t begin, int64_t end) {
    for (int64_t first = 0; first < p.pairs; first += kPiece) kernels.turn(p, first, begin, end);
  });
  return LW_OK;
}

}  // namespace lw_internal::rope
