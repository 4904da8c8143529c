// Logits pass through a tile in L1, in three steps: read, sum the exponentials, and write. Types,
// masks and ragged ends concern only the first and the last, so one tight loop does the costly one.
#pragma once

#include <cstdint>

#include "core/build.h"
#include "ops/softmax/problem.h"

namespace lw_internal::softmax {

/// Floats in the widest vector.
inline constexpr int64_t kPadding = 16;

/// The most rows in a tile, as its lines or across them.
inline constexpr int64_t kMaxLines = 64;
inline constexpr int64_t kMaxRows = 256;

inline constexpr int64_t kShortLength = 96;

/// Each line is one row, or a piece of one. If `across`, it is instead one element of each row.
struct Tile {
  float* data;
  int64_t lines;
  int64_t width;
  int64_t pitch;  // A multiple of `kPadding`.
  bool across;
  /// Where the logits are. If x holds them as they are, the tile has only each line's ragged end.
  const float* logits;
  int64_t logits_pitch;
};

/// A tile's counterpart in a tensor. Each line is dense.
struct Lines {
  const void* data;
  lw_dtype dtype;
  int64_t pitch;
};

/// Line i is hidden from element `first + i * step` on.
struct Seen {
  int64_t first;
  int64_t step;
};

/// Lines that will be needed next, to be fetched while the exponentials keep the core busy.
struct Ahead {
  uintptr_t address;
  int64_t pitch;  // In bytes, as is an element.
  int64_t element;
};

/// One value for each row of a tile.
struct alignas(kAlignment) PerRow {
  float of[kMaxRows + kPadding];
};

/// How a tile's values become results.
struct Ending {
  PerRow first;   // For softmax, values below this become zero; otherwise it is subtracted.
  PerRow second;  // For softmax, a factor; otherwise it is subtracted next.
  bool logarithm;
};

struct Kernels {
  /// These two pad each line with -inf, and find its maximum, which is at least -FLT_MAX.
  void (*read)(const Tile&, const Lines& x, float scale, Seen, PerRow& max);
  void (*mask)(const Tile&, const Lines& mask, Seen, PerRow& max);
  /// In place of `read`, where the logits stay in x.
  void (*scan)(const Tile&, PerRow& max);
  void (*max_across)(const Tile&, PerRow& max);

  /// Sums `TwiceExp(logit - max)`. `terms`, if not null, gets those in the tile's padded layout.
  /// A logit of +inf makes the sum NaN. A maximum of +inf counts as FLT_MAX.
  void (*sum)(const Tile&, const PerRow& max, float* terms, const Ahead (&)[2], PerRow& sum);

  /// Log-sum-exp is left in `ending.first`.
  void (*end)(const Problem&, int64_t rows, const PerRow& max, const PerRow& sum, Ending& ending);
  void (*write)(const Tile&, const Ending&, const Lines& y);

  /// Writes the probabilities of one line of logits past the caches.
  void (*stream)(const float* logits, int64_t count, float max, const Ending&, const Ahead& next,
                 float* y);

  double (*exp)(double);

  /// Plain f32 softmax of a tile's worth of rows, of 1 to `kShortLength` elements.
  void (*short_rows)(const Problem&, const float* x, float* y, const Tile&, PerRow& max,
                     PerRow& sum, Ending&);
  void (*few)(const float* x, float* y, int64_t count, int64_t length, float scale);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::softmax
