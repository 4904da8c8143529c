// Winograd's tiles, a slab of them at a time: a transform, a product for each point, and another
// transform.
#include "ops/conv/cuda/direct.h"
#include "ops/conv/fp/transforms.h"
#include "tile/cuda/arithmetic/floats.h"
#include "tile/cuda/lines.h"
#include "tile/cuda/tiles.h"

namespace lw_internal::conv::fp {
namespace {

constexpr int64_t kSlabBytes = 128 << 20;

/// A batch is a point, a row is a tile, and a step is an input channel.
template <int kSide>
struct Slab {
  using Arithmetic = Floats<float, Tiling<kSide>::kChain>;

  Layer layer;
  int64_t first, m;
  int64_t batches = Tiling<kSide>::kPoints, n = layer.filter.outputs, steps = layer.filter.inputs;
  Phase phase = layer.PhaseAt(0);
  float *inputs = nullptr, *sums = nullptr;  // [points, tiles, channels]
  Lines a = {}, b = {};

  void Place(char* scratch) {
    sums = reinterpret_cast<float*>(scratch);
    inputs = sums + batches * m * n;
    a = Lines::Plain({reinterpret_cast<char*>(inputs), 4 * steps, 4, LW_F32}, m, steps)
            .For(Along::kSteps);
    const Image weights = Transformed(layer.filter, kSide).weights;
    b = Lines::Packed(weights.data, LW_F32, kPanel, n, steps).For(Along::kLines);
    b.panel_bytes = weights.strides[0];
  }

  template <class Stage>
  struct Feeder : MatricesFeeder<Stage> {
    LW_INLINE Feeder(const Slab& s, const Corner& corner)
        : MatricesFeeder<Stage>{{s.a, 4 * corner.batch * s.m * s.steps, corner.row},
                                {s.b, corner.batch * s.steps * kLineBytes, corner.col}} {}
  };

  struct Outputs {
    Matrix sums;

    LW_INLINE void Finish(int64_t row, int64_t col, const Quad<float>& quad, int count) const {
      WriteRow(quad, sums.From(row, col), count);
    }
  };
  LW_INLINE Outputs OutputsOf(int64_t point) const {
    return {{reinterpret_cast<char*>(sums + point * m * n), 4 * n, 4, LW_F32}};
  }

  /// The first output of a tile.
  LW_INLINE Pixel CornerOf(int64_t tile) const {
    const Pixel at = PixelAt(TilesOf(layer.rows, kSide), TilesOf(layer.cols, kSide), first + tile);
    return {at.image, at.row * kSide, at.col * kSide};
  }
};

template <int kSide>
lw_status TransformTiles(const Call& call, const Slab<kSide>& s) {
  return ForEachOnGpu(call, s.m * s.steps, [=] __device__(int64_t i) {
    constexpr int kPointsSide = Tiling<kSide>::kPointsSide;
    const Pixel corner = s.CornerOf(i / s.steps);
    F32 half_done[kPointsSide][kPointsSide];
#pragma unroll
    for (int col = 0; col < kPointsSide; ++col) {
      TransformInputs(
          Tiling<kSide>(),
          [&](int row) {
            return Splat(s.layer.Input(s.phase.Input(corner, row, col), i % s.steps));
          },
          [&](int row, F32 v) { half_done[row][col] = v; });
    }
#pragma unroll
    for (int row = 0; row < kPointsSide; ++row) {
      TransformInputs(
          Tiling<kSide>(), [&](int col) { return half_done[row][col]; },
          [&](int col, F32 v) {
            s.inputs[(row * kPointsSide + col) * s.m * s.steps + i] = v.value;
          });
    }
  });
}

template <int kSide>
lw_status FinishTiles(const Call& call, const Slab<kSide>& s) {
  return ForEachOnGpu(call, s.m * s.n, [=] __device__(int64_t i) {
    constexpr int kPointsSide = Tiling<kSide>::kPointsSide;
    F32 half_done[kSide][kPointsSide];
    Packet<float, kSide * kSide> sums = {};
#pragma unroll
    for (int col = 0; col < kPointsSide; ++col) {
      TransformSums(
          Tiling<kSide>(),
          [&](int row) { return Splat(s.sums[(row * kPointsSide + col) * s.m * s.n + i]); },
          [&](int row, F32 v) { half_done[row][col] = v; });
    }
#pragma unroll
    for (int row = 0; row < kSide; ++row)
      TransformSums(
          Tiling<kSide>(), [&](int col) { return half_done[row][col]; },
          [&](int, F32 v) { sums.Push(v.value); });
    const Pixel corner = s.CornerOf(i / s.n);
#pragma unroll 1
    for (int at = 0; at < kSide * kSide; ++at, sums.Push(0)) {
      const Pixel pixel = {corner.image, corner.row + at / kSide, corner.col + at % kSide};
      if (pixel.row >= s.layer.rows.outputs || pixel.col >= s.layer.cols.outputs) continue;
      const float sum = sums.of[0];
      FinishOutputs(
          s.layer, pixel, i % s.n,
          Packet<float, 1>{{IsFinite(sum) ? sum : SumDirectly(s.layer, s.phase, pixel, i % s.n)}});
    }
  });
}

template <int kSide>
lw_status RunTiles(const Call& call, const Layer& layer) {
  constexpr int64_t kPoints = Tiling<kSide>::kPoints;
  const int64_t tiles =
      layer.batch * TilesOf(layer.rows, kSide).outputs * TilesOf(layer.cols, kSide).outputs;
  const int64_t tile_bytes = 4 * kPoints * (layer.filter.inputs + layer.filter.outputs);
  const int64_t most = CeilDiv(kSlabBytes, tile_bytes);
  for (int64_t first = 0; first < tiles; first += most) {
    const Slab<kSide> slab = {layer, first, Min(most, tiles - first)};
    const auto prepare = [&](Slab<kSide>& s, char* scratch) {
      s.Place(scratch);
      return TransformTiles(call, s);
    };
    LW_TRY(MultiplyInTiles(call, slab, slab.m * tile_bytes, prepare, FinishTiles<kSide>));
  }
  return LW_OK;
}

}  // namespace

lw_status RunWinogradOnCuda(const Call& call, const Layer& layer) {
  return layer.tile == 2 ? RunTiles<2>(call, layer) : RunTiles<4>(call, layer);
}

}  // namespace lw_internal::conv::fp
