#pragma once

#include "core/box.h"
#include "core/build.h"
#include "ops/reduce/problem.h"

namespace lw_internal::reduce {

/// What both kernels take. Pitches and offsets are in elements.
struct Batch {
  Kind kind;
  const void* x;
  lw_dtype dtype;
  int64_t count;  // The elements of each result.
  int64_t runs, x_pitch, pitch;
  float divisor;
  float* results;  // Runs are `pitch` apart.
  float* places;   // For `kArgmax`, each result's index within its block.
};

/// A run's results lie side by side in x.
struct Columns {
  int64_t cols;
  const int64_t* offsets;  // Of each row of them.
  bool touch;              // Each row starts where the last one ends.
  float* lanes;            // Room for `kSumLanes` rows, if the sum is in lanes.
};

/// Both return false if a sum is not finite.
struct Kernels {
  /// For one block of each result. `in_lanes` says that the whole sum is not a short one.
  bool (*across)(const Batch& batch, const Columns& columns, bool in_lanes);
  /// Each run is a dense row, and gets a result for each of its blocks.
  bool (*along)(const Batch& batch);
  /// Writes results to a y of any type and stride.
  void (*write)(const float* results, int64_t count, void* y, lw_dtype dtype, int64_t stride);
  Transposer transpose;
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::reduce
