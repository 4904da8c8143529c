// Logits pass through a tile in L1, in three steps: read, sum the exponentials, and write. Types,
// masks and ragged ends concern only the first and the last, so one tight loop does the costly one.
//
// logit   An element of x, once it is scaled and masked.
// term    A logit's exponential, `TwiceExp(logit - max)`. A probability is its share of the sum.
// line    A row of the tile, which is not always a row of x; see `Tile`.
// ragged  Not filling a whole vector.
#pragma once

#include <cstdint>

#include "core/box.h"
#include "core/build.h"
#include "ops/softmax/problem.h"

namespace lw_internal::softmax {

/// A tile's lines are padded to a multiple of this: the floats in the widest vector.
inline constexpr int64_t kPadding = 16;

/// The most rows of x in a tile: `kMaxLines` if each is a line, `kMaxRows` if the tile is `across`.
inline constexpr int64_t kMaxLines = 64;
inline constexpr int64_t kMaxRows = 256;

/// Rows up to this long may go to `short_rows`.
inline constexpr int64_t kShortLength = 96;

/// Up to this many elements in all, planning tiles would take longer than the arithmetic.
inline constexpr int64_t kTinyElements = 256;

/// Each line is one row, or a piece of one. If `across`, the tile is transposed: a line holds one
/// element of each row, so that softmax along a strided axis still reads whole vectors.
struct Tile {
  float* data;
  int64_t lines;
  int64_t width;
  int64_t pitch;  // From one line to the next; a multiple of `kPadding`.
  bool across;
  /// Usually `data`. If x needs no scaling, mask or conversion this points into x, and only each
  /// line's ragged end is copied to `data`.
  const float* logits;
  int64_t logits_pitch;
};

/// A tile's counterpart in a tensor. Each line is dense.
struct Lines {
  const void* data;
  lw_dtype dtype;
  int64_t pitch;
};

/// A causal mask: only the first `first + i * step` elements of line i count.
struct Visible {
  int64_t first;
  int64_t step;
};

/// Lines that will be needed next, to be fetched while the exponentials keep the core busy.
struct PrefetchLines {
  uintptr_t address;
  int64_t pitch;  // In bytes, as is an element.
  int64_t element;
};

/// One value for each row of a tile.
struct alignas(kAlignment) PerRow {
  float of[kMaxRows + kPadding];
};

/// The values for each row that turn its terms into probabilities, or its logits into logarithms.
struct Epilogue {
  PerRow first;   // Softmax: terms below this become zero. Log-softmax: the maximum.
  PerRow second;  // Softmax: 1 / sum. Log-softmax: the sum's logarithm.
  bool logarithm;
};

struct Kernels {
  /// These two pad each line with -inf, and find its maximum, which is at least -FLT_MAX.
  void (*read)(const Tile&, const Lines& x, float scale, Visible, PerRow& max);
  void (*mask)(const Tile&, const Lines& mask, Visible, PerRow& max);
  /// In place of `read`, where the logits stay in x.
  void (*scan)(const Tile&, PerRow& max);
  void (*max_across)(const Tile&, PerRow& max);

  /// Sums `TwiceExp(logit - max)`. `terms`, if not null, gets those in the tile's padded layout.
  /// A logit of +inf makes the sum NaN. A maximum of +inf counts as FLT_MAX.
  void (*sum)(const Tile&, const PerRow& max, float* terms, const PrefetchLines (&)[2],
              PerRow& sum);

  /// Log-sum-exp is left in `epilogue.first`.
  void (*prepare_epilogue)(const Problem&, int64_t rows, const PerRow& max, const PerRow& sum,
                           Epilogue& epilogue);
  void (*write)(const Tile&, const Epilogue&, const Lines& y);

  /// Writes the probabilities of one line of logits past the caches.
  void (*stream)(const float* logits, int64_t count, float max, const Epilogue&,
                 const PrefetchLines& next, float* y);
  /// After a thread's last `stream`.
  void (*fence)();

  double (*exp)(double);

  /// Plain f32 softmax of a tile's worth of rows, of 1 to `kShortLength` elements.
  void (*short_rows)(const Problem&, const float* x, float* y, const Tile&, PerRow& max,
                     PerRow& sum, Epilogue&);
  /// The same for a whole call of up to `kTinyElements`, with no tile.
  void (*tiny)(const float* x, float* y, int64_t count, int64_t length, float scale);
  /// Likewise log-softmax; or, if it `reduces`, log-sum-exp.
  void (*tiny_logarithm)(const float* x, float* y, int64_t count, int64_t length, float scale,
                         bool reduces);

  Transposer transpose;
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::softmax
