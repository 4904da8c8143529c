// 8-bit products on integer tensor cores, whose sums are exact in any order.
#pragma once

#include "tile/cuda/arithmetic/fragments.h"

namespace lw_internal::tile::inline LW_ISA {

/// What the bytes of a product need beyond their signed products.
struct ByteOffsets {
  uint32_t a_flip;  // Makes a's words signed.
  bool has_a_zero, has_b_zero;
};

/// The product also has `k` and `offsets`, and its outputs `AZero(row)` and `BZero(col)`. The sum
/// is that of (a - a_zero) (b - b_zero).
struct Bytes {
  using Partial = int32_t;
  using Total = int64_t;
  using Large = TileShape<2, 2, 64, 64>;
  using Thin = ThinTile;
  static constexpr int kSteps = 16, kStages = 4;
  static constexpr int64_t kChainSteps = 256, kMostSteps = 8192;
  static_assert(4 * kMostSteps <= kProductsInI32);

  template <class Shape>
  struct Stage {
    ByteRows<Shape, kSteps> a;
    ByteCols<Shape, kSteps> b;
  };

  template <class Shape>
  class Sums {
   public:
    union Shared {
      Stage<Shape> stages[kStages];
      struct {
        PairedResults<uint32_t, Shape> products;
        uint32_t a_sums[Shape::kRows], b_sums[Shape::kCols];
      } results;
    };
    static constexpr int kBlocksEach = Shape::kRows == Thin::kRows ? 3 : 2;

    LW_INLINE void EndChain(Shared&, bool) const {}

    LW_INLINE void Add(Stage<Shape>& stage, const auto& product) {
      const ByteOffsets& offsets = product.offsets;
#pragma unroll
      for (int step = 0; step < kSteps; step += 8) {
        uint32_t a[kDown][4], b[kAcross][2];
#pragma unroll
        for (int j = 0; j < kAcross; ++j) LoadCols(stage.b, Shape::WarpCol() + 8 * j, step, b[j]);
#pragma unroll
        for (int i = 0; i < kDown; ++i) {
          LoadRows(stage.a, Shape::WarpRow() + 16 * i, step, a[i]);
          for (uint32_t& word : a[i]) word ^= offsets.a_flip;
#pragma unroll
          for (int j = 0; j < kAcross; ++j) MultiplyBytes(a[i], b[j][0], b[j][1], products_[i][j]);
        }
        if (offsets.has_b_zero)
          Unrolled<kDown, 4>([&](int i, int word) { Tally(a[i][word], a_sums_[i][word % 2]); });
        if (offsets.has_a_zero)
          Unrolled<kAcross, 2>([&](int j, int word) { Tally(b[j][word], b_sums_[j]); });
      }
    }

    /// Warps that have the same lines write the same sums for them.
    LW_INLINE void Spread(Shared& shared) const {
      auto& to = shared.results;
      Unrolled<kDown, 2>([&](int i, int pair) {
        const int row = Shape::WarpRow() + 16 * i + RowOfPair(pair);
        to.a_sums[row] = WarpSum(a_sums_[i][pair], 4);
#pragma unroll
        for (int j = 0; j < kAcross; ++j) {
          StoreAt(to.products.At(row, Shape::WarpCol() + 8 * j + ColOfPairs()),
                  Packet<uint32_t, 2>{{products_[i][j][2 * pair], products_[i][j][2 * pair + 1]}});
        }
      });
#pragma unroll
      for (int j = 0; j < kAcross; ++j)
        to.b_sums[Shape::WarpCol() + 8 * j + LaneIndex() / 4] = WarpSum(b_sums_[j], 4);
    }

    /// For a part that has `depth` of k.
    static LW_INLINE auto ReaderOf(Shared& shared, const auto& outputs, const Corner& corner,
                                   int col, int64_t depth) {
      auto& from = shared.results;
      Quad<uint32_t> zeros, sums;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        zeros.of[j] = static_cast<uint32_t>(outputs.BZero(corner.col + col + j));
        sums.of[j] = from.b_sums[col + j] - static_cast<uint32_t>(depth) * zeros.of[j];
      }
      return [&from, &outputs, first = corner.row, col, zeros, sums](int row) {
        const auto zero = static_cast<uint32_t>(outputs.AZero(first + row));
        auto quad = LoadAs<Quad<uint32_t>>(from.products.At(row, col));
#pragma unroll
        for (int j = 0; j < 4; ++j)
          quad.of[j] -= zero * sums.of[j] + zeros.of[j] * from.a_sums[row];
        return single::BitCast<Quad<int32_t>>(quad);
      };
    }

   private:
    static constexpr int kDown = Shape::kWarpRows / 16, kAcross = Shape::kWarpCols / 8;

    static LW_INLINE void Tally(uint32_t word, uint32_t& sum) { sum = Dot(word, 0x01010101, sum); }

    uint32_t products_[kDown][kAcross][4] = {};
    uint32_t a_sums_[kDown][2] = {}, b_sums_[kAcross] = {};
  };
};

}  // namespace lw_internal::tile::inline LW_ISA
