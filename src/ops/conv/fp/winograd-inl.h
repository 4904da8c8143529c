// Winograd's transforms of one tile, with a channel in each lane.
#pragma once

#include "ops/conv/fp/kernel.h"
#include "ops/conv/fp/transforms.h"
#include "simd/row.h"

namespace lw_internal::conv::fp::inline LW_ISA {

template <int kSide>
void TransformTile(const float* const* pixels, int64_t channels, float* points, int64_t pitch) {
  constexpr int kPointsSide = Tiling<kSide>::kPointsSide;
  alignas(kAlignment) float half_done[kPointsSide][kPointsSide][kMaxLanes];
  ForEachVector(0, channels, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
#pragma GCC unroll 4
    for (int col = 0; col < kPointsSide; ++col) {
      TransformInputs(
          Tiling<kSide>(),
          [&](int row)
              LW_INLINE_LAMBDA { return Load(pixels[row * kSquareInputs + col], i, width); },
          [&](int row, F32 v) LW_INLINE_LAMBDA { Store(v, half_done[row][col], 0, Whole()); });
    }
#pragma GCC unroll 4
    for (int row = 0; row < kPointsSide; ++row) {
      float* const to = points + row * kPointsSide * pitch + i;
      TransformInputs(
          Tiling<kSide>(),
          [&](int col) LW_INLINE_LAMBDA { return Load(half_done[row][col], 0, Whole()); },
          [&](int col, F32 v) LW_INLINE_LAMBDA { Store(v, to, col * pitch, Whole()); });
    }
  });
}

template <int kSide>
bool TransformProducts(const float* points, int64_t pitch, int64_t cols, int64_t width,
                       const Outputs& outputs) {
  constexpr int kPointsSide = Tiling<kSide>::kPointsSide;
  alignas(kAlignment) float half_done[kSide][kPointsSide][kMaxLanes];
  float* const sums = outputs.sums;
  const int64_t sums_pitch = outputs.pitch;
  auto flaws = Bits(Splat(0));  // x - x is +0 unless x is not finite.
  for (int64_t i = 0; i < cols; i += Lanes()) {
#pragma GCC unroll 4
    for (int col = 0; col < kPointsSide; ++col) {
      const float* const from = points + col * pitch + i;
      TransformSums(
          Tiling<kSide>(),
          [&](int row) LW_INLINE_LAMBDA { return Load(from, row * kPointsSide * pitch, Whole()); },
          [&](int row, F32 v) LW_INLINE_LAMBDA { Store(v, half_done[row][col], 0, Whole()); });
    }
#pragma GCC unroll 4
    for (int row = 0; row < kSide; ++row) {
      float* const to = sums + row * width * sums_pitch + i;
      TransformSums(
          Tiling<kSide>(),
          [&](int col) LW_INLINE_LAMBDA { return Load(half_done[row][col], 0, Whole()); },
          [&](int col, F32 v) LW_INLINE_LAMBDA {
            flaws = Or(flaws, Bits(Sub(v, v)));
            Store(v, to, col * sums_pitch, Whole());
          });
    }
  }
  return AllBelow(FromBits(flaws), 1);
}

}  // namespace lw_internal::conv::fp::inline LW_ISA
