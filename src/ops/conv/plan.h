// How one convolution is cut up for caches and threads. Nothing here changes a result.
#pragma once

#include "ops/conv/kernel.h"
#include "ops/conv/scheme.h"
#include "tile/partition.h"

namespace lw_internal::conv {

/// Pixels with fewer channels are gathered into dense runs, as a vector for each would be wasted.
inline constexpr int64_t kFewChannels = 4;

/// One axis of a block of outputs, and of its patch. The patch holds the span of inputs that the
/// block reads; or, if that has wider gaps than overlaps, each tap's inputs in turn.
struct Window {
  int64_t outputs, blocks;
  int64_t runs, run_length, input_step;  // Run r starts at tap r.
  int64_t output_step, tap_step;         // In positions of the patch.

  int64_t positions() const { return runs * run_length; }
};

struct Range {
  int64_t first, count;
};

struct PixelBlock {
  Range images, rows, cols;
  int64_t group;
};

/// What a task's last unit left in its scratch. Each is one more than its index, or zero.
struct Held {
  int64_t patch;
  int64_t outputs;  // The first, if their weights are one block of steps.
  Room room;        // For their sums.
};

struct PlanesInScratch {
  int64_t offset, stride;
  Planes In(char* scratch) const { return {scratch + offset, stride}; }
};
/// The most of one tap that is expanded before it is transformed.
inline constexpr int64_t kTapBytes = 2048;

/// A unit of work is one block of pixels, for some of one group's outputs. Those are taken `nc` at
/// a time, and their steps `kc` at a time, whose weights stay in L1.
struct Plan {
  Plan(const Device& device, const Problem& p);

  const Problem& problem;
  const Kernels& kernels;
  const epilogue::Kernels& epilogue;
  Scheme scheme;
  Winograd winograd;
  const MicroKernel* kernel;
  TileShape tile;
  Window images, rows, cols;
  int64_t fold = 1;  // The pixels in a row of a. Those that fill no whole fold are a block apart.
  int64_t pixels;    // The most rows of a in a block, and one to spare.

  /// For per-lane methods, a group here is one panel of outputs.
  int64_t groups, group_outputs;
  Partition partition;  // Its batches are the patches: each group of each block of pixels.
  int64_t nc, kc, steps;
  int64_t finish_rows;  // The pixels whose sums go to the epilogue together.
  int64_t pixel_bytes;
  bool spreads = false;
  /// In the patch that the micro-kernel reads, which has a plane for each step if it is spread.
  int64_t position_stride, step_stride;
  bool sums_windows;  // For the weights' zero points.
  bool sums_are_y;
  /// The epilogue's. Their rows are pixels, which have offsets instead of a stride.
  Matrix operands[kRoles], operands_with_bias[kRoles];
  alignas(kAlignment) char repeated[kRoles][4 * kPanelWidth];  // Per-channel ones, for a fold.

  /// The index of a pixel of the patch.
  int64_t Position(int64_t image, int64_t row, int64_t col) const {
    return (image * rows.positions() + row) * cols.positions() + col;
  }
  int64_t TapPosition(int64_t row, int64_t col) const {
    return Position(0, row * rows.tap_step, col * cols.tap_step);
  }
  int64_t positions() const { return RoundUp(Position(images.outputs, 0, 0), fold); }

  ScratchLayout scratch{sizeof(Held)};
  /// Offsets in it.
  int64_t table, padding, gathered, patch, spread, weights, sums, starts, offsets, addresses,
      window_sums, room;
  /// For Winograd's tiles. `patch` then holds one row on its way to `tile_inputs`, whose rows are
  /// `tile_pitch` apart. For bytes, each of those ends with a tile of zeros.
  PlanesInScratch tile_inputs, tile_taps, tile_weights, tile_sums;
  int64_t tile_pitch, tile_addresses;
};

/// Each returns false if a code is outside its width.
bool FillPatch(const Plan& plan, const PixelBlock& block, char* scratch);
bool RunUnit(const Plan& plan, int64_t unit, char* scratch);

}  // namespace lw_internal::conv
