// Convolution with a pixel in each lane, for groups whose outputs would fill under half a vector.
// The micro-kernel reads b at one stride, and this b is a patch, so it has a loop of its own.
#pragma once

#include "ops/conv/fp/kernel.h"
#include "simd/dot.h"
#include "simd/row.h"
#include "simd/unroll.h"

namespace lw_internal::conv::fp::inline LW_ISA {

template <int kOutputs, int kNr, size_t... kIndex, class... V>
LW_INLINE void PlanarTile(const Planes& p, const float* weights, float* sums, int64_t pixel,
                          std::index_sequence<kIndex...>, V... sum) {
  for (int64_t step = 0; step < p.steps; ++step, weights += 16) {
    const float* const x = reinterpret_cast<const float*>(p.x + p.step_offsets[step]) + pixel;
    ((sum = AddProduct(weights[kIndex % kOutputs],
                       Load(x, int64_t{kIndex / kOutputs} * Lanes(), Whole()), sum)),
     ...);
  }
  const auto at = [&](int64_t i) LW_INLINE_LAMBDA {
    return i % kOutputs * p.pitch + pixel + i / kOutputs * Lanes();
  };
  if (p.accumulates) ((sum = Add(Load(sums, at(kIndex), Whole()), sum)), ...);
  (Store(sum, sums, at(kIndex), Whole()), ...);
}

template <int kOutputs>
[[gnu::noinline]] void PlanarTiles(const Planes& given, int64_t first) {
  const Planes p = given;
  constexpr int kNr = kEmulatesFma ? 1 : kOutputs == 4 ? 2 : 4;
  static_assert(kNr * kMaxLanes <= kSparePixels);
  const float* const weights = reinterpret_cast<const float*>(p.weights) + first;
  for (int64_t pixel = 0; pixel < p.pixels; pixel += kNr * Lanes()) {
    WithEach<kOutputs * kNr>([](int) LW_INLINE_LAMBDA { return Splat(0); },
                             [&](auto... sum) LW_INLINE_LAMBDA {
                               PlanarTile<kOutputs, kNr>(
                                   p, weights, p.sums + first * p.pitch, pixel,
                                   std::make_index_sequence<sizeof...(sum)>(), sum...);
                             });
  }
}

inline void MultiplyPlanes(const Planes& p) {
  for (int64_t first = 0; first < p.outputs; first += 4) {
    Unroll<4>([&]<int kLess>() LW_INLINE_LAMBDA {
      if (Min(p.outputs - first, 4) == kLess + 1) PlanarTiles<kLess + 1>(p, first);
    });
  }
}

}  // namespace lw_internal::conv::fp::inline LW_ISA
