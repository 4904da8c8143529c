#pragma once

#include "core/build.h"
#include "core/row_run.h"
#include "ops/softmax/problem.h"

namespace lw_internal::softmax {

struct Kernels {
  void (*dense)(const RowRun&, int64_t length, float scale);
  void (*strided)(const Problem&, const RowRun&);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::softmax
