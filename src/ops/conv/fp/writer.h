// Takes some pixels' sums through the epilogue to y: the fused one where it serves, and otherwise
// the engine's.
#pragma once

#include "ops/conv/fp/helpers.h"
#include "ops/conv/fp/layer.h"

namespace lw_internal::conv::fp {

/// The floats in an odd number of cache lines, so that rows at this pitch spread over the sets.
inline int64_t OddLines(int64_t floats) { return (CeilDiv(floats, kPanel) | 1) * kPanel; }

class Writer {
 public:
  /// Its parts of a task's scratch, for up to `rows` pixels by `cols` outputs.
  struct Room {
    Room(ScratchLayout& scratch, int64_t rows, int64_t cols);
    int64_t pitch, sums, y_offsets, residual_offsets, scale, bias;
  };

  Writer(const Helpers& helpers, const Layer& layer, const Room& room, char* scratch);

  void SetChannels(int64_t first, int64_t count);

  /// Its rows become a box of a phase's outputs, with `extents` from `corner`, in row-major order.
  void SetPixels(const Phase& phase, const Pixel& corner, const Pixel& extents);
  int64_t rows() const { return rows_; }

  /// For a kernel that computes a chain. `Finish` follows the last.
  Outputs For(bool is_first, bool is_last) const {
    return {sums_, pitch_, !is_first, is_last && is_fused_ ? &fused_ : nullptr};
  }
  void Finish() const { is_fused_ ? ActivateInY() : FinishInEngine(); }

  /// For sums that no kernel has given to the epilogue.
  void FinishSums() const {
    if (is_fused_) helpers_.kernels.finish(For(false, true), rows_, count_);
    Finish();
  }

 private:
  /// The activations that are too long for the fused epilogue follow it, while y is in cache.
  void ActivateInY() const;
  void FinishInEngine() const;

  const Helpers& helpers_;
  const Layer& layer_;
  float *sums_, *scale_, *bias_;
  int64_t *y_offsets_, *residual_offsets_;
  int64_t pitch_, first_ = 0, count_ = 0, rows_ = 0;
  bool is_fused_ = false;
  FusedEpilogue fused_ = {};
};

}  // namespace lw_internal::conv::fp
