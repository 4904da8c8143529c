// Depthwise convolution, in which each lane has a channel. Its sums are too shallow to pay for the
// micro-kernel's padded copy of x, so a tile lists a pointer for each tap instead, as in XNNPACK.
#pragma once

#include "ops/conv/fp/close-inl.h"
#include "simd/dot.h"
#include "simd/unroll.h"
#include "tile/matrix.h"

namespace lw_internal::conv::fp::inline LW_ISA {

inline constexpr int kTilePixels = 4;
/// Where the kernel is dense, neighbouring pixels share these columns of x.
inline constexpr int kSharedCols = kTilePixels + 2;

template <bool kDense, int kNr, size_t... kIndex, class... V>
LW_INLINE void DepthwiseTile(const DepthwiseRow& r, const Outputs& outputs, const int64_t* inputs,
                             int64_t pixel, int64_t col, std::index_sequence<kIndex...> indices,
                             V... sum) {
  const auto load = [](auto from, int64_t i) LW_INLINE_LAMBDA {
    return Load(reinterpret_cast<const float*>(from), i, Whole());  // NOLINT(*-int-to-ptr)
  };
  const auto weights_at = [&](int64_t i) LW_INLINE_LAMBDA {
    return r.weights.data + (i >> 4) * r.weights.panel_stride + (i & 15) * 4;
  };
  const char* const weights[] = {weights_at(col), weights_at(col + (kNr - 1) * Lanes())};
  if constexpr (kDense) {
    Unroll<3 * kNr>([&]<int kTurn>() LW_INLINE_LAMBDA {
      constexpr int64_t kRow = kTurn / kNr, kVector = kTurn % kNr;
      const auto weight = [&](int64_t tap) LW_INLINE_LAMBDA {
        return load(weights[kVector], (3 * kRow + tap) * 16);
      };
      const F32 w0 = weight(0), w1 = weight(1), w2 = weight(2);
      Unroll<kSharedCols>([&]<int kCol>() LW_INLINE_LAMBDA {
        const F32 x = load(inputs[kRow * kSharedCols + kCol], col + kVector * Lanes());
        const auto add = [&](int i, F32 to) LW_INLINE_LAMBDA {
          const int tap = i % kNr == kVector ? kCol - i / kNr : -1;
          return tap < 0 || tap > 2 ? to : AddProducts(x, tap == 0 ? w0 : tap == 1 ? w1 : w2, to);
        };
        ((sum = add(kIndex, sum)), ...);
      });
    });
  } else {
    for (int64_t tap = 0; tap < r.taps; ++tap, inputs += kTilePixels) {
      const F32 first = load(weights[0], tap * 16), last = load(weights[1], tap * 16);
      ((sum = Fma(load(inputs[kIndex / kNr], col + int64_t{kIndex % kNr} * Lanes()),
                  kIndex % kNr == 0 ? first : last, sum)),
       ...);
    }
  }
  CloseTile<kNr>(outputs, r.first_row + pixel, r.first_row + r.pixels, col, indices, sum...);
}

/// Moves on each address that is not to the zeros. The list has room for whole vectors.
LW_INLINE void MoveInputs(int64_t* list, int64_t count, int64_t zeros, int64_t step) {
  const Tag<int64_t> tag;
  for (int64_t i = 0; i < count; i += Lanes<int64_t>()) {
    const auto v = hn::LoadU(tag, list + i);
    hn::StoreU(Select(Eq(v, zeros), v, Add(v, step)), tag, list + i);
  }
}

template <bool kDense>
[[gnu::noinline]] void DepthwiseTiles(const DepthwiseRow& given, const Outputs& outputs) {
  const DepthwiseRow r = given;
  const auto x = reinterpret_cast<int64_t>(r.x), zeros = reinterpret_cast<int64_t>(r.zeros);
  const auto input = [&](int64_t row, int64_t col) LW_INLINE_LAMBDA {
    return row == kPadding || col == kPadding ? zeros : x + row + col;
  };
  alignas(kAlignment) int64_t inputs[kDense ? 24 : kChainLength * kTilePixels];
  bool was_inside = false;  // Whether the last tile had no columns of padding.
  for (int64_t pixel = 0; pixel < r.pixels; pixel += kTilePixels) {
    const int64_t* cols = r.col_offsets + pixel * r.width;
    const int64_t span = kTilePixels * r.width;
    const bool is_inside = cols[0] != kPadding && cols[r.width - 1] != kPadding &&
                           cols[span - r.width] != kPadding && cols[span - 1] != kPadding;
    if (was_inside && is_inside) {
      const int64_t step = cols[0] - cols[-span],
                    count = kDense ? 3 * kSharedCols : r.taps * kTilePixels;
      MoveInputs(inputs, count, zeros, step);
    } else if constexpr (kDense) {
      Unroll<kSharedCols>([&]<int kCol>() LW_INLINE_LAMBDA {
        // The first taps of all pixels, and then the last pixel's others.
        const int64_t col = cols[kCol < kTilePixels ? 3 * kCol : 2 * (kTilePixels - 1) + kCol];
        Unroll<3>([&]<int kRow>() LW_INLINE_LAMBDA {
          inputs[kRow * kSharedCols + kCol] = input(r.row_offsets[kRow], col);
        });
      });
    } else {
      int64_t row = r.first_tap == 0 ? 0 : r.first_tap / r.width, col = r.first_tap - row * r.width;
      for (int64_t tap = 0; tap < r.taps; ++tap) {
        LW_UNROLL
        for (int i = 0; i < kTilePixels; ++i)
          inputs[tap * kTilePixels + i] = input(r.row_offsets[row], cols[i * r.width + col]);
        if (++col == r.width) col = 0, ++row;
      }
    }
    was_inside = is_inside;
    const auto tile = [&]<int kNr>(int64_t col) LW_INLINE_LAMBDA {
      WithEach<kTilePixels * kNr>([](int) LW_INLINE_LAMBDA { return Splat(0); },
                                  [&](auto... sum) LW_INLINE_LAMBDA {
                                    DepthwiseTile<kDense, kNr>(
                                        r, outputs, inputs, pixel, col,
                                        std::make_index_sequence<sizeof...(sum)>(), sum...);
                                  });
    };
    int64_t col = 0;
    if constexpr (!kEmulatesFma) {
      for (; col + Lanes() < r.weights.cols; col += 2 * Lanes()) tile.template operator()<2>(col);
    }
    for (; col < r.weights.cols; col += Lanes()) tile.template operator()<1>(col);
  }
}

inline void Depthwise(const DepthwiseRow& row, const Outputs& outputs) {
  if constexpr (!kEmulatesFma) {
    if (row.is_dense) return DepthwiseTiles<true>(row, outputs);
  }
  DepthwiseTiles<false>(row, outputs);
}

}  // namespace lw_internal::conv::fp::inline LW_ISA
