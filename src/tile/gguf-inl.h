#pragma once

#include "tile/gguf/floats-inl.h"
#include "tile/gguf/products-inl.h"
#include "tile/gguf/slabs-inl.h"
#include "tile/quantized/activations-inl.h"

namespace lw_internal::tile::gguf::inline LW_ISA {

/// What is built from each format's description.
struct Built {
  Products products;
  void (*dequantize)(const quantized::Dequantizing&);
  void (*add_outlier)(const quantized::RowSums&, int64_t k);
};

/// Builds that are slow anyway save the compiler a kernel for each format.
template <lw_bits kName>
constexpr auto RowKernel() {
  if constexpr (kEmulatesFma) {
    return nullptr;
  } else {
    return MultiplyRow<kName>;
  }
}

template <lw_bits kName>
inline constexpr Built kBuilt = {
    {RowKernel<kName>(), Expand<kName>, MultiplyTile<typename Stored<kName>::M>},
    Dequantize<kName>,
    AddOutlier<kName>};

LW_OUTLINE const Built& BuiltFor(const QuantizedLayout& q) {
#define LW_CASE(format) \
  if (q.bits == LW_##format) return kBuilt<LW_##format>;
  LW_GGUF_FORMATS(LW_CASE)
#undef LW_CASE
  __builtin_unreachable();
}

/// Fills in what follows from the codes of `count` blocks.
inline void SumCodes(const Format& f, Block* block, int64_t step, int64_t count) {
  const hn::FixedTag<uint8_t, 16> bytes;
  const hn::FixedTag<int16_t, 8> halves;
  const hn::FixedTag<int32_t, 4> words;
  const int excess = Excess(f);
  const bool narrow = quantized::SumsNarrowly(IsWide(f) ? 8 : 4), joins = f.group == 32;
  for (; count > 0; --count, block += step) {
    const auto pairs = [&](int first) LW_INLINE_LAMBDA {
      return hn::SatWidenMulPairwiseAdd(
          halves, hn::Set(bytes, 1), hn::LoadU(hn::FixedTag<int8_t, 16>(), block->codes + first));
    };
    const auto fold = [&](auto x, auto y) LW_INLINE_LAMBDA {
      return Add(
          hn::BitCast(halves, hn::ConcatEven(words, hn::BitCast(words, y), hn::BitCast(words, x))),
          hn::BitCast(halves, hn::ConcatOdd(words, hn::BitCast(words, y), hn::BitCast(words, x))));
    };
    // For each group, a word whose halves sum the codes that an accumulator's halves do.
    auto sums = fold(pairs(0), pairs(16));
    sums = fold(sums, sums);
    if (joins) sums = fold(sums, sums);
    const auto whole = hn::WidenMulPairwiseAdd(words, sums, hn::Set(halves, 1));
    const hn::FixedTag<float, 4> floats;
    hn::StoreN(hn::Mul(hn::ConvertTo(floats, whole), hn::Set(floats, block->scale)), floats,
               block->totals, 2);
    hn::StoreN(
        narrow ? hn::BitCast(words, hn::Mul(sums, hn::Set(halves, static_cast<int16_t>(-excess))))
               : hn::Mul(whole, hn::Set(words, -excess)),
        words, block->starts, 2);
  }
}

inline bool QuantizeRow(const QuantizedLayout& q, const Matrix& a, void* to, int64_t step,
                        uint16_t* outliers) {
  auto* const blocks = static_cast<Block*>(to);
  const bool any =
      quantized::RoundRow(q.k, 32, a, blocks, step, outliers, [](Block&, I32) LW_INLINE_LAMBDA {});
  SumCodes(FormatOf(q.bits), blocks, step, q.k / 32);
  return any;
}

inline quantized::Tiling TilingOf(const QuantizedLayout&) {
  return {kMr, TileCols(), TileCols(), sizeof(Block),
          kChainBlocks * TileCols() / Lanes() * int64_t{sizeof(Expanded)}};
}

inline void Multiply(const quantized::Strip& strip) {
  const Products& products = BuiltFor(*strip.layout).products;
  for (int64_t row = 0; strip.layout->k == 0 && row < strip.rows; ++row)
    __builtin_memset(strip.sums.At(row, 0), 0, static_cast<size_t>(strip.cols) * sizeof(float));
  if constexpr (kEmulatesFma) {
    // A product of one row has no buffer.
    alignas(kAlignment) Expanded buffer[kChainBlocks * kPanelWidth / kMaxLanes];
    quantized::Strip own = strip;
    own.buffer = reinterpret_cast<char*>(buffer);
    StripProduct(own, FormatOf(strip.layout->bits), products).Run();
  } else if (strip.rows == 1) {
    products.row(strip);
  } else {
    StripProduct(strip, FormatOf(strip.layout->bits), products).Run();
  }
}

inline void AddOutliers(const quantized::RowSums& row, const uint16_t* outliers) {
  const auto add = BuiltFor(*row.layout).add_outlier;
  quantized::ForEachOutlier(row.layout->k, outliers,
                            [&](int64_t k) LW_INLINE_LAMBDA { add(row, k); });
}

inline void MendOverflows(const quantized::RowSums& row) {
  quantized::MendOverflowsBy(row, [&](int64_t k, int64_t col) LW_INLINE_LAMBDA {
    return quantized::WeightAt<double>(*row.layout, FormatOf(row.layout->bits), row.body, k, col);
  });
}

inline void DequantizeAny(const quantized::Dequantizing& d) { BuiltFor(d.layout).dequantize(d); }

inline void FillAnySlabs([[maybe_unused]] const quantized::SlabFilling& f) {
#if !HWY_ARCH_X86
#define LW_CASE(format) \
  if (f.layout.bits == LW_##format) return FillSlabs<LW_##format>(f);
  LW_GGUF_FORMATS(LW_CASE)
#undef LW_CASE
#endif
}

inline constexpr Kernels kKernels = {TilingOf,
                                     QuantizeRow,
                                     Multiply,
                                     AddOutliers,
                                     MendOverflows,
                                     DequantizeAny,
                                     nullptr,
                                     quantized::StoreRow,
                                     quantized::kHasSlabs ? DescribeSlabs : nullptr,
                                     quantized::kHasSlabs ? FillAnySlabs : nullptr};

}  // namespace lw_internal::tile::gguf::inline LW_ISA
