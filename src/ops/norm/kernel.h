#pragma once

#include <cstdint>

#include "core/build.h"
#include "ops/norm/problem.h"
#include "ops/norm/statistics.h"

namespace lw_internal::norm {

/// Dense stretches of a row's tensors. `weight` and `bias` may be null.
struct Stretch {
  const void* x;
  void* y;
  const float* weight;
  const float* bias;
  int64_t count;
};

/// Evenly spaced whole rows. `mean` and `scale` may be null.
struct RowRun {
  Stretch first;
  float* mean;
  float* scale;
  const int64_t* strides;  // For each role.
  int64_t rows;
};

/// One of the blocks in `core/sum_order.h`.
struct BlockSums {
  float deviations;
  float squares;
};

struct Kernels {
  void (*rows)(const Problem&, const RowRun&);

  /// The two halves of that, for rows that come in pieces.
  void (*sum)(const void* x, lw_dtype, int64_t count, float origin, BlockSums* blocks);
  void (*apply)(const Stretch&, lw_dtype, const Statistics&);

  void (*widen)(const void* from, lw_dtype, float* to, int64_t count);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::norm
