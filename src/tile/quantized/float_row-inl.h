// One row of floats by quantised weights, which become floats in registers on the way by.
#pragma once

#include "tile/arithmetic/quantized-inl.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

/// The code at bit `kShift` of each word, less `kZero`; or NF4's level for it.
template <lw_bits kCoding, int kShift, int kZero>
LW_INLINE F32 LevelOf(I32 words) {
  constexpr int32_t kMask = (1 << StoredBits(kCoding)) - 1;
  if constexpr (kCoding == LW_NF4) {
    return GatherFrom16(kNf4Levels, And(ShiftRight<kShift>(words), kMask));
  } else {
    // Beneath a half of ones, one mask both picks the code and makes the exponent at which its
    // lowest bit is worth 1. Each half is shared by several codes.
    constexpr int kWithin = kShift % 16, kPower = 23 - kWithin;
    const I32 half = Or(kShift < 16 ? words : ShiftRight<16>(words), -0x10000);
    return Sub(FromBits(And(half, (127 + kPower) << 23 | kMask << kWithin)), (1 << kPower) + kZero);
  }
}

/// One chain of `count` k from `first`, for each vector of columns from `col` on. Vectors beyond
/// the row's end repeat its last.
template <lw_bits kCoding, bool kHasZeros, size_t... kVector, class... V>
LW_INLINE void MultiplyChain(const RowSums& row, const float* x, int64_t first, int64_t count,
                             int64_t col, std::index_sequence<kVector...>, V... sum) {
  constexpr int kBits = StoredBits(kCoding), kInLine = 32 / kBits;
  const QuantizedLayout q = *row.layout;
  const int64_t last = (row.cols - 1) & -Lanes(),
                cols[] = {Min(col + int64_t{kVector} * Lanes(), last)...};
  const char* const panels[] = {row.body +
                                (row.col + cols[kVector]) / kPanelWidth * q.panel_bytes()...};
  const char* const words[] = {panels[kVector] + cols[kVector] % kPanelWidth * 4 ...};
  alignas(kAlignment) float scales[sizeof...(V)][kMaxLanes], zeros[sizeof...(V)][kMaxLanes];
  for (int64_t k = first, end = first + count; k < end;) {
    const int64_t head = q.GroupOf(k) * q.group_bytes(), within = k & (q.group - 1);
    const auto read_group = [&](size_t v) LW_INLINE_LAMBDA {
      const char* at = panels[v] + head;
      Store(LoadParameters(at, q.scale_dtype, cols[v] % kPanelWidth), scales[v], 0, Whole());
      if constexpr (kHasZeros)
        Store(LoadParameters(at + q.zeros_offset(), q.zero_type, cols[v] % kPanelWidth), zeros[v],
              0, Whole());
    };
    (read_group(kVector), ...);
    int64_t line = head + q.codes_offset() + q.CodeBytes(within);
    for (const int64_t stop = Min(end, k - within + q.group); k < stop;
         k += kInLine, x += kInLine, line += kLineBytes) {
      (Prefetch(reinterpret_cast<uintptr_t>(words[kVector] + line) + 1024), ...);
      Unroll<kInLine>([&]<int kAt>() LW_INLINE_LAMBDA {
        const auto weight = [&](size_t v) LW_INLINE_LAMBDA {
          F32 level =
              LevelOf<kCoding, kAt % 4 * 8 + kAt / 4 * kBits, kHasZeros ? 0 : 1 << (kBits - 1)>(
                  LoadWords(words[v] + line));
          if constexpr (kHasZeros) level = Sub(level, Load(zeros[v], 0, Whole()));
          return Mul(level, Load(scales[v], 0, Whole()));
        };
        ((sum = AddProduct(x[kAt], weight(kVector), sum)), ...);
      });
    }
  }
  const auto add = [&](int64_t at, F32 chain) LW_INLINE_LAMBDA {
    if (at < row.cols) Store(Add(Load(row.sums, at, Whole()), chain), row.sums, at, Whole());
  };
  (add(col + int64_t{kVector} * Lanes(), sum), ...);
}

template <lw_bits kCoding, bool kHasZeros = false>
[[gnu::noinline]] void MultiplyRowOf(const RowSums& row) {
  constexpr size_t kVectors = kEmulatesFma ? 1 : 4;  // Enough to hide a multiply-add's latency.
  const int64_t depth = row.layout->k;
  alignas(kAlignment) float buffer[kChainLength];
  // A sum of no chains is +0, and -0 is the start that changes no other.
  for (int64_t i = 0; i < row.cols; i += Lanes())
    Store(Splat(depth == 0 ? 0.0f : -0.0f), row.sums, i, Whole());
  for (int64_t col = 0; col < row.cols; col += int64_t{kVectors} * Lanes()) {
    for (int64_t k = 0; k < depth; k += kChainLength) {
      const int64_t count = Min(kChainLength, depth - k);
      const float* x = Staged(row.a.At(0, k), row.a.dtype, row.a.step(), count, buffer);
      WithEach<kVectors>([](int) LW_INLINE_LAMBDA { return Splat(0); },
                         [&](auto... zero) LW_INLINE_LAMBDA {
                           MultiplyChain<kCoding, kHasZeros>(row, x, k, count, col,
                                                             std::make_index_sequence<kVectors>(),
                                                             zero...);
                         });
    }
  }
}

inline void MultiplyRow(const RowSums& row) {
  LW_ASSUME(row.layout->k % 16 == 0 && row.col % kPanelWidth == 0);
  const lw_bits bits = row.layout->bits;
  if (bits == LW_NF4) return MultiplyRowOf<LW_NF4>(row);
  if (row.layout->zero_type != 0)
    return bits == 8   ? MultiplyRowOf<8, true>(row)
           : bits == 4 ? MultiplyRowOf<4, true>(row)
                       : MultiplyRowOf<2, true>(row);
  bits == 8 ? MultiplyRowOf<8>(row) : bits == 4 ? MultiplyRowOf<4>(row) : MultiplyRowOf<2>(row);
}

}  // namespace lw_internal::tile::quantized::inline LW_ISA
