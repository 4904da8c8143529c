#pragma once

#include "tile/quantized/activations-inl.h"
#include "tile/quantized/float_row-inl.h"
#include "tile/quantized/slabs-inl.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

/// How far the unpacked weights exceed the levels that the sums are defined on.
LW_INLINE int32_t Excess(const QuantizedLayout& q) {
  if (q.bits == LW_NF4) return kLargeOffset;
  const int32_t middle = q.zero_type == 0 ? 1 << (StoredBits(q.bits) - 1) : 0;
  return q.bits == 8 ? middle + kLargeOffset - 128 : middle;
}

inline bool QuantizeRow(const QuantizedLayout& q, const Matrix& a, void* blocks, int64_t step,
                        uint16_t* outliers) {
  const int32_t excess = Excess(q);
  const bool narrow = SumsNarrowly(q.bits), is_nf4 = q.bits == LW_NF4;
  return RoundRow(q.k, q.block(), a, static_cast<Block*>(blocks), step, outliers,
                  [&](Block& block, I32 sums) LW_INLINE_LAMBDA {
                    const int32_t sum = hn::ReduceSum(I32Tag(), sums);
                    if (is_nf4) block.scale /= 127;
                    block.sum = static_cast<float>(sum);
                    block.start = narrow ? (-excess * sum) & 0xFFFF : -excess * sum;
                  });
}

/// Each takes all of k and whole tiles of columns, with the layout as its context.
LW_INLINE MicroKernel MicroKernelFor(lw_bits bits) {
  return bits == 4        ? MicroKernelOf<Quantized<4>>()
         : bits == 8      ? MicroKernelOf<Quantized<8>>()
         : bits == LW_NF4 ? MicroKernelOf<Quantized<LW_NF4>>()
                          : MicroKernelOf<Quantized<2>>();
}

inline Tiling TilingOf(const QuantizedLayout& q) {
  const TileShape tile = MicroKernelFor(q.bits).shape();
  return {tile.mr, Max(tile.nr, kPanelWidth), Max(tile.wide_nr, kPanelWidth), sizeof(Block), 0};
}

inline void MultiplyStrip(const Strip& strip) {
  const QuantizedLayout& q = *strip.layout;
  const Tiling tile = TilingOf(q);
  const auto multiply = MicroKernelFor(q.bits).multiply;
  const int64_t blocks = q.blocks(), panel_bytes = q.panel_bytes();
  Product product = {};
  product.period = q.block() / 16;
  product.steps = blocks * product.period;
  product.context = &q;
  product.sums_stride = strip.sums.row_stride;
  for (int64_t col = 0; col < strip.cols; col += product.b.cols) {
    const int64_t left = strip.cols - col;
    // A last tile that lacks its second panel reads its first again.
    product.b = {strip.body + (strip.col + col) / kPanelWidth * panel_bytes,
                 strip.rows == 1 && left >= tile.wide_nr ? tile.wide_nr : tile.nr, 0,
                 left > kPanelWidth ? panel_bytes : 0};
    ForEachTile(strip.rows, tile.mr, [&](int64_t row, int64_t count) LW_INLINE_LAMBDA {
      product.rows = count;
      product.a =
          reinterpret_cast<const char*>(static_cast<const Block*>(strip.blocks) + row * blocks);
      product.sums = strip.sums.At(row, col);
      multiply(product);
    });
  }
}

/// Fuses element `k` of the row, times its row of weights, into the sums.
LW_INLINE void AddOutlier(const RowSums& row, int64_t k) {
  LW_ASSUME(row.col % kPanelWidth == 0);
  const QuantizedLayout q = *row.layout;
  const Group group(q, Group::PanelOf(q, row.body, row.col), k, 0);
  const char* head = group.head;
  const int64_t line = reinterpret_cast<char*>(group.WordAt(k)) - head,
                panel_bytes = q.panel_bytes();
  const F32 x = Splat(ReadFloat(row.a.At(0, k), row.a.dtype, 0)),
            middle = Splat(static_cast<float>(1 << (group.bits - 1)));
  for (float *sums = row.sums, *end = sums + row.cols; sums < end;
       sums += kPanelWidth, head += panel_bytes) {
    LW_UNROLL_LANES
    for (int64_t col = 0; col < kPanelWidth; col += Lanes()) {
      const I32 word = Load(reinterpret_cast<const int32_t*>(head + line), col, Whole());
      const I32 code = And(hn::ShiftRightSame(word, group.Shift(k)), (1 << group.bits) - 1);
      const F32 zero =
          q.zero_type == 0 ? middle : LoadParameters(head + q.zeros_offset(), q.zero_type, col);
      const F32 level = q.bits == LW_NF4 ? GatherFrom16(kNf4Levels, code)
                                         : Sub(hn::ConvertTo(F32Tag(), code), zero);
      const F32 weight = Mul(level, LoadParameters(head, q.scale_dtype, col));
      Store(Fma(x, weight, Load(sums, col, Whole())), sums, col, Whole());
    }
  }
}

inline void AddOutliers(const RowSums& row, const uint16_t* outliers) {
  ForEachOutlier(row.layout->k, outliers, [&](int64_t k) LW_INLINE_LAMBDA { AddOutlier(row, k); });
}

inline void MendOverflows(const RowSums& row) {
  MendOverflowsBy(row, [&](int64_t k, int64_t col) LW_INLINE_LAMBDA {
    return WeightAt<double>(*row.layout, row.body, k, col);
  });
}

inline constexpr Kernels kKernels = {TilingOf,
                                     QuantizeRow,
                                     MultiplyStrip,
                                     AddOutliers,
                                     MendOverflows,
                                     Dequantize,
                                     MultiplyRow,
                                     StoreRow,
                                     kHasSlabs ? DescribeSlabs : nullptr,
                                     kHasSlabs ? FillSlabs : nullptr};

}  // namespace lw_internal::tile::quantized::inline LW_ISA
