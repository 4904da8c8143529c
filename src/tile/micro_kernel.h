// How an op calls the micro-kernel, which multiplies rows of a by columns of b. The terms:
//
//     tile    the mr x nr outputs whose accumulators are in registers
//     step    one turn of the inner loop: a word from each column of b, and so one or more k
//     panel   some columns of b, stored step by step
//     block   the mc x nc outputs, or the kc of k, that are worked on while they are in cache
//     period  the steps after which narrow accumulators are folded into wider totals
#pragma once

#include <cstdint>

#include "tile/matrix.h"

namespace lw_internal::tile {

struct TileShape {
  int64_t mr, nr;
  int64_t lanes;    // The columns in one vector.
  int64_t wide_nr;  // A single row takes a tile of this width, where the columns fill one.
  int64_t tall_mr;  // A single vector takes a tile of up to this height.
};

/// Runs of memory that will be needed next. The micro-kernel asks for `rate` more cache lines of
/// them after each `kPrefetchSteps`, so that they arrive while it computes.
struct Prefetcher {
  uintptr_t run = 0;
  int64_t offset = 0;
  int64_t run_bytes = 0;
  int64_t pitch = 0;
  int64_t runs = 0;
  int64_t rate = 0;
};
inline constexpr int64_t kPrefetchSteps = 16;

/// Columns of b, in panels of nr. Strides are in bytes.
struct Panels {
  const char* data;
  int64_t cols;
  int64_t step_stride;
  int64_t panel_stride;
  bool is_padded = true;  // To a whole vector. Only floats may do without.

  Panels From(int64_t panel, int64_t step, int64_t count) const {
    return {data + panel * panel_stride + step * step_stride, count, step_stride, panel_stride,
            is_padded};
  }
};

/// One call. Its rows come by stride or by pointer, whichever the micro-kernel was built for.
struct Product {
  int64_t rows, steps;
  Panels b;
  const char* start;  // What accumulators start from, padded to whole vectors; or null for zero.
  int64_t start_stride;
  char* sums;

  // By stride: at most one tile's rows.
  const char* a;
  int64_t a_stride, sums_stride;
  bool accumulate = false;  // Adds to `sums` rather than replacing them.
  Prefetcher* prefetcher = nullptr;
  bool is_far = false;  // For thin kernels: b comes from memory, and nobody has asked for it yet.

  // By pointer: any number of rows. One more than `rows` may be computed, and whole vectors are
  // written.
  const char* const* a_rows = nullptr;
  const int64_t* step_offsets;            // From a row to each step's part of it.
  const int64_t* sums_offsets = nullptr;  // From `sums` to each row's.

  // For the arithmetics that have them.
  int64_t period;
  const void* context;  // A look-up table, or the layout of quantised weights.
  char* chains;         // Room for a row of them, padded to whole vectors.
  char* room;           // For `tile/outer.h`.
};

/// How a micro-kernel wants the rows of a. Bytes change sign by adding or subtracting 128.
enum class Form {
  kF32,
  kF64,
  kHalves,  // f16 or bf16, as b is.
  kUnsigned,
  kSigned,
  kShorts,       // Bytes become 16-bit integers,
  kSplitShorts,  // and here each four come in the order 0, 2, 1, 3.
  kOwn,          // The arithmetic's header describes it.
};

/// The micro-kernel, built for one arithmetic and one ISA. Null functions are absent.
struct MicroKernel {
  TileShape (*shape)();
  void (*multiply)(const Product&);
  Form form;
  int64_t a_bytes;     // For each step.
  int64_t interleave;  // The k in one step.
  int64_t kc;

  /// If present, `multiply` takes only panels that this has made: twice the size, and a step more.
  void (*widen)(const Panels& from, int64_t steps, char* to) = nullptr;
};

/// How many of the rows that are `left` the next call takes. The last two calls share theirs
/// evenly, since a very short tile is bound by latency.
inline int64_t NextRows(const TileShape& tile, int64_t left) {
  return left >= 2 * tile.mr ? tile.mr : left > tile.mr ? (left + 1) / 2 : left;
}

}  // namespace lw_internal::tile
