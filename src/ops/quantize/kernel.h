#pragma once

#include "core/build.h"
#include "ops/quantize/problem.h"

namespace lw_internal::quantize {

struct Kernels {
  /// Over the same stretch of the innermost loop in rows that share their scales and zero points.
  /// The arrays are by role, and in elements.
  void (*run)(const Problem&, const int64_t* offsets, const int64_t* pitches, int64_t rows,
              int64_t count);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::quantize
