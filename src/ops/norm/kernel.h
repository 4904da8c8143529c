#pragma once

#include <cstdint>

#include "core/box.h"
#include "core/build.h"
#include "ops/norm/problem.h"

namespace lw_internal::norm {

/// One value for each row; `statistics.h` defines them. The kernels fill them in.
/// A normalised element is (x - origin) scale + shift.
template <int64_t kRows>
struct StatisticsOf {
  float origin[kRows];
  float offset[kRows];
  float scale[kRows];
  float shift[kRows];
  int passes = 0;      // Made so far.
  bool moved = false;  // Some origin is not zero.
};
using Statistics = StatisticsOf<kBatch>;

inline constexpr int64_t kWidestStrip = 256;
using StripStatistics = StatisticsOf<kWidestStrip>;

/// Up to one block of rows that lie side by side; see `across.h`. A line is dense, and holds one
/// element of each row.
struct Strip {
  const void* x;
  void* y;
  int64_t x_pitch, y_pitch;  // From one line to the next, in elements.
  int64_t rows, lines;
  lw_dtype dtype;       // Of x and y.
  bool by_row = false;  // These two have a value for each row, rather than for each line.
  const float *weight = nullptr, *bias = nullptr;
};

/// What a pass over a batch found.
enum class Outcome {
  kReady,      // The statistics can be applied.
  kRepeat,     // An origin was too far from its mean and has moved, so another pass is needed.
  kUntrusted,  // A row's squares may have overflowed or underflowed; see `rescue.h`.
};

/// The sums of x - origin and of its square, over one of the blocks in `core/sum_order.h`.
struct BlockSums {
  float deviations;
  float squares;
};

struct Kernels {
  /// Finds the statistics of rows of at most one block. If they are all trusted, it writes y and
  /// returns true.
  bool (*normalise)(const Batch&, Statistics&);

  /// One pass over a longer row, in two steps. `sum` finds the blocks' sums for a piece of it. The
  /// caller adds those up, and gives their averages to `conclude`.
  void (*sum)(const Problem&, const void* x, int64_t count, float origin, BlockSums* blocks);
  Outcome (*conclude)(const Problem&, float offset, float square, Statistics&);

  /// Writes y.
  void (*apply)(const Batch&, const Statistics&);

  /// The same three steps for a strip. `sums` has the rows' deviations and then their squares, each
  /// padded to a multiple of `kBatch`, and `lanes` has that much room for each logical lane.
  void (*sum_across)(const Strip&, const StripStatistics&, float* lanes, float* sums);
  Outcome (*conclude_across)(const Problem&, int64_t rows, const float* sums, float divisor,
                             StripStatistics&);
  /// For rows [begin, end).
  void (*apply_across)(const Strip&, int64_t begin, int64_t end, const StripStatistics&);

  /// Converts a weight or a bias.
  void (*to_floats)(const void* from, lw_dtype, float* to, int64_t count);

  /// Copies with stores that bypass the caches, and prefetches as many bytes from `ahead`. Call
  /// `fence` after the last copy.
  void (*stream)(const void* from, void* to, int64_t bytes, uintptr_t ahead);
  void (*fence)();

  Transposer transpose;
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::norm
