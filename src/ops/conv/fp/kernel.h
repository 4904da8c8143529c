#pragma once

#include <cstdint>

#include "core/build.h"
#include "tile/micro_kernel.h"

namespace lw_internal::conv::fp {

using namespace tile;

/// Kernels may compute this many rows beyond the last, so lists and sums have room for them.
inline constexpr int64_t kSpareRows = 8;

/// The usual epilogue, which runs in registers: the engine's costs shallow sums a tenth of their
/// time, and depthwise ones half. It takes whole vectors of a dense f32 y.
struct FusedEpilogue {
  const float *scale, *bias;  // By column. These and the residual may be null.
  char* y;
  const char* residual;
  const int64_t *y_offsets, *residual_offsets;  // By row, in bytes.
  bool leaks, clamps;
  float slope, min, max;
  float zero = 0;  // A constant would hold a register throughout the products, and spill a sum.
};

/// Where a chain's results go. `sums` has dense rows, padded to whole vectors.
struct Outputs {
  float* sums;
  int64_t pitch;                  // In floats.
  bool accumulates;               // `sums` holds the earlier chains.
  const FusedEpilogue* epilogue;  // If present, it takes the totals, and `sums` does not.
};

/// One row of pixels of a depthwise convolution, over dense f32 channels in whole vectors.
struct DepthwiseRow {
  const char* x;
  const char* zeros;           // One pixel of them.
  const int64_t* row_offsets;  // From `x`, for each row of taps; or `kPadding`.
  const int64_t* col_offsets;  // Likewise for each column of taps, of each pixel.
  int64_t first_row, pixels;   // Its rows of the outputs.
  int64_t height, width;       // Of the kernel.
  bool is_dense;               // The kernel is 3x3, and steps across by single columns.
  int64_t first_tap, taps;     // One chain.
  Panels weights;              // From `first_tap` on.
};
inline constexpr int64_t kPadding = INT64_MIN;

/// One chain over a patch that has a plane for each channel. Sums have one for each output.
struct Planes {
  const char* x;
  const int64_t* step_offsets;
  const char* weights;  // One panel.
  int64_t steps, pixels, outputs;
  float* sums;
  int64_t pitch;  // In floats.
  bool accumulates;
};
/// That many more pixels may be read and written.
inline constexpr int64_t kSparePixels = 64;

/// Winograd's tiles are read and written by *squares* of 4x4 outputs: one large tile, or up to four
/// small ones.
inline constexpr int64_t kSquare = 4, kSquareInputs = kSquare + 2;

struct Transforms {
  /// From a tile's pixels, among those of its square, to its points. Those are `pitch` floats apart
  /// and padded to vectors.
  void (*inputs)(const float* const* pixels, int64_t channels, float* points, int64_t pitch);
  /// From the points' sums to a tile's pixels, whose rows are `width` pixels apart. Any beyond that
  /// land in the next row. Returns whether all are finite.
  bool (*sums)(const float* points, int64_t pitch, int64_t cols, int64_t width,
               const Outputs& outputs);
};

struct Kernels {
  int64_t (*lanes)();
  /// Rows by pointer, and panels of 16. Meanwhile it prefetches each next panel, and then `next`.
  void (*multiply)(const Product& product, const Outputs& outputs, const char* next);
  void (*depthwise)(const DepthwiseRow& row, const Outputs& outputs);
  void (*multiply_planes)(const Planes& planes);
  /// Runs the fused epilogue on finished sums.
  void (*finish)(const Outputs& outputs, int64_t rows, int64_t cols);
  Transforms tiles[2];  ///< Of 2x2 outputs, and of 4x4.
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::conv::fp
