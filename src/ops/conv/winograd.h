// Filters three taps wide by Winograd's minimal filtering (Lavin and Gray, 2016), exactly, in
// integers.
//
// A *tile* of 2 or 4 neighbouring outputs reads 2 more pixels, and takes one product for each of
// those *points* rather than three for each output. That saves a third or a half. The inputs and
// the weights are transformed by sums with small whole coefficients, and every fraction is left to
// one exact division of each output. Transformed values are larger, so a tile is used only if they
// still fit the arithmetic: low-bit codes in bytes, and 8-bit ones in 16 bits.
//
// Square tiles would save up to three quarters. But each block transforms the filter again, and to
// repay that for them it would need 400 KiB, and be no faster.
#pragma once

#include <cstdint>

namespace lw_internal::conv {

inline constexpr int kMostPoints = 6;

/// Values that lie in one plane for each tap, or for each point. The stride is in bytes.
struct Planes {
  char* data;
  int64_t stride;
};

/// One row of a patch. Each pixel takes `bytes` in it, and each tile in a plane.
struct TileInputs {
  const char* pixels;
  int64_t bytes, tiles;
  Planes to;  // Up to a vector beyond the last tile is overwritten.
  /// For bytes, by point: what brings its values within the range of the arithmetic.
  const uint8_t* offsets;
};

/// The sums of some lines of tiles, for a panel of up to four vectors of outputs.
struct TileSums {
  Planes sums;
  const char* excess;  // In the first plane: the sums of a tile whose inputs are all zero.
  const int32_t* starts;
  int64_t vectors, lines, pixels;  // The last tile of a line may overhang its pixels.
  char* to;
  const int64_t* offsets;  // Of each pixel, line by line.
};

struct WinogradKernels {
  void (*transform_inputs)(const TileInputs&);
  /// `bytes` are whole vectors, in each plane.
  void (*transform_weights)(Planes taps, int64_t bytes, Planes to);
  void (*transform_sums)(const TileSums&);
};

/// How one convolution uses tiles.
struct Winograd {
  int64_t outputs = 0;  // Of a tile; or zero, if there are none.
  const WinogradKernels* kernels = nullptr;
  int64_t most_tiles = 0;  // In a block.
  uint8_t offsets[kMostPoints] = {};
  int32_t periods[kMostPoints] = {};

  int64_t points() const { return outputs + 2; }
  explicit operator bool() const { return outputs != 0; }
};

}  // namespace lw_internal::conv
