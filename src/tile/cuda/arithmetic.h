// What a thread does with the words of a tile. Each arithmetic has:
//
//     Word, Partial  what it multiplies, and its sum over part of k
//     Total          the whole sum, as the epilogue takes it
//     kChainSteps    k may be cut between units of work after each this many steps,
//     kMostSteps     and must be after this many
//     Large          the largest tile that its registers allow
//     Sums<Shape>    one thread's accumulators
//
// `Sums` takes `Step(a, b, step, tile)` for each step and `EndRound(next, last)` after each few.
// Then `Drain(tile, outputs, body)` calls `body(row, col, partial)` for each output in the tile.
#pragma once

#include <utility>

#include "cuda/elements.h"
#include "cuda/warp.h"
#include "tile/matrix.h"

namespace lw_internal::tile::inline LW_ISA {

/// Threads stand `kDown` by `kAcross`. Each sums a square of `kSide` outputs, in quads that lie a
/// tile's threads apart, so that a warp's reads of shared memory meet no bank twice.
template <int kDownIs, int kAcrossIs, int kSideIs, int kStepsIs>
struct TileShape {
  static constexpr int kDown = kDownIs, kAcross = kAcrossIs, kSide = kSideIs, kSteps = kStepsIs;
  static constexpr int kThreads = kDown * kAcross, kRows = kDown * kSide, kCols = kAcross * kSide;
};
using LargeTile = TileShape<16, 16, 8, 8>;
using ThinTile = TileShape<4, 32, 4, 16>;
using SquareTile = TileShape<16, 16, 4, 8>;

/// The tile of a product that starts at this row and column.
template <class Product>
struct Tile {
  const Product& product;
  int64_t row, col;
};

LW_INLINE float MultiplyAdd(float a, float b, float sum) { return fmaf(a, b, sum); }
LW_INLINE double MultiplyAdd(double a, double b, double sum) { return fma(a, b, sum); }
LW_INLINE uint32_t MultiplyAdd(uint32_t a, uint32_t b, uint32_t sum) { return Dot(a, b, sum); }

/// One thread's outputs.
template <class Word, class Shape>
struct Square {
  static constexpr int kSide = Shape::kSide;
  Word of[kSide][kSide];

  /// Where a thread's i-th row or column lies in the tile.
  static constexpr int Place(int i, int thread, int threads) {
    return i / 4 * threads * 4 + thread * 4 + i % 4;
  }

  static LW_INLINE int Row(int i) { return Place(i, ThreadIndex() / Shape::kAcross, Shape::kDown); }
  static LW_INLINE int Col(int j) {
    return Place(j, ThreadIndex() % Shape::kAcross, Shape::kAcross);
  }

  LW_INLINE void ForEach(const auto& body) {
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
#pragma unroll
      for (int j = 0; j < kSide; ++j) body(of[i][j], i, j);
    }
  }

  LW_INLINE void Step(const Word* a_words, const Word* b_words) {
    Quad<Word> a[kSide / 4], b[kSide / 4];
#pragma unroll
    for (int i = 0; i < kSide / 4; ++i) {
      a[i] = Quad<Word>::At(a_words + Row(4 * i));
      b[i] = Quad<Word>::At(b_words + Col(4 * i));
    }
    ForEach([&](Word& sum, int i, int j) {
      sum = MultiplyAdd(a[i / 4].of[i % 4], b[j / 4].of[j % 4], sum);
    });
  }

  /// Calls `body(row, col, sum)` for each output in the tile. Sums change threads on the way, so
  /// that a warp's columns are neighbours.
  LW_INLINE void Drain(const auto& tile, const auto& body) {
    __shared__ Word lines[Shape::kDown][Shape::kCols];
#pragma unroll 1
    for (int i = 0; i < kSide; ++i) {
      ForEach([&](Word& sum, int row, int j) {
        if (row == 0) lines[ThreadIndex() / Shape::kAcross][Col(j)] = sum;
        if (row + 1 < kSide) sum = of[row + 1][j];
      });
      __syncthreads();
#pragma unroll 1
      for (int at = ThreadIndex(); at < Shape::kDown * Shape::kCols; at += Shape::kThreads) {
        const int line = at / Shape::kCols, j = at % Shape::kCols;
        const int64_t row = tile.row + Place(i, line, Shape::kDown), col = tile.col + j;
        if (row < tile.product.m && col < tile.product.n) body(row, col, lines[line][j]);
      }
      __syncthreads();
    }
  }
};

/// Float sums, as totals of chains that are each `kChainSteps` long.
template <class T, class Shape, int64_t kChainSteps>
struct Chained {
  Square<T, Shape> chains = {}, totals;

  LW_INLINE explicit Chained(T start) {
    totals.ForEach([&](T& total, int, int) { total = start; });
  }
  LW_INLINE void EndRound(int64_t next, bool last) {
    if (!last && next % kChainSteps != 0) return;
    chains.ForEach([&](T& chain, int i, int j) { totals.of[i][j] += std::exchange(chain, 0); });
  }
  LW_INLINE void Drain(const auto& tile, const auto&, const auto& body) {
    totals.Drain(tile, body);
  }
};

template <class T, int64_t kChain = kChainLength>
struct Floats {
  using Word = T;
  using Partial = T;
  using Total = T;
  using Large = std::conditional_t<sizeof(T) == 4, LargeTile, SquareTile>;
  static constexpr int64_t kChainSteps = kChain, kMostSteps = kMaxSpan;

  template <class Shape>
  struct Sums : Chained<T, Shape, kChainSteps> {
    /// Adding the first chain to negative zero leaves it as it is.
    LW_INLINE Sums() : Sums::Chained(-T{0}) {}
    LW_INLINE void Step(const T* a, const T* b, int64_t, const auto&) { this->chains.Step(a, b); }
  };
};

/// Four signed bytes to a word. The outputs also have `AZero(row)` and `BZero(col)`. The sum is
/// that of a b - a b_zero - b a_zero, to which they add k a_zero b_zero.
struct Bytes {
  using Word = uint32_t;
  using Partial = int32_t;
  using Total = int64_t;
  using Large = LargeTile;
  /// Each product, with its two terms for the zero points, is within 3 * 2^14, so a part fits in
  /// i32.
  static constexpr int64_t kChainSteps = 256, kMostSteps = 8192;

  template <class Shape>
  struct Sums {
    Square<Word, Shape> products = {};
    uint32_t a_sum = 0, b_sum = 0;  // Of one row and one column of the tile.

    LW_INLINE void Step(const Word* a, const Word* b, int64_t, const auto&) {
      products.Step(a, b);
      a_sum = Dot(a[ThreadIndex() % Shape::kRows], 0x01010101, a_sum);
      b_sum = Dot(b[ThreadIndex() % Shape::kCols], 0x01010101, b_sum);
    }
    LW_INLINE void EndRound(int64_t, bool) const {}
    LW_INLINE void Drain(const auto& tile, const auto& outputs, const auto& body) {
      __shared__ uint32_t a_sums[Shape::kRows], b_sums[Shape::kCols];
      if (ThreadIndex() < Shape::kRows) a_sums[ThreadIndex()] = a_sum;
      if (ThreadIndex() < Shape::kCols) b_sums[ThreadIndex()] = b_sum;
      products.Drain(tile, [&](int64_t row, int64_t col, uint32_t sum) {
        sum -= static_cast<uint32_t>(outputs.AZero(row)) * b_sums[col - tile.col];
        sum -= static_cast<uint32_t>(outputs.BZero(col)) * a_sums[row - tile.row];
        body(row, col, static_cast<int32_t>(sum));
      });
    }
  };
};

/// Blocks of i8 activations by quantised weights, as `tile/quantized.h` specifies. The product also
/// has `block_steps`, `ScaleOfRow(row, step)` and `ScaleOfColumn(col, step)`.
struct Quantized {
  using Word = uint32_t;
  using Partial = float;
  using Total = float;
  using Large = SquareTile;
  static constexpr int64_t kChainSteps = kChainLength / 4, kMostSteps = kMaxSpan;

  struct alignas(8) RowScale {
    float scale;
    int32_t sum;  // Of the block's codes.
  };
  struct ColumnScale {
    float scale, zero;
    int32_t excess;  // How far the levels that the sums are defined on exceed the words' bytes.
  };

  template <class Shape>
  struct Sums : Chained<float, Shape, kChainSteps> {
    Square<Word, Shape> products = {};

    LW_INLINE Sums() : Sums::Chained(0) {}
    /// A block's last step scales its products into the chains.
    LW_INLINE void Step(const Word* a, const Word* b, int64_t step, const auto& tile) {
      const auto& p = tile.product;
      products.Step(a, b);
      if (step % 4 != 3 || ((step + 1) & (p.block_steps - 1)) != 0 || step >= p.steps) return;
      RowScale rows[Shape::kSide];
      ColumnScale cols[Shape::kSide];
#pragma unroll
      for (int i = 0; i < Shape::kSide; ++i) {
        rows[i] = p.ScaleOfRow(Min(tile.row + products.Row(i), p.m - 1), step);
        cols[i] = p.ScaleOfColumn(Min(tile.col + products.Col(i), p.n - 1), step);
      }
      this->chains.ForEach([&](float& chain, int i, int j) {
        const auto sum = static_cast<int32_t>(std::exchange(products.of[i][j], 0));
        const auto exact = static_cast<float>(sum + cols[j].excess * rows[i].sum);
        chain = fmaf(fmaf(-cols[j].zero, static_cast<float>(rows[i].sum), exact),
                     cols[j].scale * rows[i].scale, chain);
      });
    }
  };
};

}  // namespace lw_internal::tile::inline LW_ISA
