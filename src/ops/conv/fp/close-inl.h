// What becomes of a tile's accumulators when their chain ends.
#pragma once

#include <utility>

#include "ops/conv/fp/kernel.h"
#include "simd/row.h"

namespace lw_internal::conv::fp::inline LW_ISA {

/// The tile is `kNr` vectors wide, and starts at `row` and `col`. Rows from `end` on are dropped.
template <int kNr, size_t... kIndex, class... V>
LW_INLINE void CloseTile(const Outputs& o, int64_t row, int64_t end, int64_t col,
                         std::index_sequence<kIndex...>, V... sum) {
  const auto row_of = [&](size_t i)
                          LW_INLINE_LAMBDA { return row + static_cast<int64_t>(i / kNr); };
  const auto col_of = [&](size_t i) LW_INLINE_LAMBDA {
    return col + static_cast<int64_t>(i % kNr) * Lanes();
  };
  const auto load = [&](const void* from, size_t i) LW_INLINE_LAMBDA {
    return Load(static_cast<const float*>(from), col_of(i), Whole());
  };
  const auto store = [&](F32 v, void* to, size_t i) LW_INLINE_LAMBDA {
    if (i < kNr || row_of(i) < end) Store(v, static_cast<float*>(to), col_of(i), Whole());
  };
  const auto sums = [all = o.sums, pitch = o.pitch, &row_of](size_t i)
                        LW_INLINE_LAMBDA { return all + row_of(i) * pitch; };
  if (o.accumulates) ((sum = Add(load(sums(kIndex), kIndex), sum)), ...);
  if (o.epilogue == nullptr) {
    (Store(sum, sums(kIndex), col_of(kIndex), Whole()), ...);
    return;
  }
  const FusedEpilogue& e = *o.epilogue;
  if (e.scale != nullptr) {
    ((sum = Fma(sum, load(e.scale, kIndex), load(e.bias, kIndex))), ...);
  } else if (e.bias != nullptr) {
    ((sum = Add(sum, load(e.bias, kIndex))), ...);
  }
  if (e.residual != nullptr)
    ((sum = Add(sum, load(e.residual + e.residual_offsets[row_of(kIndex)], kIndex))), ...);
  if (e.leaks) ((sum = Select(Lt(sum, e.zero), Mul(sum, e.slope), sum)), ...);
  if (e.clamps) ((sum = AtMost(AtLeast(sum, e.min), e.max)), ...);
  char* const y = e.y;
  const int64_t* const offsets = e.y_offsets;
  (store(sum, y + offsets[row_of(kIndex)], kIndex), ...);
}

inline void Finish(const Outputs& outputs, int64_t rows, int64_t cols) {
  const Outputs o = {outputs.sums, outputs.pitch, true, outputs.epilogue};
  const F32 none = Splat(-0.0f);  // The term that changes nothing.
  for (int64_t row = 0; row < rows; row += 4) {
    for (int64_t col = 0; col < cols; col += Lanes())
      CloseTile<1>(o, row, rows, col, std::make_index_sequence<4>(), none, none, none, none);
  }
}

}  // namespace lw_internal::conv::fp::inline LW_ISA
