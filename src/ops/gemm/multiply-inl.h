// The micro-kernel. A tile's rows of a stay in L1 and are broadcast from where they lie, while b
// streams from L2. So a needs no packing, and c is walked along its rows.
#pragma once

#include <cstddef>
#include <utility>

#include "core/integers.h"
#include "ops/gemm/kernel.h"
#include "simd/row.h"

namespace lw_internal::gemm::inline LW_ISA {

// The sums, one row of b and one element of a must fit in registers: 24 + 4 + 1 of 32, or
// 12 + 2 + 1 of 16. An emulated multiply-add needs most of the registers for itself.
inline constexpr int kTileRows = kEmulatesFma ? 2 : 6;
inline constexpr int kTileVectors = kEmulatesFma || HWY_REGISTERS < 32 ? 2 : 4;

inline TileShape GetTileShape() { return {kTileRows, kTileVectors * Lanes(), Lanes()}; }

template <class Width>
LW_INLINE void StoreSum(F32 sum, float* to, bool accumulate, Width width) {
  Store(accumulate ? Add(Load(to, 0, width), sum) : sum, to, 0, width);
}

/// The sums are a parameter pack, since SVE and RVV vectors cannot be elements of an array.
/// `last` is the width of each row's last vector.
template <int kRows, int kVectors, size_t... kIndex, class... Sum>
LW_INLINE void MultiplyTile(const Strip& strip, const float* b, float* sums, Part last,
                            std::index_sequence<kIndex...>, Sum... sum) {
  const int64_t lanes = Lanes();
  const int64_t a_stride = strip.a_stride;
  const int64_t b_stride = strip.b_stride;
  const int64_t sums_stride = strip.sums_stride;
  const auto row = [](size_t index)
                       LW_INLINE_LAMBDA { return static_cast<int64_t>(index / kVectors); };
  const auto col = [&](size_t index)
                       LW_INLINE_LAMBDA { return static_cast<int64_t>(index % kVectors) * lanes; };

  // The old sums arrive while the products are computed.
  (__builtin_prefetch(sums + row(kIndex) * sums_stride + col(kIndex), 1), ...);

  const float* const end = strip.a + strip.depth;
#pragma GCC unroll 4
  for (const float* a = strip.a; a != end; ++a, b += b_stride) {
    ((sum = Fma(Splat(a[row(kIndex) * a_stride]), Load(b, col(kIndex), Whole()), sum)), ...);
  }

  const bool accumulate = strip.accumulate;
  const auto store = [&](size_t index, F32 value, auto width) LW_INLINE_LAMBDA {
    float* to = sums + row(index) * sums_stride + col(index);
    if (index % kVectors == kVectors - 1) {
      StoreSum(value, to, accumulate, width);
    } else {
      StoreSum(value, to, accumulate, Whole());
    }
  };
  if (last.lanes == lanes) {
    (store(kIndex, sum, Whole()), ...);
  } else {
    (store(kIndex, sum, last), ...);
  }
}

template <int kRows, int kVectors>
[[gnu::noinline]] void MultiplyTile(const Strip& strip, const float* b, float* sums, Part last) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...> indices) LW_INLINE_LAMBDA {
    MultiplyTile<kRows, kVectors>(strip, b, sums, last, indices, ((void)kIndex, Splat(0.0f))...);
  }(std::make_index_sequence<size_t{kRows} * kVectors>());
}

/// Picks the smallest tile that covers the strip's rows and `cols` columns.
template <int kRows = kTileRows, int kVectors = kTileVectors>
LW_INLINE void MultiplyAnyTile(const Strip& strip, const float* b, float* sums, int64_t cols) {
  const int64_t in_last = cols - (kVectors - 1) * Lanes();
  if constexpr (kRows > 1) {
    if (strip.rows < kRows) return MultiplyAnyTile<kRows - 1, kVectors>(strip, b, sums, cols);
  }
  if constexpr (kVectors > 1) {
    if (in_last <= 0) return MultiplyAnyTile<kRows, kVectors - 1>(strip, b, sums, cols);
  }
  MultiplyTile<kRows, kVectors>(strip, b, sums, Part{in_last});
}

inline void Multiply(const Strip& strip) {
  const int64_t width = kTileVectors * Lanes();
  for (int64_t tile = 0; tile * width < strip.cols; ++tile) {
    MultiplyAnyTile(strip, strip.b + tile * strip.b_tile_stride, strip.sums + tile * width,
                    Least(width, strip.cols - tile * width));
  }
}

}  // namespace lw_internal::gemm::inline LW_ISA
