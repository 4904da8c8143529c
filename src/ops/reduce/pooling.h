// Pooling, for every device. Outputs whose windows have the same taps within x are one reduction.
#pragma once

#include "ops/reduce/problem.h"
#include "tile/image.h"

namespace lw_internal::reduce {

/// The taps of a window that lie within x.
struct Taps {
  int64_t input;  // The first one's.
  int64_t count;
  int64_t counted;  // What an average divides by.
};

struct PoolAxis : tile::Axis {
  int64_t counted_end;  // Averages count the taps before this input,
  bool counts_before;   // and perhaps those before the first.

  LW_ANYWHERE Taps TapsOf(int64_t output) const {
    const int64_t start = Input(output, 0), first = TapsBefore(0, start);
    const int64_t count = TapsBefore(inputs, start) - first;
    return {count == 0 ? 0 : Input(output, first), count,
            TapsBefore(counted_end, start) - (counts_before ? 0 : first)};
  }
  LW_ANYWHERE int64_t TapsBefore(int64_t input, int64_t start) const {
    return Min(taps, CeilDiv(Max(input - start, 0), dilation));
  }

  /// The end of the outputs, from this one on, whose windows are alike.
  int64_t EndOfLike(int64_t output) const {
    return TapsOf(output).count < taps ? output + 1 : (inputs + before - span()) / stride + 1;
  }
};

struct Pooling {
  Kind kind;
  tile::Image x, y;
  int64_t batch, channels;
  PoolAxis rows, cols;

  LW_ANYWHERE int64_t outputs() const { return batch * rows.outputs * cols.outputs * channels; }
  LW_ANYWHERE int64_t longest() const {
    return Min(rows.taps, rows.inputs) * Min(cols.taps, cols.inputs);
  }
};

}  // namespace lw_internal::reduce
