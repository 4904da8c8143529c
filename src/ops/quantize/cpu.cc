#include "core/parallel.h"
#include "ops/quantize/kernel.h"

namespace lw_internal::quantize {

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  if (device.dry_run) return LW_OK;
  const Elements& elements = problem.elements;
  const int64_t length = elements.innermost().extent;
  const Elements::Loop& outer = elements.loop(std::max(elements.depth() - 2, 0));
  const bool shared =
      elements.depth() > 1 && outer.strides[kScale] == 0 && outer.strides[kZeroPoint] == 0;
  // Long rows are taken in pieces, and few enough at once for the hardware to foresee them.
  const int64_t most_rows = shared ? std::max<int64_t>(4096 / length, 4) : 1;
  ForEachRange(device, elements.count(), 1, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t count = std::min(end - begin, length - begin % length);
      const int64_t rows = count < length || !shared
                               ? 1
                               : std::min({most_rows, (end - begin) / length,
                                           outer.extent - begin / length % outer.extent});
      kernels.run(problem, elements.At(begin).data(), outer.strides.data(), rows, count);
      begin += rows * count;
    }
  });
  return LW_OK;
}

}  // namespace lw_internal::quantize
