// How one convolution is cut up for caches and threads. Nothing here changes a result.
#pragma once

#include <cstdint>

#include "ops/conv/kernel.h"

namespace lw_internal::conv {

/// One axis of a block of outputs, and of its patch. The patch holds the span of inputs that the
/// block reads; or, if that has wider gaps than overlaps, each tap's inputs in turn.
struct Window {
  int64_t outputs, blocks;
  int64_t runs, run_length, input_step;  // Run r starts at tap r.
  int64_t output_step, tap_step;         // In positions of the patch.

  int64_t positions() const { return runs * run_length; }
};

/// The ending follows the last chunk after this many pixels, a multiple of every tile's.
inline constexpr int64_t kBatchPixels = 24;

/// A unit of work is one block of pixels, for some of one group's outputs. Those are taken a slab
/// at a time, and their steps a chunk at a time, whose weights stay in L1.
struct Plan {
  Recipe recipe;
  Method method;
  int64_t images, image_blocks;
  Window rows, cols;
  int64_t pixels;  // The most in a block, and one to spare.

  /// For depthwise convolution, a group here is one panel of outputs.
  int64_t groups, group_outputs;
  int64_t parts, part_outputs;
  int64_t slab, granule;  // Sums are written in multiples of `granule`.
  int64_t steps, chunk_steps;
  int64_t pixel_bytes;
  bool sums_windows;
  bool sums_are_y;
  int64_t units, tasks;

  /// Offsets in each task's scratch.
  int64_t table, padding, gathered, patch, weights, sums, starts, offsets, addresses, window_sums,
      task_bytes;
};

Plan MakePlan(const Device& device, const Problem& problem, const Kernels& kernels);

}  // namespace lw_internal::conv
