#pragma once

#include <cstdint>

#include "core/device.h"
#include "core/nest.h"
#include "core/strided.h"
#include "core/sum_order.h"

namespace lw_internal::norm {

/// The tensors. The first `kRowTensors` hold a value for each element of a row. The others are the
/// optional outputs, with one value for the whole row: its mean, and 1 / sqrt(variance + eps).
enum Role : size_t { kX, kY, kWeight, kBias, kMean, kScale };
inline constexpr size_t kRowTensors = 4;
inline constexpr size_t kTensors = 6;

/// The most passes that find a row's statistics; see `statistics.h`. Each pass gains six digits of
/// the mean, so the third measures from the float nearest to it.
inline constexpr int kMaxPasses = 3;

using Rows = Nest<kTensors>;

struct Problem {
  const char* op;
  bool centres;  // Whether the mean is subtracted: true for layer norm, false for RMS norm.
  float eps;
  void* data[kTensors];
  lw_dtype dtypes[kTensors];  // Zero for a tensor that is absent.
  Rows rows;
  int64_t length;
  RowLayout layouts[kRowTensors];
};

/// The most rows whose statistics are found together, one in each lane.
inline constexpr int64_t kBatch = 16;
/// The most elements in those rows, so that they stay in L1 between the passes over them.
inline constexpr int64_t kBatchElements = 4 * kSumBlock;

/// What the kernels take: up to `kBatch` evenly spaced rows, or a piece of one long row. Each row
/// is dense.
struct Batch {
  const void* x;
  void* y;
  const float* weight;  // Null if absent, as `bias` is.
  const float* bias;
  int64_t length;
  int64_t rows;
  int64_t strides[kRowTensors];  // From one row to the next, in elements.
  lw_dtype dtype;                // Of x and y.
  float eps;
  bool centres;
  bool by_row;  // The weight and the bias have one value for each row, as in instance norm.
};

/// The short route, for a call that is one batch of rows of at most `kSumBlock` elements. It
/// returns false, and writes nothing, if a row may need `rescue.h`.
bool TryBatchOnCpu(const Device& device, const Batch& batch);
lw_status RunOnCpu(const Device& device, const Problem& problem);

}  // namespace lw_internal::norm
