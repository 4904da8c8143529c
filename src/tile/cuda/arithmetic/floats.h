// Exact float products, by fused multiply-adds. Tensor cores would add in another order.
#pragma once

#include <cmath>
#include <type_traits>
#include <utility>

#include "tile/cuda/panel.h"
#include "tile/matrix.h"

namespace lw_internal::tile::inline LW_ISA {

template <class T, int64_t kChain = kChainLength>
struct Floats {
  using Partial = T;
  using Total = T;
  using Large = TileShape<2, 2, 32, 256 / sizeof(T)>;
  using Thin = std::conditional_t<sizeof(T) == 4, ThinTile, Large>;
  static constexpr int kSteps = 16, kStages = 3;
  static constexpr int64_t kChainSteps = kChain, kMostSteps = kMaxSpan;

  template <class Shape>
  struct Stage {
    Panel<T, Shape::kRows, kSteps, Along::kSteps> a;
    Panel<T, Shape::kCols, kSteps, Along::kLines> b;
  };

  /// A warp's lanes stand 4 by 8. Each has every fourth row, and every eighth packet of columns.
  /// Totals change once in a chain, so they wait in shared memory and leave registers for a third
  /// block.
  template <class Shape>
  class Sums {
   public:
    struct Shared {
      Stage<Shape> stages[kStages];
      Results<T, Shape> totals;
    };
    static constexpr int kBlocksEach = sizeof(T) == 4 ? 3 : 2;

    LW_INLINE void EndChain(Shared& shared, bool is_first) {
      Unrolled<kRows, kCols / kPacket>([&](int i, int packet) {
        T* const at = shared.totals.At(Row(i), Col(packet * kPacket));
        // Adding the first chain to negative zero leaves it as it is.
        Words totals = is_first ? Words::Of(-T{0}) : LoadAs<Words>(at);
        for (int j = 0; j < kPacket; ++j)
          totals.of[j] += std::exchange(chains_[i][packet * kPacket + j], 0);
        StoreAt(at, totals);
      });
    }

    LW_INLINE void Add(Stage<Shape>& stage, const auto&) {
#pragma unroll
      for (int first = 0; first < kSteps; first += kPacket) {
        Words a[kRows], b[kCols / kPacket];
#pragma unroll
        for (int i = 0; i < kRows; ++i) a[i] = LoadAs<Words>(stage.a.At(Row(i), first));
#pragma unroll
        for (int step = 0; step < kPacket; ++step) {
#pragma unroll
          for (int j = 0; j < kCols; j += kPacket)
            b[j / kPacket] = LoadAs<Words>(stage.b.At(Col(j), first + step));
          Unrolled<kRows, kCols>([&](int i, int j) {
            chains_[i][j] = std::fma(a[i].of[step], b[j / kPacket].of[j % kPacket], chains_[i][j]);
          });
        }
      }
    }

    LW_INLINE void Spread(Shared&) const {}

    static LW_INLINE auto ReaderOf(Shared& shared, const auto&, const Corner&, int col, int64_t) {
      return [&shared, col](int row) { return LoadAs<Quad<T>>(shared.totals.At(row, col)); };
    }

   private:
    static constexpr int kRows = Shape::kWarpRows / 4, kCols = Shape::kWarpCols / 8,
                         kPacket = 16 / sizeof(T);
    using Words = Packet<T, kPacket>;

    // Neighbouring lanes share their columns, and the next their rows, which halves the turns that
    // each load takes.
    static LW_INLINE int Row(int i) {
      return Shape::WarpRow() + 4 * i + LaneIndex() % 2 + LaneIndex() / 16 * 2;
    }
    static LW_INLINE int Col(int j) {
      return Shape::WarpCol() + 8 * j + LaneIndex() / 2 % 8 * kPacket;
    }

    T chains_[kRows][kCols] = {};
  };
};

}  // namespace lw_internal::tile::inline LW_ISA
