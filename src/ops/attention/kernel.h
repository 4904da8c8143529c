// The steps between attention's two products, which are the matrix engine's. All work on one
// tile of rows and one block of keys, while its scores are in L1.
#pragma once

#include "core/build.h"
#include "ops/attention/problem.h"
#include "tile/outer.h"

namespace lw_internal::attention {

/// Floats in the widest vector.
inline constexpr int64_t kPadding = 16;
inline constexpr int64_t kTileRows = tile::outer::kMostRows;  // The most.
/// Not a multiple of a page, so that rows fall in different sets of the cache.
inline constexpr int64_t kScorePitch = kKeyBlock + kPadding;

struct Scores {
  int64_t rows, first_key, keys;
  float* scores;                 // They become the terms.
  Range seen[kTileRows];         // Counted from the first score.
  tile::Matrix mask;             // Its strides and type.
  const char* masks[kTileRows];  // Null for a row that it leaves as it is.
  bool propagates_nan;
  float soft_cap;
  float* max;        // So far.
  bool* overflowed;  // Set for each row, if any has a product of -inf.
  alignas(kAlignment) float new_max[kTileRows], ratios[kTileRows], sums[kTileRows];
};

/// Rows are `pitch` apart, and padded to that.
struct Outputs {
  float *so_far, *sum, *chains;
  int64_t width, pitch;
};

struct Kernels {
  /// Copies the rows of `keys` to the dense ones of `to`. Q8_0 becomes f32.
  void (*gather)(const Cache&, Range keys, int64_t width, const tile::Matrix& to);
  void (*read_query)(const tile::Matrix& row, int64_t width, float scale, float* to);
  /// Applies any cap, the mask and the ranges, and sets `new_max`.
  void (*find_maxima)(Scores&);
  /// Makes the terms, and moves `max` on. Returns false if the block changes nothing.
  bool (*weigh)(Scores&);
  void (*accumulate)(const Scores&, const Cache& values, const Outputs&);
  /// Returns whether all that it wrote is finite.
  bool (*write)(float* so_far, float sum, int64_t width, const tile::Matrix& row);
  /// See `rescue.h`.
  void (*rescue)(const Problem&, int64_t sequence, int64_t key_head, int64_t row);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::attention
