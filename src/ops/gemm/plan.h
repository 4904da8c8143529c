// How one GEMM is cut into blocks for caches and threads. Nothing here changes a result.
#pragma once

#include <cstdint>

#include "ops/gemm/kernel.h"
#include "ops/gemm/problem.h"

namespace lw_internal::gemm {

/// A unit of work is one block of one batch's c, over all of k.
struct Plan {
  TileShape tile;
  int64_t block_rows, block_cols;
  int64_t row_blocks, col_blocks;
  int64_t tasks;

  bool copy_a;       // Its rows are not dense.
  bool copy_b;       // Otherwise the kernel reads b where it lies, but for a ragged last tile.
  bool sum_in_c;     // Otherwise c is still to be read, or its rows are not dense.
  bool has_ending;   // Otherwise the sums are the result.
  int64_t a_rows;    // How many rows of a are copied at once.
  int64_t sum_rows;  // How many rows of sums are kept in scratch.

  /// Each task's scratch, in floats; each part is a whole number of cache lines.
  int64_t a_floats, b_floats, sum_floats;
  int64_t task_floats() const { return a_floats + b_floats + sum_floats; }
};

/// Restates the problem in the form that runs fastest: batches that share b become more rows, and
/// a column-major c becomes the transposed product.
void Simplify(Problem& problem);

Plan MakePlan(const Device& device, const Problem& problem, TileShape tile);

}  // namespace lw_internal::gemm
