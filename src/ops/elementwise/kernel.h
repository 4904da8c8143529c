#pragma once

#include <cstdint>

#include "core/build.h"
#include "ops/elementwise/problem.h"

namespace lw_internal::elementwise {

/// Over dense arrays, which may be the same one.
using Kernel = void (*)(const float* x, float* y, int64_t count);

struct Kernels {
  Kernel by_function[static_cast<int>(Function::kCount)];
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::elementwise
