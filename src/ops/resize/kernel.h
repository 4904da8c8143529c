#pragma once

#include "core/build.h"
#include "ops/resize/problem.h"

namespace lw_internal::resize {

struct Kernels {
  /// Writes y's lines [begin, end), counted through the whole batch.
  void (*resize)(const Problem& problem, int64_t begin, int64_t end);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::resize
