#include <algorithm>

#include "core/parallel.h"
#include "ops/elementwise/kernel.h"

namespace lw_internal::elementwise {
namespace {

/// Takes elements [begin, end) through a dense buffer, so that short runs still fill vectors.
void MapStrided(Kernel kernel, const Problem& problem, int64_t begin, int64_t end) {
  constexpr int64_t kBatch = 512;
  alignas(kAlignment) float buffer[kBatch];
  const Nest<2>::Steps strides = problem.elements.innermost().strides;
  for (int64_t first = begin; first < end; first += kBatch) {
    const int64_t last = std::min(end, first + kBatch);
    float* next = buffer;
    problem.elements.ForEachRun(first, last, [&](const Nest<2>::Steps& at, int64_t length) {
      for (int64_t i = 0; i < length; ++i) *next++ = problem.x[at[0] + i * strides[0]];
    });
    kernel(buffer, buffer, last - first);
    next = buffer;
    problem.elements.ForEachRun(first, last, [&](const Nest<2>::Steps& at, int64_t length) {
      for (int64_t i = 0; i < length; ++i) problem.y[at[1] + i * strides[1]] = *next++;
    });
  }
}

}  // namespace

lw_status RunDenseOnCpu(const Device& device, Function function, const float* x, float* y,
                        int64_t count) {
  const Kernel kernel = SelectKernels(device, kBuilds).by_function[static_cast<int>(function)];
  ForEachRange(device, count, 1,
               [=](int64_t begin, int64_t end) { kernel(x + begin, y + begin, end - begin); });
  return LW_OK;
}

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernel kernel =
      SelectKernels(device, kBuilds).by_function[static_cast<int>(problem.function)];
  if (device.dry_run) return LW_OK;

  const Nest<2>::Steps& strides = problem.elements.innermost().strides;
  const bool dense = strides[0] == 1 && strides[1] == 1;
  ForEachRange(device, problem.elements.count(), 1, [&](int64_t begin, int64_t end) {
    if (!dense) return MapStrided(kernel, problem, begin, end);
    problem.elements.ForEachRun(begin, end, [&](const Nest<2>::Steps& at, int64_t length) {
      kernel(problem.x + at[0], problem.y + at[1], length);
    });
  });
  return LW_OK;
}

}  // namespace lw_internal::elementwise
