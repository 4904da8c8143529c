#include "ops/gemm/plan.h"

#include <algorithm>
#include <utility>

#include "core/float_bits.h"
#include "core/integers.h"
#include "core/parallel.h"

namespace lw_internal::gemm {
namespace {

constexpr int64_t kLineFloats = kAlignment / sizeof(float);

// About 10 microseconds of multiply-adds.
constexpr int64_t kMinTaskWork = int64_t{1} << 20;

// With this many rows, copying b again for each block of rows costs under 2%.
constexpr int64_t kMaxScratchRows = 1024;

/// Cuts `size` into about `count` equal blocks, each a multiple of `step`.
int64_t BlockSize(int64_t size, int64_t count, int64_t step) {
  return RoundUp(CeilDiv(size, count), step);
}

/// How many columns of b, one block of k deep, fill half of L2.
int64_t CacheCols(const Device& device, int64_t depth, int64_t tile_cols) {
  constexpr size_t kKiB = 1024;
  // Larger ones are usually shared between cores.
  const size_t l2 = device.cache_bytes[1] == 0
                        ? 512 * kKiB
                        : std::clamp(device.cache_bytes[1], 256 * kKiB, 2048 * kKiB);
  const auto floats = static_cast<int64_t>(l2 / 2 / sizeof(float));
  return std::min<int64_t>(floats / std::max<int64_t>(depth, 1), 1024) / tile_cols * tile_cols;
}

void ChooseBlocks(const Device& device, const Problem& problem, int64_t depth, Plan& plan) {
  const int64_t batches = problem.batches.count();
  int64_t work = 0;
  // A thin product is bound by reading b, which takes as long as several rows would.
  if (__builtin_mul_overflow(batches * problem.n, std::max<int64_t>(problem.k, 1), &work) ||
      __builtin_mul_overflow(work, std::max<int64_t>(problem.m, 8), &work)) {
    work = INT64_MAX;
  }
  plan.tasks = TaskCount(device, work, kMinTaskWork);

  int64_t rows = plan.sum_in_c ? 1 : CeilDiv(problem.m, kMaxScratchRows);
  int64_t cols = CeilDiv(problem.n, CacheCols(device, depth, plan.tile.cols));
  // Cut further, until the tasks get nearly equal shares. Each cut copies b or reads a once more,
  // so cut the longer side, leaning to columns, since reading is the cheaper.
  const auto balanced = [&] {
    const int64_t units = batches * rows * cols;
    return (RoundUp(units, plan.tasks) - units) * 16 <= units;
  };
  while (!balanced()) {
    const bool more_rows = rows < problem.m / plan.tile.rows;
    const bool more_cols = cols < CeilDiv(problem.n, plan.tile.cols);
    if (more_cols && (!more_rows || problem.n / cols * 2 >= problem.m / rows)) {
      ++cols;
    } else if (more_rows) {
      ++rows;
    } else {
      break;
    }
  }
  plan.block_rows = BlockSize(problem.m, rows, plan.tile.rows);
  plan.block_cols = BlockSize(problem.n, cols, plan.tile.cols);
  plan.row_blocks = CeilDiv(problem.m, plan.block_rows);
  plan.col_blocks = CeilDiv(problem.n, plan.block_cols);
  plan.tasks = std::min(plan.tasks, batches * plan.row_blocks * plan.col_blocks);
}

bool ShouldCopyB(const Problem& problem, TileShape tile) {
  if (problem.packed_width != 0) return problem.packed_width != tile.cols;
  if (problem.b.col_stride != 1) return true;
  // A copy pays for itself only if several strips read it, and b is not already in L1.
  constexpr int64_t kL1Floats = 8192;
  return problem.m > tile.rows && problem.k * std::abs(problem.b.row_stride) > kL1Floats;
}

}  // namespace

void Simplify(Problem& problem) {
  if (problem.batches.count() > 1) {
    const Nest<4> batches = problem.batches;
    const auto [a, b, bias, c] = batches.innermost().strides;
    if (problem.m == 1 && b == 0) {
      problem.a.row_stride = a;
      problem.bias.row_stride = bias;
      problem.c.row_stride = c;
    }
    if (b == 0 && a == problem.m * problem.a.row_stride &&
        bias == problem.m * problem.bias.row_stride && c == problem.m * problem.c.row_stride) {
      problem.m *= batches.innermost().extent;
      problem.batches = {};
      for (int i = 0; i + 1 < batches.depth(); ++i) {
        problem.batches.Push(batches.loop(i).extent, batches.loop(i).strides);
      }
    }
  }

  if (problem.packed_width == 0 && problem.c.row_stride == 1 && problem.c.col_stride != 1) {
    std::swap(problem.m, problem.n);
    problem.a = std::exchange(problem.b, problem.a.Transposed()).Transposed();
    problem.bias = problem.bias.Transposed();
    problem.c = problem.c.Transposed();
    const Nest<4> batches = std::exchange(problem.batches, {});
    for (int i = 0; i < batches.depth(); ++i) {
      const auto [a, b, bias, c] = batches.loop(i).strides;
      problem.batches.Push(batches.loop(i).extent, {b, a, bias, c});
    }
  }

  // A row of one element is dense.
  if (problem.k == 1) problem.a.col_stride = 1;
  if (problem.n == 1) problem.b.col_stride = problem.c.col_stride = 1;
}

Plan MakePlan(const Device& device, const Problem& problem, TileShape tile) {
  Plan plan = {};
  plan.tile = tile;
  plan.copy_a = problem.a.col_stride != 1;
  plan.copy_b = ShouldCopyB(problem, tile);
  plan.sum_in_c = IsZero(problem.beta) && problem.c.col_stride == 1;
  plan.has_ending = !plan.sum_in_c || !IsOne(problem.alpha) || problem.has_bias;
  const int64_t depth = std::min(problem.k, kDepth);
  ChooseBlocks(device, problem, depth, plan);

  // Eight tiles use whole cache lines of a column-major a.
  plan.a_rows = plan.copy_a ? std::min(plan.block_rows, 8 * tile.rows) : plan.block_rows;
  // With one block of k, each strip is finished before the next begins.
  plan.sum_rows = plan.sum_in_c ? 0 : problem.k <= kDepth ? tile.rows : plan.block_rows;

  const bool ragged = problem.packed_width == 0 && problem.n % tile.lanes != 0;
  plan.a_floats = plan.copy_a ? RoundUp(plan.a_rows * depth, kLineFloats) : 0;
  plan.b_floats = RoundUp(depth * (plan.copy_b ? plan.block_cols
                                   : ragged    ? tile.cols
                                               : 0),
                          kLineFloats);
  plan.sum_floats = RoundUp(plan.sum_rows * plan.block_cols, kLineFloats);
  return plan;
}

}  // namespace lw_internal::gemm
