#pragma once

#include "core/build.h"
#include "core/row_run.h"
#include "ops/softmax/problem.h"

namespace lw_internal::softmax {

struct Kernels {
  void (*dense)(const Problem&, const RowRun&);
  void (*strided)(const Problem&, const RowRun&);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::softmax
