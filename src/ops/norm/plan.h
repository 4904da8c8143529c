// How the rows are cut up. From the smallest part to the largest:
//
// batch   The rows of one call to a kernel.
// tile    The rows that are staged together; see `stager.h`. A long row's are a piece at a time.
// group   Long rows that go through each pass together. It is one tile, unless tasks share it.
#pragma once

#include <cstdint>

#include "core/parallel.h"
#include "ops/norm/kernel.h"

namespace lw_internal::norm {

/// What the passes over a long row have found so far.
struct LongRow {
  Statistics statistics;
  Outcome outcome = Outcome::kRepeat;
  double deviations = 0, squares = 0;
};

struct Plan {
  Plan(const Device& device, const Problem& problem);

  /// Three buffers: one that x and y share, one for the weight and one for the bias.
  int64_t staging_bytes() const { return buffer_bytes + 2 * parameter_bytes; }
  int64_t task_bytes() const { return rows_bytes + blocks_bytes + sharers * staging_bytes(); }

  bool staged[kRowTensors] = {};
  bool by_row = false;  // As in `Batch`.
  bool streams =
      false;  // y is too large to cache, so it is staged and then stored past the caches.

  /// A 16-bit weight or bias that all rows share is converted once, for all tasks.
  bool shared[kRowTensors] = {};
  /// If not zero, long rows have one weight and one bias for each run of this many elements, as in
  /// group norm. Those are read one by one.
  int64_t run = 0;

  int64_t batch = 1, tile = 1, group = 1;  // In rows.
  int64_t piece = 0;                       // The most elements of a row that are staged at once.
  int64_t pitch = 0;                       // From one staged row to the next, in elements.
  int64_t window = 0;  // Blocks' sums are added up this many at a time, which changes no bit.

  int64_t cost = 1;           // An element's work, as `SplitItems` counts it.
  Split split = {0};          // Of the rows.
  int64_t sharers = 1;        // If the rows are few and long, this many tasks work on each group.
  int64_t grain = kSumBlock;  // They take its rows in stretches of this many elements.

  // The parts of a task's scratch: a group's `LongRow`s, their blocks' sums, and the buffers.
  int64_t rows_bytes = 0, blocks_bytes = 0, buffer_bytes = 0, parameter_bytes = 0;
  int64_t shared_bytes = 0;  // For each of the `shared`, before the tasks' scratch.

 private:
  void ChooseStaging(const Problem& problem);
  void ChooseTiles(const Device& device, const Problem& problem);
  void ChooseTasks(const Device& device, const Problem& problem, int64_t granule);
  void SizeScratch(const Problem& problem);
};

}  // namespace lw_internal::norm
