// A block holds one piece of a tile of rows in shared memory, so memory sees a row of one piece
// once. Longer rows take the two sweeps of `long_rows.cc`, with a launch between to merge the
// pieces' sums.
#include <cfloat>

#include "core/scratch.h"
#include "cuda/entries.h"
#include "math/exp.h"
#include "math/log.h"
#include "ops/softmax/problem.h"
#include "ops/softmax/terms.h"
#include "tile/cuda/rows.h"

namespace lw_internal::softmax {
namespace {

using tile::kRowThreads, tile::RowTile;

struct Partial {
  float max, sum;
};

/// The sum is in units of e^max.
struct Total {
  float max;
  double sum;
};

enum class Sweep { kOnly, kFirst, kSecond };

struct Work {
  Problem problem;
  tile::RowTiling tiling;
  tile::RowTensor of[3] = {};
  Sweep sweep = Sweep::kOnly;
  int64_t pieces = Max(CeilDiv(problem.length, kPiece), 1);
  Total* totals = nullptr;
  Partial* partials = nullptr;
};

struct alignas(16) Shared {
  float maxima[kRowThreads], sums[kRowThreads];  // Of each block.
  /// For each row: its smallest term and its sum's reciprocal; or its maximum and its sum's
  /// logarithm.
  float numbers[2][kRowThreads];
};

/// e^(a - b), where +inf counts as the largest float.
LW_INLINE double Ratio(float a, float b) {
  return math::Exp(One<double>{static_cast<double>(fminf(a, FLT_MAX)) -
                               static_cast<double>(fminf(b, FLT_MAX))})
      .value;
}

LW_INLINE void WriteLogSumExp(const Problem& p, int64_t row, float max, float sum) {
  StoreFloat(max + math::Log(F32{sum * 0.5f}).value, p.data[kY], p.dtypes[kY], p.rows.At(row)[kY]);
}

class Piece {
 public:
  LW_INLINE Piece(const Work& w, Shared& shared, int64_t tile, int64_t index)
      : w_(w),
        p_(w.problem),
        shared_(shared),
        tile_(w.tiling, tile),
        index_(index),
        at_(p_.rows.At(tile_.first_row())) {}

  LW_INLINE void Run() {
    ReadLogits();
    tile_.ForEachBlock([&](const RowTile::Block& block) {
      float max = -FLT_MAX;
#pragma unroll 4
      for (int i = block.lane; i < block.count; i += kWarp)
        max = fmaxf(max, LoadAs<float>(block.values + i));
      shared_.maxima[block.index] = WarpMax(max, block.team);
    });
    if (w_.sweep != Sweep::kSecond || p_.result == Result::kSoftmax) SumTerms();
    if (tile_.owns_row()) FinishRow(ThreadIndex());
    if (w_.sweep == Sweep::kFirst || p_.result == Result::kLogSumExp) return;
    __syncthreads();
    tile_.Drain([&](const RowTile::Place& at, Quad<float> quad) {
      const Quad<float> first = tile_.OfRows(shared_.numbers[0], at),
                        second = tile_.OfRows(shared_.numbers[1], at);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        quad.of[j] = p_.result == Result::kSoftmax
                         ? Probability(F32{quad.of[j]}, F32{first.of[j]}, F32{second.of[j]}).value
                         : quad.of[j] - first.of[j] - second.of[j];
      }
      tile_.Write(w_.of[kY], at_[kY], at, quad);
    });
  }

 private:
  LW_INLINE void ReadLogits() {
    tile_.Fill(
        w_.of[kX], at_[kX], index_ * kPiece, [&](const RowTile::Place& at, Quad<float>& quad) {
          for (float& value : quad.of) value *= p_.scale;
          if (p_.dtypes[kMask] == LW_BOOL) {
            const auto* shown = static_cast<const uint8_t*>(p_.data[kMask]) +
                                tile_.IndexOf(w_.of[kMask], at_[kMask], at, 0);
            const int64_t step = w_.tiling.across ? w_.of[kMask].row_stride : p_.steps[kMask];
#pragma unroll
            for (int j = 0; j < 4; ++j) {
              if (j < at.count && shown[j * step] == 0) quad.of[j] = -INFINITY;
            }
          } else if (p_.dtypes[kMask] != 0) {
            const Quad<float> added = tile_.Read(w_.of[kMask], at_[kMask], at);
            for (int j = 0; j < 4; ++j) quad.of[j] += added.of[j];
          }
          if (!p_.causal) return;
#pragma unroll
          for (int j = 0; j < 4; ++j) {
            const int64_t query =
                at_[kQuery] + tile_.RowOf(at, j) * p_.rows.innermost().strides[kQuery];
            if (tile_.ColOf(at, j) >= p_.first_visible + query) quad.of[j] = -INFINITY;
          }
        });
  }

  LW_INLINE float MaximumOf(int row) const {
    float max = -FLT_MAX;
#pragma unroll 1
    for (int block = 0; block < tile_.blocks(); ++block)
      max = fmaxf(max, shared_.maxima[block * w_.tiling.rows + row]);
    return max;
  }

  /// For a softmax, the terms take the logits' place.
  LW_INLINE void SumTerms() const {
    // A row with +inf has a log-sum-exp, so its sum must be left finite.
    const float ceiling = p_.result == Result::kLogSumExp ? FLT_MAX : INFINITY;
    tile_.ForEachBlock([&](const RowTile::Block& block) {
      const float max = fminf(MaximumOf(block.row), FLT_MAX);
      float sum = 0;
#pragma unroll 4
      for (int i = block.lane; i < block.count; i += kWarp) {
        const float term =
            math::TwiceExp(Sub(AtMost(F32{LoadAs<float>(block.values + i)}, ceiling), max)).value;
        sum += term;
        if (p_.result == Result::kSoftmax) StoreAt(block.values + i, term);
      }
      shared_.sums[block.index] = WarpSum(sum, block.team);
    });
  }

  LW_INLINE void FinishRow(int own) const {
    const int64_t row = tile_.first_row() + own;
    float max = MaximumOf(own), sum = 0;
    if (w_.sweep == Sweep::kSecond) {
      const Total total = w_.totals[row];
      sum = static_cast<float>(p_.result == Result::kSoftmax ? total.sum * Ratio(total.max, max)
                                                             : total.sum);
      max = total.max;
    } else {
      for (int block = 0; block < tile_.blocks(); ++block)
        sum += shared_.sums[block * w_.tiling.rows + own];
    }
    if (w_.sweep == Sweep::kFirst) {
      w_.partials[row * w_.pieces + index_] = {max, sum};
    } else if (p_.result == Result::kLogSumExp) {
      WriteLogSumExp(p_, row, max, sum);
    } else {
      if (p_.zero_masked_rows && sum == 0) sum = 2;
      const bool divides = p_.result == Result::kSoftmax;
      shared_.numbers[0][own] = divides ? SmallestTerm(F32{sum}).value : max;
      shared_.numbers[1][own] = divides ? 1 / sum : math::Log(F32{sum * 0.5f}).value;
    }
  }

  const Work& w_;
  const Problem& p_;
  Shared& shared_;
  RowTile tile_;
  int64_t index_;
  Rows::Steps at_;
};

__global__ void __launch_bounds__(kRowThreads, 3) Pieces(LW_PARAMETER Units<Work> units) {
  __shared__ Shared shared;
  const Work& w = units.work;
  // The second sweep starts with what the first has left in L2.
  const int64_t unit =
      w.sweep == Sweep::kSecond ? w.tiling.tiles * w.pieces - 1 - units.own() : units.own();
  Piece(w, shared, unit / w.pieces, unit % w.pieces).Run();
}

/// A warp takes each row. The exponentials are found side by side, and only the sum is serial.
__global__ void Merge(LW_PARAMETER Work w) {
  for (int64_t row = GridThread() / kWarp; row < w.problem.rows.count();
       row += GridThreads() / kWarp) {
    Total total = {-FLT_MAX, 0};
    for (int64_t first = 0; first < w.pieces; first += kWarp) {
      const int count = static_cast<int>(Min(kWarp, w.pieces - first));
      const Partial piece = w.partials[row * w.pieces + first + Min(LaneIndex(), count - 1)];
      const float after =
          fmaxf(total.max, ScanLanes(piece.max, [](float a, float b) { return fmaxf(a, b); }));
      const float left = FromLane(after, (LaneIndex() - 1) & (kWarp - 1)),
                  before = LaneIndex() == 0 ? total.max : left;
      const double ratio = Ratio(fminf(before, piece.max), after),
                   sum = static_cast<double>(piece.sum);
      const bool rises = piece.max > before;
      const double factor = rises ? ratio : 1, addend = rises ? sum : sum * ratio;
      for (int lane = 0; lane < count; ++lane) {
        total.sum *= FromLane(factor, lane);
        total.sum += FromLane(addend, lane);
      }
      total.max = FromLane(after, count - 1);
    }
    if (LaneIndex() != 0) continue;
    w.totals[row] = total;
    if (w.problem.result == Result::kLogSumExp)
      WriteLogSumExp(w.problem, row, total.max, static_cast<float>(total.sum));
  }
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& problem) {
  const int64_t rows = problem.rows.count();
  const auto layout = [&](size_t role) {
    return tile::FlatRow(problem.length, problem.steps[role]);
  };
  Work work = {problem, {call, problem.rows, layout(kX), problem.dtypes[kX], kPiece, kPiece}};
  for (const Role role : {kX, kY, kMask})
    work.of[role] = work.tiling.Describe(problem.rows, role, problem.data[role],
                                         problem.dtypes[role], layout(role));
  const auto sweep = [&](Sweep which) {
    work.sweep = which;
    return LaunchUnits(call, Pieces, work.tiling.tiles * work.pieces, kRowThreads, work,
                       work.tiling.bytes());
  };
  if (work.pieces == 1) return sweep(Sweep::kOnly);

  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(rows) *
                         (sizeof(Total) + static_cast<size_t>(work.pieces) * sizeof(Partial))));
  if (call.device().dry_run) return LW_OK;
  work.totals = static_cast<Total*>(scratch.data());
  work.partials = reinterpret_cast<Partial*>(work.totals + rows);
  LW_TRY(sweep(Sweep::kFirst));
  LW_TRY(Launch(call, Merge, rows, kWarp, work));
  return problem.result == Result::kLogSumExp ? LW_OK : sweep(Sweep::kSecond);
}

}  // namespace lw_internal::softmax
