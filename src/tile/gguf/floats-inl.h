// Reading weights in GGUF's formats as floats.
#pragma once

#include "core/assume.h"
#include "tile/gguf/stored-inl.h"

namespace lw_internal::tile::gguf::inline LW_ISA {

/// The packed block that holds row `k` of column `col`.
template <class S>
LW_INLINE const char* BlockAt(const QuantizedLayout& q, const char* body, int64_t k, int64_t col) {
  return body + (col / kPanelWidth * (q.k / S::kFormat.length) + k / S::kFormat.length) * S::kBytes;
}

template <lw_bits kName>
void Dequantize(const quantized::Dequantizing& d) {
  using S = Stored<kName>;
  LW_ASSUME(d.k % 32 == 0 && d.depth % 32 == 0 && d.col % Lanes() == 0 && d.width % Lanes() == 0);
  for (int64_t done = 0; done < d.cols; done += Lanes()) {
    float* to = d.panels + done / d.width * d.width * d.depth + done % d.width;
    for (int64_t k = d.k; k < d.k + d.depth; k += 32, to += 32 * d.width) {
      S(BlockAt<S>(d.layout, d.body, k, d.col + done), static_cast<int>(k % S::kFormat.length),
        (d.col + done) % kPanelWidth)
          .ForEachWeight([to, width = d.width](int i, F32 weights)
                             LW_INLINE_LAMBDA { Store(weights, to, i * width, Whole()); });
    }
  }
}

/// Fuses element `k` of the row, times its row of weights, into the sums.
template <lw_bits kName>
void AddOutlier(const quantized::RowSums& row, int64_t k) {
  using S = Stored<kName>;
  const F32 x = Splat(ReadFloat(row.a.At(0, k), row.a.dtype, 0));
  const char* block = BlockAt<S>(*row.layout, row.body, k, row.col);
  const int64_t panel_bytes = row.layout->k / S::kFormat.length * S::kBytes;
  const auto within = static_cast<int>(k % S::kFormat.length);
  for (float *sums = row.sums, *end = sums + row.cols; sums < end;
       sums += kPanelWidth, block += panel_bytes) {
    for (int64_t col = 0; col < kPanelWidth; col += Lanes())
      Store(Fma(x, S(block, within & -32, col).Weight(within & 31), Load(sums, col, Whole())), sums,
            col, Whole());
  }
}

}  // namespace lw_internal::tile::gguf::inline LW_ISA
