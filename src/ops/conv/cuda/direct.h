// One output of a float convolution, by one thread.
#pragma once

#include "ops/conv/fp/layer.h"
#include "tile/cuda/epilogue.h"

namespace lw_internal::conv::fp {

/// `pixel` is one of the phase's.
LW_INLINE float SumDirectly(const Layer& layer, const Phase& phase, const Pixel& pixel,
                            int64_t output) {
  const Filter& f = layer.filter;
  const int64_t first = output / (f.outputs / layer.groups) * f.inputs;
  float total = -0.0f, chain = 0;
  int64_t length = 0;
  for (int64_t row = 0; row < phase.rows.taps; ++row) {
    for (int64_t col = 0; col < phase.cols.taps; ++col) {
      const Pixel input = phase.Input(pixel, row, col);
      for (int64_t i = 0; i < f.inputs; ++i, ++length) {
        if (length == kChainLength) total += chain, chain = 0, length = 0;
        chain = fmaf(layer.Input(input, first + i),
                     f.Weight(output, phase.rows.Tap(row), phase.cols.Tap(col), i), chain);
      }
    }
  }
  return total + chain;
}

/// `pixel` is one of y's.
template <int kCount>
LW_INLINE void FinishOutputs(const Layer& layer, const Pixel& pixel, int64_t output,
                             const Packet<float, kCount>& sums, int count = kCount) {
  Finish(layer.epilogue, [&](Role role) { return layer.of[role].At(pixel, output); }, sums, count);
}

lw_status RunWinogradOnCuda(const Call& call, const Layer& layer);

}  // namespace lw_internal::conv::fp
