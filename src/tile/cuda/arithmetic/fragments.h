// How a warp's words reach the tensor cores, 32 k at a time. A lane is 4 g + t, as in `cuda/ptx.h`.
#pragma once

#include "tile/cuda/panel.h"

namespace lw_internal::tile::inline LW_ISA {

template <class Shape, int kSteps>
using ByteRows = Panel<uint32_t, Shape::kRows, kSteps, Along::kSteps>;
template <class Shape, int kSteps>
using ByteCols = Panel<uint32_t, Shape::kCols, kSteps, Along::kLines, 8>;

/// Sixteen rows, from a multiple of eight steps on.
template <class Panel>
LW_INLINE void LoadRows(Panel& a, int row, int step, uint32_t (&words)[4]) {
  LoadMatrices(a.At(row + LaneIndex() % 16, step + LaneIndex() / 16 * 4), words);
}

/// Eight columns, likewise. Wider loads would leave the words in registers that are not neighbours,
/// which costs two moves for each product.
template <class Panel>
LW_INLINE void LoadCols(Panel& b, int col, int step, uint32_t (&words)[2]) {
  for (int i = 0; i < 2; ++i)
    words[i] = LoadAs<uint32_t>(b.At(col + LaneIndex() / 4, step + 4 * i + LaneIndex() % 4));
}

// A lane's sums are two pairs: from this column of the eight, in these rows of the sixteen.
LW_INLINE int ColOfPairs() { return LaneIndex() % 4 * 2; }
LW_INLINE int RowOfPair(int pair) { return LaneIndex() / 4 + 8 * pair; }

template <class Sum, class Shape>
using PairedResults = Panel<Sum, Shape::kRows, Shape::kCols, Along::kSteps, 8>;

}  // namespace lw_internal::tile::inline LW_ISA
