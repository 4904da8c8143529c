#include "ops/norm/plan.h"

#include <algorithm>
#include <cstdlib>

#include "core/tensor.h"

namespace lw_internal::norm {
namespace {

/// The elements that are staged at once. A tile that is transposed is larger, and fills half of a
/// small L2, so that it visits the tensor's memory in longer runs.
constexpr int64_t kTileElements = 16 * kSumBlock, kTransposedElements = 64 * kSumBlock;
/// The rows of a tile, where they are interleaved: from one cache line of f32 to four.
constexpr int64_t kFewestInterleaved = 16, kMostInterleaved = 64;
/// These bound the scratch: a group's rows, and the blocks' sums kept for one row and for them all.
constexpr int64_t kMostGrouped = 64, kWindow = 1024, kGroupWindow = 8 * kWindow;
/// A row's statistics take as long as this many elements. With more, the work of the most rows
/// that a tensor may have would overflow.
constexpr int64_t kRowWork = 24;
/// In elements. Copying a shorter run's weights costs less than calling the kernel for it.
constexpr int64_t kShortestRun = 128;
/// The longest weight that is converted before the tasks start, which they have to wait for.
constexpr int64_t kMostShared = 32 * kSumBlock;

/// Whether a tensor's rows lie closer to each other than their own elements do, as a transpose's.
bool AreInterleaved(const Problem& problem, Role role) {
  const int64_t between = std::abs(problem.rows.innermost().strides[role]);
  const RowLayout& row = problem.layouts[role];
  for (int i = 0; i < row.depth(); ++i) {
    if (std::abs(row.loop(i).strides[0]) <= between) return false;
  }
  return problem.rows.count() > 1;
}

/// Whether each row of x continues the last one's side-by-side runs, as the groups of a
/// channels-last image do. A tile of such rows is one wide transpose.
bool SharesCacheLines(const Problem& problem) {
  const RowLayout::Loop& runs = LoopOfRuns(problem.layouts[kX]);
  return runs.strides[0] == 1 && problem.rows.innermost().strides[kX] == runs.extent;
}

bool VariesByRow(const Problem& problem, Role role) {
  return problem.rows.innermost().strides[role] != 0;
}

bool IsSharedByRows(const Problem& problem, Role role) {
  for (int i = 0; i < problem.rows.depth(); ++i) {
    if (problem.rows.loop(i).strides[role] != 0) return false;
  }
  return true;
}

/// The shortest stretch of a row that uses whole cache lines. It is long if the row's own runs are
/// interleaved, as the channels of a channels-last image are.
int64_t GrainOf(const RowLayout& row) {
  const RowLayout::Loop &inner = row.innermost(), &outer = LoopOfRuns(row);
  if (std::abs(outer.strides[0]) >= std::abs(inner.strides[0]) || outer.extent < 4)
    return kSumBlock;
  const int64_t elements = Min(outer.extent, kFewestInterleaved) * inner.extent;
  return Min(RoundUp(elements, kSumBlock), kTransposedElements);
}

}  // namespace

Plan::Plan(const Device& device, const Problem& problem) {
  ChooseStaging(problem);
  ChooseTiles(device, problem);
  SizeScratch(problem);
}

void Plan::ChooseStaging(const Problem& problem) {
  if (problem.length == 0) return;
  int64_t constant = 0;  // The weight and the bias keep their values for this many elements.
  for (const Role role : {kWeight, kBias}) {
    if (problem.dtypes[role] == 0) continue;
    const RowLayout::Loop& inner = problem.layouts[role].innermost();
    const int64_t own = inner.strides[0] == 0 ? inner.extent : 1;
    constant = constant == 0 ? own : std::min(constant, own);  // The shorter divides the longer.
  }
  if (problem.length > kSumBlock && constant >= kShortestRun) run = constant;
  by_row = run != 0 || constant == problem.length;
  for (const Role role : {kX, kY}) staged[role] = !IsDense(problem.layouts[role]);
  for (const Role role : {kWeight, kBias}) {
    const lw_dtype dtype = problem.dtypes[role];
    if (dtype == 0 || run != 0) continue;
    const bool dense = IsDense(problem.layouts[role]);
    shared[role] = dtype != LW_F32 && dense && !by_row && problem.length <= kMostShared &&
                   IsSharedByRows(problem, role);
    staged[role] = !shared[role] && (dtype != LW_F32 || (!by_row && !dense));
    if (shared[role]) shared_bytes = RoundUp(problem.length * 4, kAlignment);
  }
  cost = 1 + 2 * (staged[kX] + staged[kY]) + (staged[kWeight] || staged[kBias]) +
         (problem.dtypes[kX] != LW_F32);
}

void Plan::ChooseTiles(const Device& device, const Problem& problem) {
  const int64_t length = problem.length, rows = problem.rows.count();
  const Rows::Loop& inner = problem.rows.innermost();
  const bool gathers = staged[kX] || staged[kY];
  if (length <= kSumBlock) batch = std::min(kBatch, kBatchElements / Max(length, 1));
  streams = !gathers && IsBeyondCache(device, rows * length * ElementBytes(problem.dtypes[kY])) &&
            (batch == 1 || inner.strides[kY] == length);
  tile = batch;
  piece = pitch = std::min(length, gathers ? kTransposedElements : kTileElements);
  int64_t granule = 1;
  if (gathers && (AreInterleaved(problem, kX) || AreInterleaved(problem, kY))) {
    int64_t most = rows / MostTasks(device, rows * length * cost);
    // A tile that holds whole rows is gathered once for all the passes.
    if (length * kFewestInterleaved <= kTransposedElements)
      most = std::min(most, kTransposedElements / length);
    granule = std::clamp(most & -kFewestInterleaved, kFewestInterleaved, kMostInterleaved);
    tile = std::min(granule, inner.extent);
    piece = std::min(length, kTransposedElements / tile & -kSumBlock);
    pitch = RoundUp(piece, 16) | 16;  // Odd in cache lines, so the rows use all the cache's sets.
  } else if (gathers && length > kSumBlock && SharesCacheLines(problem)) {
    const int64_t most = Min(rows / MostTasks(device, rows * length * cost), kFewestInterleaved);
    granule = tile = Max(std::min({kTransposedElements / length, most, inner.extent}), 1);
  } else if (length <= kSumBlock && !gathers && !streams &&
             !(staged[kWeight] && VariesByRow(problem, kWeight)) &&
             !(staged[kBias] && VariesByRow(problem, kBias))) {
    tile = inner.extent;  // No buffer grows with it.
  }
  ChooseTasks(device, problem, granule);
}

/// A task takes a multiple of `granule` rows.
void Plan::ChooseTasks(const Device& device, const Problem& problem, int64_t granule) {
  const int64_t rows = problem.rows.count(), row_work = problem.length * cost + kRowWork;
  split = SplitItems(device, rows, row_work, granule);
  group = tile;
  const int64_t wanted = MostTasks(device, rows * row_work);
  if (wanted == 1 || problem.length <= kSumBlock) return;
  // Enough rows to keep all the tasks busy, and few enough to stay in their caches between passes.
  const int64_t together =
      std::min({RoundUp(CeilDiv(wanted * kTransposedElements, problem.length), tile),
                kMostGrouped / tile * tile, problem.rows.innermost().extent});
  if (tile == 1) grain = Max(GrainOf(problem.layouts[kX]), GrainOf(problem.layouts[kY]));
  const int64_t items = CeilDiv(together, tile) * CeilDiv(problem.length, grain);
  const int64_t within = std::min(MostTasks(device, together * row_work), items);
  // Sharing costs a wait after each pass, so it has to save a fifth.
  const int64_t tiles = CeilDiv(rows, tile);
  if (5 * tiles >= 4 * CeilDiv(tiles, split.tasks) * within) return;
  split = {rows};
  group = together;
  sharers = within;
}

void Plan::SizeScratch(const Problem& problem) {
  const auto floats = [](int64_t count) { return RoundUp(count * 4, kAlignment); };
  if (problem.length > kSumBlock) {
    window = std::min({CeilDiv(problem.length, kSumBlock), kWindow, kGroupWindow / group});
    rows_bytes = RoundUp(group * int64_t{sizeof(LongRow)}, kAlignment);
    blocks_bytes = RoundUp(group * window * int64_t{sizeof(BlockSums)}, kAlignment);
  }
  for (const Role role : {kWeight, kBias}) {
    if (!staged[role]) continue;
    const int64_t rows = VariesByRow(problem, role) ? tile : 1;
    parameter_bytes = Max(parameter_bytes, floats(by_row ? rows : rows * piece));
  }
  // A 16-bit weight or bias is gathered into x's buffer, and converted from there into its own.
  buffer_bytes =
      Max(parameter_bytes, staged[kX] || staged[kY] || streams ? floats(tile * pitch) : 0);
}

}  // namespace lw_internal::norm
