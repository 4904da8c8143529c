// Float convolution as an implicit product of pixels by outputs, one phase at a time.
#include "cuda/entries.h"
#include "ops/conv/cuda/direct.h"
#include "ops/conv/fp/points.h"
#include "tile/cuda/tiles.h"

namespace lw_internal::conv::fp {
namespace {

/// A batch is a group, a row is a pixel, and a step is one input of a tap.
struct PhaseProduct {
  using Arithmetic = Floats<float>;
  static const bool a_along_steps = true, b_along_steps = false;

  Layer layer;
  Phase phase;
  int64_t batches = layer.groups, m = layer.batch * phase.rows.outputs * phase.cols.outputs,
          n = layer.filter.outputs / layer.groups;
  int64_t inputs = layer.filter.inputs, steps = phase.rows.taps * phase.cols.taps * inputs;

  LW_INLINE auto A(int64_t group, int64_t index) const {
    const Pixel pixel = PixelAt(phase.rows, phase.cols, Min(index, m - 1));
    return [this, pixel, first = group * inputs](int64_t step) {
      Quad<float> quad = {};
#pragma unroll 1
      for (int64_t k = step; k < step + 4; ++k) {
        if (k >= steps) {
          quad.Push(-0.0f);  // Its product with b's +0 changes no sum.
          continue;
        }
        const int64_t tap = k / inputs;
        quad.Push(layer.Input(phase.Input(pixel, tap / phase.cols.taps, tap % phase.cols.taps),
                              first + k % inputs));
      }
      return quad;
    };
  }

  LW_INLINE auto B(int64_t group, int64_t first) const {
    return [this, group, first](int64_t step) {
      Quad<float> quad = {};
      if (step >= steps) return quad;
      const int64_t tap = step / inputs, row = phase.rows.Tap(tap / phase.cols.taps),
                    col = phase.cols.Tap(tap % phase.cols.taps);
#pragma unroll 1
      for (int64_t i = first; i < first + 4; ++i)
        quad.Push(i < n ? layer.filter.Weight(group * n + i, row, col, step % inputs) : 0);
      return quad;
    };
  }

  struct Outputs {
    const PhaseProduct& p;
    int64_t first;

    LW_INLINE void Finish(int64_t row, int64_t col, float sum) const {
      FinishOutput(p.layer, p.phase.Output(PixelAt(p.phase.rows, p.phase.cols, row)), first + col,
                   sum);
    }
  };
  LW_INLINE Outputs OutputsOf(int64_t group) const { return {*this, group * n}; }
};

lw_status RunPhase(const Call& call, const Layer& layer, const Phase& phase) {
  const PhaseProduct product = {layer, phase};
  if (product.n >= 8) return MultiplyInTiles(call, product);
  // These groups are too narrow to fill tiles, so each output gets a thread.
  const int64_t outputs = layer.filter.outputs;
  return ForEachOnGpu(call, product.m * outputs, [=] __device__(int64_t i) {
    const Pixel pixel = PixelAt(phase.rows, phase.cols, i / outputs);
    FinishOutput(layer, phase.Output(pixel), i % outputs,
                 SumDirectly(layer, phase, pixel, i % outputs));
  });
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Layer& layer) {
  if (layer.tile != 0) return RunWinogradOnCuda(call, layer);
  for (int64_t i = 0; i < layer.phases(); ++i) LW_TRY(RunPhase(call, layer, layer.PhaseAt(i)));
  return LW_OK;
}

lw_status PackOnCuda(const Call& call, const Filter& plain, const FloatFilterLayout& layout,
                     char* body) {
  const Filter packed = PackedFilter(layout, body),
               transformed = Transformed(packed, layout.tile());
  const bool transforms = layout.tile() != 0;
  const int64_t outputs = layout.panels() * kPanel;
  return ForEachOnGpu(call, outputs * plain.inputs, [=] __device__(int64_t i) {
    const int64_t output = i % outputs, input = i / outputs;
    for (int64_t tap = 0; output < plain.outputs && tap < plain.height * plain.width; ++tap) {
      const int64_t row = tap / plain.width, col = tap % plain.width;
      *reinterpret_cast<float*>(packed.At(output, row, col, input)) =
          plain.Weight(output, row, col, input);
    }
    if (transforms) TransformWeights<1>(packed, transformed, output, input);
  });
}

}  // namespace lw_internal::conv::fp
