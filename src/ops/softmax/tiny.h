// The short route: at most `kTinyElements` dense f32 elements, with no mask.
#pragma once

#include <cstdint>

#include "core/float_mode.h"
#include "ops/softmax/kernel.h"

namespace lw_internal::softmax {

/// Inline, since one more call would add a twentieth to the time of a short row.
[[gnu::always_inline]] inline void RunTinyOnCpu(const Device& device, Result result, const float* x,
                                                float* y, int64_t count, int64_t length,
                                                float scale) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const DefaultFloatMode mode;
  if (result == Result::kSoftmax) return kernels.tiny(x, y, count, length, scale);
  kernels.tiny_logarithm(x, y, count, length, scale, result == Result::kLogSumExp);
}

}  // namespace lw_internal::softmax
