// A block holds a tile of rows in shared memory, so memory sees them once. Rows too long for that
// are read again, which L2 often serves.
#include "cuda/entries.h"
#include "ops/norm/rescue.h"
#include "ops/norm/statistics.h"
#include "tile/cuda/rows.h"

namespace lw_internal::norm {
namespace {

using tile::kRowThreads, tile::RowTile;

struct Work {
  Problem problem;
  tile::RowTiling tiling;
  tile::RowTensor of[kRowTensors] = {};
};

struct alignas(16) Shared {
  float origins[kRowThreads], scales[kRowThreads], shifts[kRowThreads];  // Of each row.
  float deviations[kRowThreads], squares[kRowThreads];                   // Of each block.
  bool rescued[kRowThreads];
  Rows::Steps at;  // Of the first row. Every thread writes the same.
};

LW_INLINE bool Rescue(const Problem& p, int64_t index) {
  F64Row row(p, p.rows.At(index));
  if (!row.FindStatistics()) return false;
  row.WriteStatistics();
  row.Apply(0, 1);
  return true;
}

class Tile {
 public:
  LW_INLINE Tile(const Work& w, Shared& shared, int64_t index)
      : w_(w),
        p_(w.problem),
        shared_(shared),
        tile_(w.tiling, index),
        at_(shared.at = p_.rows.At(tile_.first_row())) {}

  LW_INLINE void Normalise() {
    F32 origin = {0}, offset = {0}, square = {0};
    // A row that has settled finds the same numbers again while others move.
    for (int pass = 1;; ++pass) {
      shared_.origins[ThreadIndex()] = origin.value;
      Average(pass == 1, offset.value, square.value);
      const F32 better = BetterOrigin(origin, offset, square);
      const bool moves = tile_.owns_row() && p_.centres && pass < kMaxPasses && !Eq(better, origin);
      if (__syncthreads_or(moves) == 0) break;
      if (moves) origin = better;
    }
    const float scale = InverseDeviation(offset, square, p_.eps).value;
    const bool rescued =
        tile_.owns_row() && !IsTrusted(scale) && Rescue(p_, tile_.first_row() + ThreadIndex());
    if (tile_.owns_row() && !rescued) {
      WriteStatistic(kMean, origin.value + offset.value);
      WriteStatistic(kScale, scale);
    }
    shared_.scales[ThreadIndex()] = scale;
    shared_.shifts[ThreadIndex()] = -(offset.value * scale);
    shared_.rescued[ThreadIndex()] = rescued;
    Apply(__syncthreads_or(rescued) != 0);
  }

 private:
  LW_INLINE bool is_whole() const { return p_.length <= w_.tiling.span; }

  LW_INLINE void WriteStatistic(Role role, float value) const {
    if (p_.dtypes[role] != 0)
      static_cast<float*>(
          p_.data[role])[at_[role] + ThreadIndex() * p_.rows.innermost().strides[role]] = value;
  }

  LW_INLINE void Average(bool is_first, float& offset, float& square) {
    double deviations = 0, squares = 0;
    for (int64_t first = 0; first < p_.length; first += w_.tiling.span) {
      is_first || !is_whole() ? tile_.Fill(w_.of[kX], at_[kX], first) : __syncthreads();
      tile_.ForEachBlock([&](const RowTile::Block& block) {
        const float origin = shared_.origins[block.row];
        float sums[2] = {};
#pragma unroll 4
        for (int i = block.lane; i < block.count; i += kWarp) {
          const float deviation = LoadAs<float>(block.values + i) - origin;
          sums[0] += deviation;
          sums[1] = fmaf(deviation, deviation, sums[1]);
        }
        shared_.deviations[block.index] = WarpSum(sums[0], block.team);
        shared_.squares[block.index] = WarpSum(sums[1], block.team);
      });
      for (int block = 0; tile_.owns_row() && block < tile_.blocks(); ++block) {
        deviations +=
            static_cast<double>(shared_.deviations[block * w_.tiling.rows + ThreadIndex()]);
        squares += static_cast<double>(shared_.squares[block * w_.tiling.rows + ThreadIndex()]);
      }
    }
    if (!tile_.owns_row()) return;
    const auto length = static_cast<double>(p_.length);
    offset = p_.centres ? static_cast<float>(deviations / length) : 0;
    square = static_cast<float>(squares / length);
  }

  LW_INLINE void Apply(bool any_rescued) {
    for (int64_t first = 0; first < p_.length; first += w_.tiling.span) {
      if (!is_whole()) tile_.Fill(w_.of[kX], at_[kX], first);
      tile_.Drain([&](const RowTile::Place& at, Quad<float> quad) {
        const auto parameter = [&](Role role, float absent) {
          return p_.dtypes[role] == 0 ? Quad<float>::Of(absent)
                                      : tile_.Read(w_.of[role], at_[role], at);
        };
        // Negative zero is the bias that changes nothing.
        const Quad<float> weight = parameter(kWeight, 1), bias = parameter(kBias, -0.0f),
                          origin = tile_.OfRows(shared_.origins, at),
                          scale = tile_.OfRows(shared_.scales, at),
                          shift = tile_.OfRows(shared_.shifts, at);
#pragma unroll
        for (int j = 0; j < 4; ++j)
          quad.of[j] = fmaf(fmaf(quad.of[j] - origin.of[j], scale.of[j], shift.of[j]), weight.of[j],
                            bias.of[j]);
        int skipped = 0;
#pragma unroll 1
        for (int j = 0; any_rescued && j < 4; ++j)
          skipped |= shared_.rescued[tile_.RowOf(at, j)] ? 1 << j : 0;
        tile_.Write(w_.of[kY], at_[kY], at, quad, skipped);
      });
    }
  }

  const Work& w_;
  const Problem& p_;
  Shared& shared_;
  RowTile tile_;
  const Rows::Steps& at_;
};

__global__ void __launch_bounds__(kRowThreads, 3) NormaliseRows(LW_PARAMETER Units<Work> units) {
  __shared__ Shared shared;
  Tile(units.work, shared, units.own()).Normalise();
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& p) {
  Work w = {p,
            {call, p.rows, p.layouts[kX], p.dtypes[kX], 16 * kSumBlock,
             p.length <= 4 * kSumBlock ? 4 * kSumBlock : kSumBlock}};
  for (size_t t = 0; t < kRowTensors; ++t)
    w.of[t] = w.tiling.Describe(p.rows, t, p.data[t], p.dtypes[t], p.layouts[t]);
  return LaunchUnits(call, NormaliseRows, w.tiling.tiles, kRowThreads, w, w.tiling.bytes());
}

}  // namespace lw_internal::norm
