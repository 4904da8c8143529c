// A few rows of a times a column-major f32 b, which is how models store their weights. Each output
// is a chain in k order, so b must be transposed; here that happens in registers, on the way by.
#pragma once

#include "ops/gemm/multiply-inl.h"
#include "simd/transpose.h"

namespace lw_internal::gemm::inline LW_ISA {

#if HWY_HAVE_SCALABLE || HWY_TARGET == HWY_SSE2 || HWY_TARGET == HWY_EMU128

inline constexpr void (*kMultiplyColumns)(const Strip&) = nullptr;

#else

template <int kRows>
[[gnu::noinline]] void MultiplyColumnsOf(const Strip& strip) {
  // More than eight columns at once could fill one cache set.
  using Tag = hn::CappedTag<float, 8>;
  using V = hn::Vec<Tag>;
  constexpr int64_t kLanes = hn::MaxLanes(Tag()), kLine = 16;
  const int64_t stride = strip.b_tile_stride, a_stride = strip.a_stride, steps = strip.steps;
  const auto step = [&](V(&sums)[kRows], int64_t k, V b) LW_INLINE_LAMBDA {
    LW_UNROLL
    for (int row = 0; row < kRows; ++row) {
      sums[row] = Fma(reinterpret_cast<const float*>(strip.a + row * a_stride)[k], b, sums[row]);
    }
  };
  const auto line = [&](V(&sums)[kRows], const char* b, int64_t first) LW_INLINE_LAMBDA {
    LW_UNROLL
    for (int64_t k = first; k < first + kLine; k += 4) {
      TransposeWords(Tag(), b + 4 * k, stride,
                     [&](int64_t i, V v) LW_INLINE_LAMBDA { step(sums, k + i, v); });
    }
  };
  const auto end = [&](V(&sums)[kRows], int64_t col) LW_INLINE_LAMBDA {
    for (int64_t k = steps & -kLine; k < steps; ++k) {
      float lanes[kLanes];
      for (int64_t i = 0; i < kLanes; ++i)
        lanes[i] = ReadUnaligned<float>(strip.b + (col + i) * stride + 4 * k);
      step(sums, k, hn::LoadU(Tag(), lanes));
    }
    LW_UNROLL
    for (int row = 0; row < kRows; ++row) {
      float* to = reinterpret_cast<float*>(strip.sums + row * strip.sums_stride) + col;
      hn::StoreU(strip.accumulate ? Add(hn::LoadU(Tag(), to), sums[row]) : sums[row], Tag(), to);
    }
  };
  // Two groups of columns hide each other's latency.
  for (int64_t col = 0; col < strip.cols; col += 2 * kLanes) {
    V left[kRows], right[kRows];
    LW_UNROLL
    for (int row = 0; row < kRows; ++row) left[row] = right[row] = hn::Zero(Tag());
    for (int64_t k = 0; k + kLine <= steps; k += kLine) {
      line(left, strip.b + col * stride, k);
      line(right, strip.b + (col + kLanes) * stride, k);
    }
    end(left, col);
    end(right, col + kLanes);
  }
}

inline void MultiplyColumns(const Strip& strip) {
  static_assert(kColumnsRows == 4);
  if (strip.rows == 1) return MultiplyColumnsOf<1>(strip);
  if (strip.rows == 2) return MultiplyColumnsOf<2>(strip);
  strip.rows == 3 ? MultiplyColumnsOf<3>(strip) : MultiplyColumnsOf<4>(strip);
}
inline constexpr auto kMultiplyColumns = MultiplyColumns;

#endif

}  // namespace lw_internal::gemm::inline LW_ISA
