// Blocks of i8 activations by quantised weights. Tensor cores find each block's exact sum, which is
// then scaled into a float. That scaling, of four operations or more, is what limits the speed.
#pragma once

#include <utility>

#include "tile/cuda/arithmetic/fragments.h"
#include "tile/cuda/weights.h"

namespace lw_internal::tile::inline LW_ISA {

/// The product also has `weights`. A warp has 32 columns, so that its scales fit in registers.
struct Quantized {
  using Partial = float;
  using Total = float;
  using Large = TileShape<1, 4, 64, 32>;
  using Thin = ThinTile;
  static constexpr int kBlocks = 2, kBlockSteps = kBlockLength / 4;
  static constexpr int kSteps = kBlocks * kBlockSteps, kStages = 2;
  static constexpr int64_t kChainSteps = kChainLength / 4, kMostSteps = kMaxSpan;

  template <class Shape>
  struct Stage {
    ByteRows<Shape, kSteps> a;
    Panel<float, Shape::kRows, 4 * kBlocks, Along::kSteps> a_scales;
    ByteCols<Shape, kSteps> b;
    float b_scales[kBlocks][5][Shape::kCols];
  };

  template <class Shape>
  class Sums {
   public:
    struct Shared {
      Stage<Shape> stages[kStages];
      PairedResults<float, Shape> totals;
    };
    static constexpr int kBlocksEach = Shape::kRows == Thin::kRows ? 3 : 2;

    LW_INLINE void EndChain(Shared& shared, bool is_first) {
      Unrolled<kDown, 8>([&](int i, int each) {
        const int j = each / 2, pair = each % 2;
        float* const at =
            shared.totals.At(16 * i + RowOfPair(pair), Shape::WarpCol() + 8 * j + ColOfPairs());
        Pair totals = is_first ? Pair() : LoadAs<Pair>(at);
        for (int s = 0; s < 2; ++s) totals.of[s] += std::exchange(chains_[i][j][2 * pair + s], 0);
        StoreAt(at, totals);
      });
    }

    LW_INLINE void Add(Stage<Shape>& stage, const auto& product) {
      const QuantizedWeights& w = product.weights;
      switch (w.scaling) {
        case Scaling::kWhole:
          return AddBlocks<Scaling::kWhole>(stage, w);
        case Scaling::kHalves:
          return AddBlocks<Scaling::kHalves>(stage, w);
        case Scaling::kGguf:
          return AddBlocks<Scaling::kGguf>(stage, w);
        case Scaling::kGgufHalves:
          return AddBlocks<Scaling::kGgufHalves>(stage, w);
      }
    }

    LW_INLINE void Spread(Shared&) const {}

    static LW_INLINE auto ReaderOf(Shared& shared, const auto&, const Corner&, int col, int64_t) {
      return [&shared, col](int row) { return LoadAs<Quad<float>>(shared.totals.At(row, col)); };
    }

   private:
    using Pair = Packet<float, 2>;
    static constexpr int kDown = Shape::kRows / 16;

    template <Scaling kScaling>
    LW_INLINE void AddBlocks(Stage<Shape>& stage, const QuantizedWeights& w) {
#pragma unroll 1
      for (int block = 0; block < kBlocks; ++block) {
        const int step = block * kBlockSteps, col = Shape::WarpCol();
        uint32_t b[4][2];
        for (int j = 0; j < 4; ++j) LoadCols(stage.b, col + 8 * j, step, b[j]);
        ColumnScales scales[4][2] = {};
        Unrolled<CountScales(kScaling), 4>([&](int which, int j) {
          const auto pair = LoadAs<Pair>(&stage.b_scales[block][which][col + 8 * j + ColOfPairs()]);
          for (int s = 0; s < 2; ++s) scales[j][s].of[which] = pair.of[s];
        });
#pragma unroll
        for (int i = 0; i < kDown; ++i) {
          uint32_t a[4];
          LoadRows(stage.a, 16 * i, step, a);
          const auto row = [&](int pair) {
            return RowBlock<kScaling>(
                w, LoadAs<RowScales>(stage.a_scales.At(16 * i + RowOfPair(pair), 4 * block)));
          };
          const RowBlock<kScaling> rows[] = {row(0), row(1)};
#pragma unroll
          for (int j = 0; j < 4; ++j) {
            uint32_t first[] = {kSumOrigin, kSumOrigin, kSumOrigin, kSumOrigin},
                     second[] = {kSumOrigin, kSumOrigin, kSumOrigin, kSumOrigin};
            if constexpr (HasHalves(kScaling)) {
              MultiplyBytes(a[0], a[1], b[j][0], first);
              MultiplyBytes(a[2], a[3], b[j][1], second);
            } else {
              MultiplyBytes(a, b[j][0], b[j][1], first);
            }
#pragma unroll
            for (int s = 0; s < 4; ++s)
              chains_[i][j][s] =
                  rows[s / 2].Join(first[s], second[s], scales[j][s % 2], chains_[i][j][s]);
          }
        }
      }
    }

    float chains_[kDown][4][4] = {};
  };
};

}  // namespace lw_internal::tile::inline LW_ISA
