#pragma once

#include "core/device.h"
#include "core/nest.h"

namespace lw_internal::elementwise {

enum class Function { kExp, kErf, kGelu, kCount };

struct Problem {
  Function function;
  const float* x;
  float* y;
  Nest<2> elements;  // Of x and y.
};

lw_status RunDenseOnCpu(const Device& device, Function function, const float* x, float* y,
                        int64_t count);
lw_status RunOnCpu(const Device& device, const Problem& problem);

}  // namespace lw_internal::elementwise
