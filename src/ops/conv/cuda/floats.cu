// Float convolution as an implicit product of pixels by outputs, one phase at a time.
#include "cuda/entries.h"
#include "ops/conv/cuda/direct.h"
#include "ops/conv/fp/points.h"
#include "tile/cuda/arithmetic/floats.h"
#include "tile/cuda/lines.h"
#include "tile/cuda/tiles.h"
#include "tile/cuda/windows.h"

namespace lw_internal::conv::fp {
namespace {

/// A batch is a group, a row is a pixel, and a step is one input of a tap.
struct PhaseProduct {
  using Arithmetic = Floats<float>;

  Layer layer;
  Phase phase;
  Windows windows = {phase.rows, phase.cols, layer.batch, layer.filter.inputs};
  int64_t batches = layer.groups, m = windows.pixels, n = layer.filter.outputs / layer.groups,
          steps = windows.steps;
  bool has_packets = HasPackets(layer.of[kA], layer.filter.inputs);
  /// A group's columns start `pitch` after the last one's.
  int64_t pitch = n;
  Lines weights = WeightsAt(layer.filter.weights.data);

  static bool HasPackets(const Image& x, int64_t inputs) {
    return x.dtype == LW_F32 && x.strides[3] == 4 && IsAligned(x.data, 16) &&
           (x.strides[0] | x.strides[1] | x.strides[2] | 4 * inputs) % 16 == 0;
  }
  Lines WeightsAt(const char* panels) const {
    return Lines::Packed(panels, LW_F32, kPanel, batches * pitch, steps).For(Along::kLines);
  }

  template <class Stage>
  struct Feeder {
    LW_INLINE Feeder(const PhaseProduct& product, const Corner& corner)
        : p(product),
          first(corner.row),
          group(corner.batch * p.windows.words * p.layer.of[kA].strides[3]),
          a(p.windows, p.layer.of[kA], group, first),
          b(p.weights, 0, corner.batch * p.pitch + corner.col) {}

    /// The product of a's negative zeros with b's zeros changes no sum.
    LW_INLINE void Fill(Stage& stage, int64_t k) {
      b.Fill(stage.b, k);
      if (p.has_packets) return a.Fill(stage.a, k, 0, 0x80000000);
      const Image& x = p.layer.of[kA];
      const Words<decltype(stage.a)> words(std::abs(x.strides[3]) <= std::abs(x.strides[2]));
      words.template Fill<2>(stage.a, [&](int line, int step) {
        const Windows::Tap tap = p.windows.TapAt(k + step);
        const Pixel corner = p.windows.CornerAt(first + line),
                    at = {corner.image, corner.row + tap.row, corner.col + tap.col};
        if (k + step >= p.steps) return -0.0f;
        return p.windows.Has(at.row, at.col) ? LoadFloat(x.At(at, tap.word).data + group, x.dtype)
                                             : 0;
      });
    }

    const PhaseProduct& p;
    int64_t first, group;
    WindowsFeeder<decltype(Stage::a)> a;
    LinesFeeder<decltype(Stage::b)> b;
  };

  struct Outputs {
    const PhaseProduct& p;
    int64_t first;

    LW_INLINE void Finish(int64_t row, int64_t col, const Quad<float>& sums, int count) const {
      FinishOutputs(p.layer, p.phase.Output(p.windows.OutputAt(row)), first + col, sums, count);
    }
  };
  LW_INLINE Outputs OutputsOf(int64_t group) const { return {*this, group * n}; }
};

/// Copies the phase's taps to panels of their own, with each group starting a packet.
lw_status GatherWeights(const Call& call, const PhaseProduct& p) {
  const int64_t count = RoundUp(p.weights.count, kPanel) * p.steps;
  return ForEachOnGpu(call, count, [=] __device__(int64_t i) {
    const int64_t step = i / kPanel % p.steps, col = i / kPanel / p.steps * kPanel + i % kPanel;
    const int64_t tap = step / p.windows.words, group = col / p.pitch, within = col % p.pitch;
    reinterpret_cast<float*>(p.weights.matrix.data)[i] =
        group >= p.batches || within >= p.n
            ? 0
            : p.layer.filter.Weight(group * p.n + within, p.phase.rows.Tap(tap / p.phase.cols.taps),
                                    p.phase.cols.Tap(tap % p.phase.cols.taps),
                                    step % p.windows.words);
  });
}

lw_status RunPhase(const Call& call, const Layer& layer, const Phase& phase) {
  PhaseProduct p = {layer, phase};
  if (p.n < 8) {
    // These groups are too narrow to fill tiles, so each output gets a thread.
    const Divisor by_outputs(layer.filter.outputs);
    return ForEachOnGpu(call, p.m * layer.filter.outputs, [=] __device__(int64_t i) {
      const int64_t output = by_outputs.Divide(i);
      const Pixel pixel = p.windows.OutputAt(i);
      FinishOutputs(p.layer, p.phase.Output(pixel), output,
                    Packet<float, 1>{{SumDirectly(p.layer, p.phase, pixel, output)}});
    });
  }
  if (layer.filter.is_packed && !layer.is_transposed && (p.batches == 1 || p.n % 4 == 0))
    return MultiplyInTiles(call, p);
  p.pitch = RoundUp(p.n, 4);
  const int64_t bytes =
      Min(SaturatingProduct(RoundUp(p.batches * p.pitch, kPanel), 4 * p.steps), kMaxSpan);
  return MultiplyInTiles(call, p, bytes, [&](PhaseProduct& product, char* scratch) {
    product.weights = product.WeightsAt(scratch);
    return GatherWeights(call, product);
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
