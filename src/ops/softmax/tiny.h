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
  const auto tiny = SelectKernels(device, kBuilds).tiny[static_cast<int>(result)];
  const DefaultFloatMode mode;
  tiny(x, y, count, length, scale);
}

}  // namespace lw_internal::softmax
