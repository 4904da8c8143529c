// How one GEMM is cut into blocks for caches and threads. Nothing here changes a result.
#pragma once

#include <cstdint>

#include "ops/gemm/problem.h"
#include "tile/partition.h"
#include "tile/weights.h"

namespace lw_internal::gemm {

/// The micro-kernel for a b of this type, where it is packed.
const MicroKernel& ChooseMicroKernel(const Device& device, lw_dtype b);

/// The tasks that the product is worth.
int64_t TasksFor(const Device& device, const Problem& problem);

/// The narrowest block that reads b at full speed.
int64_t LeastCols(const Tuning& tuning, const Problem& problem);

inline constexpr int64_t kMostFinishRows = 4 * epilogue::kMostRows;

struct Plan {
  Plan(const Device& device, const Problem& problem);

  /// What the call needs in all: each task's part, and then what they share.
  int64_t ScratchBytes() const { return scratch.BytesFor(partition) + shared_a + shared_b; }

  Reading b;
  Partition partition;
  int64_t kc;
  int64_t sum_bytes;

  /// If not zero, so few rows of a would read a copy of b that it is read in place instead, this
  /// many whole rows at a time. The chains wait in scratch meanwhile.
  int64_t rows_of_b;
  bool is_thin;        // The kernel is one of `tile/thin.h`.
  bool streams_rows;   // b is row-major, and reading it from afar is most of the work.
  bool prefetches;     // The next block of b is prefetched in software.
  bool batches_first;  // b goes on along k in the next batch, so units follow it there.
  bool gathers_a;      // Its rows are not dense.
  bool converts_a;     // It is not in the micro-kernel's form, or needs padding.
  bool sums_in_c;      // Otherwise c is still to be read, or has another type or layout.
  bool has_epilogue;   // Otherwise the sums are the result.
  bool needs_b_sums;   // Of its columns, for a's zero point.
  bool sums_b;         // They are found by a row of ones, rather than read from the packing.
  int32_t a_shift;     // What converting adds to each byte of a.
  int64_t a_rows;      // How many rows of a are copied at once.
  int64_t a_stride;    // Of the converted rows.
  int64_t
      finish_rows;   // The epilogue waits for up to this many, so that narrow ones pay for a call.
  int64_t sum_rows;  // How many rows of sums are kept in scratch.

  /// Where many blocks would each copy the same part of an operand, a first pass copies all of it
  /// for them. These are the sizes of those copies, or zero.
  int64_t shared_a = 0, shared_b = 0;
  int64_t panel_bytes;  // Of one block of b.

  ScratchLayout scratch;
  int64_t panels, gathered_a, converted_a, sums, chains, b_sums, ones, wide_sums,
      room;  // Offsets in it.
};

}  // namespace lw_internal::gemm
