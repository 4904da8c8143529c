// Thin products of bytes, as 16-bit integers. Their sums are exact in any order.
#pragma once

#include <type_traits>

#include "core/assume.h"
#include "core/integers.h"
#include "simd/bundle.h"
#include "simd/dot.h"
#include "simd/stage.h"
#include "simd/unroll.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::thin::inline LW_ISA {

/// As in a packed b, unsigned bytes lose 128.
template <class V>
LW_INLINE I32 ToShorts(V bytes) {
  const auto wide = hn::PromoteTo(Tag<int16_t>(), bytes);
  return AsWords(std::is_signed_v<hn::TFromV<V>> ? wide : Sub(wide, 128));
}

/// k lies across the lanes.
template <class B>
void MultiplyByteColumns(const Product& p) {
  LW_ASSUME(p.start == nullptr);
  const Tag<int16_t> shorts;
  const int64_t lanes = Lanes<int16_t>(), steps = p.steps, stride = p.b.panel_stride / Lanes();
  for (int64_t col = 0; col < p.b.cols; ++col) {
    const auto* b = reinterpret_cast<const B*>(p.b.data + col * stride);
    for (int64_t row = 0; row < p.rows; ++row) {
      const auto* a = reinterpret_cast<const int16_t*>(p.a + row * p.a_stride);
      I32 sums = hn::Zero(I32Tag());
      const auto add = [&](int64_t k, auto width) LW_INLINE_LAMBDA {
        sums = DotHalves(AsWords(LoadAs(shorts, a + k, width)),
                         ToShorts(LoadAs(hn::Rebind<B, Tag<int16_t>>(), b + k, width)), sums);
      };
      int64_t k = 0;
      for (; k + 4 * lanes <= steps; k += 4 * lanes) {
        Prefetch(reinterpret_cast<uintptr_t>(b + k) + 2048);
        Unroll<4>([&]<int kAt>() LW_INLINE_LAMBDA { add(k + kAt * lanes, Whole()); });
      }
      for (; k + lanes <= steps; k += lanes) add(k, Whole());
      if (k < steps) add(k, Part{steps - k});
      uint32_t& to = reinterpret_cast<uint32_t*>(p.sums + row * p.sums_stride)[col];
      to = (p.accumulate ? to : 0) + static_cast<uint32_t>(hn::ReduceSum(I32Tag(), sums));
    }
  }
}

/// A pass takes eight whole rows of b, in pairs. Rows beyond the last repeat it, times zero.
template <class B>
void MultiplyByteRow(const Product& p) {
  LW_ASSUME(p.rows == 1);
  const hn::Rebind<B, Tag<int16_t>> bytes;
  const int64_t cols = p.b.cols, lanes = Lanes();
  auto* sums = reinterpret_cast<int32_t*>(p.sums);
  if (!p.accumulate) __builtin_memset(sums, 0, static_cast<size_t>(cols) * sizeof(int32_t));
  for (int64_t k = 0; k < p.steps; k += 8) {
    int16_t a[8];
    const B* rows[8];
    for (int64_t i = 0; i < 8; ++i) {
      a[i] = k + i < p.steps ? reinterpret_cast<const int16_t*>(p.a)[k + i] : int16_t{0};
      rows[i] = reinterpret_cast<const B*>(p.b.data + Min(k + i, p.steps - 1) * p.b.step_stride);
    }
    const I32 pairs[] = {SplatWord(a), SplatWord(a + 2), SplatWord(a + 4), SplatWord(a + 6)};
    const auto add = [&](int64_t col, auto width, auto low_width,
                         auto high_width) LW_INLINE_LAMBDA {
      I32 low = Load(sums, col, low_width), high = Load(sums, Min(col + lanes, cols), high_width);
      Unroll<4>([&]<int kPair>() LW_INLINE_LAMBDA {
        const auto even = LoadAs(bytes, rows[2 * kPair] + col, width),
                   odd = LoadAs(bytes, rows[2 * kPair + 1] + col, width);
        low = DotHalves(pairs[kPair], ToShorts(hn::InterleaveLower(bytes, even, odd)), low);
        high = DotHalves(pairs[kPair], ToShorts(hn::InterleaveUpper(bytes, even, odd)), high);
      });
      Store(low, sums, col, low_width);
      Store(high, sums, Min(col + lanes, cols), high_width);
    };
    int64_t col = 0;
    for (; col + 2 * lanes <= cols; col += 2 * lanes) add(col, Whole(), Whole(), Whole());
    if (const int64_t left = cols - col; left > 0)
      add(col, Part{left}, Part{Min(left, lanes)}, Part{Max(left - lanes, 0)});
  }
}

}  // namespace lw_internal::tile::thin::inline LW_ISA
