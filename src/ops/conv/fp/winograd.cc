// Convolution by Winograd's tiles. A unit transforms some tiles' inputs once. Then, for a few
// outputs at a time, it takes one product for each of their points, and transforms their sums.
#include <algorithm>

#include "core/call.h"
#include "ops/conv/fp/copies.h"
#include "ops/conv/fp/patch.h"
#include "ops/conv/fp/points.h"
#include "ops/conv/fp/writer.h"

namespace lw_internal::conv::fp {
namespace {

constexpr int64_t kSquarePixels = kSquare * kSquare, kSquareArea = kSquareInputs * kSquareInputs;

Partition PartitionOf(const Device& device, const Layer& layer, int64_t squares) {
  const Tuning& tuning = *device.tuning;
  const Filter& f = layer.filter;
  const int64_t points = layer.tile == 2 ? 4 * Tiling<2>::kPoints : Tiling<4>::kPoints;
  const int64_t most =
      std::clamp<int64_t>(tuning.float_patch_bytes / (4 * points * OddLines(f.inputs)), 1,
                          tuning.winograd_tiles * layer.tile / kSquare);
  const int64_t work = SaturatingProduct(squares * f.outputs, points * (f.inputs + 1));
  const int64_t tasks = TaskCount(device, work, tuning.task_work);
  // Cutting the squares streams the filter again, and cutting the outputs transforms x again.
  const Side rows = {squares, most < 12 ? 1 : layer.tile == 2 ? 3 : 6, CeilDiv(squares, most)};
  return Divide(1, rows, {f.outputs, kPanel}, tasks,
                squares >= 6 * layer.tile * tasks ? Prefer::kRows : Prefer::kColumns);
}

struct TilePlan {
  TilePlan(const Device& device, const Layer& layer)
      : helpers(device),
        down(TilesOf(layer.rows, kSquare)),
        across(TilesOf(layer.cols, kSquare)),
        partition(PartitionOf(device, layer, layer.batch * down.outputs * across.outputs)),
        points((layer.tile + 2) * (layer.tile + 2)),
        tiles(partition.mc * kSquarePixels / (layer.tile * layer.tile)),
        nc(Min(partition.nc, device.tuning->winograd_nc)),
        inputs_pitch(OddLines(layer.filter.inputs)),
        inputs_plane(OddLines(tiles * inputs_pitch)),
        products_plane(OddLines((tiles + kSpareRows) * nc)),
        writer(scratch, kSquarePixels, nc),
        inputs(scratch.Take(4 * points * inputs_plane)),
        products(scratch.Take(4 * points * products_plane)),
        patch(scratch.Take(4 * kSquareArea * inputs_pitch)),
        zeros(scratch.Take(4 * inputs_pitch)),
        offsets(scratch.Take(8 * kChainLength)),
        pointers(scratch.Take(8 * (Max(tiles, kSquarePixels) + kSpareRows))),
        direct(scratch.Take(4 * (kSquarePixels + kSpareRows) * nc)) {
    helpers.ConsiderOuter(device, {tiles, nc, layer.filter.inputs}, scratch);
  }

  Helpers helpers;
  Axis down, across;
  Partition partition;    // Its rows are squares.
  int64_t points, tiles;  // Of a tile, and the most in a unit.
  int64_t nc;
  int64_t inputs_pitch, inputs_plane, products_plane;  // Floats between tiles, and between points.
  ScratchLayout scratch;
  Writer::Room writer;
  int64_t inputs, products, patch, zeros, offsets, pointers, direct;
};

class TileUnit {
 public:
  TileUnit(const Layer& layer, const TilePlan& plan, int64_t unit, char* scratch)
      : layer_(layer),
        plan_(plan),
        kernels_(plan.helpers.kernels),
        transforms_(kernels_.tiles[layer.tile / 4]),
        scratch_(scratch),
        block_(plan.partition.At(unit, true)),
        channels_(layer.filter.inputs),
        phase_(layer.PhaseAt(0)),
        transformed_(Transformed(layer.filter, layer.tile)),
        writer_(plan.helpers, layer, plan.writer, scratch) {}

  void Run() {
    std::fill_n(Part<float>(plan_.zeros), channels_, 0);
    int64_t tiles = 0;
    for (int64_t i = 0; i < block_.rows; ++i) TransformInputs(SquareAt(i), tiles);
    for (int64_t done = 0; done < block_.cols; done += plan_.nc) {
      const int64_t first = block_.col + done, count = Min(plan_.nc, block_.cols - done);
      MultiplyPoints(tiles, first, count);
      writer_.SetChannels(first, count);
      for (int64_t i = 0, tile = 0; i < block_.rows; ++i)
        FinishSquare(SquareAt(i), tile, first, count);
    }
  }

 private:
  template <class T>
  T* Part(int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }
  Pixel SquareAt(int64_t i) const { return PixelAt(plan_.down, plan_.across, block_.row + i); }
  Pixel ExtentsOf(const Pixel& square) const {
    return {1, Min(kSquare, layer_.rows.outputs - square.row * kSquare),
            Min(kSquare, layer_.cols.outputs - square.col * kSquare)};
  }

  /// Calls `body(row, col)` with the first output of each tile that a square needs. It goes from
  /// right to left, so that what overhangs a row is replaced.
  template <class Body>
  void ForEachTile(const Pixel& extents, const Body& body) const {
    const int64_t side = layer_.tile;
    for (int64_t row = 0; row < extents.row; row += side) {
      for (int64_t col = (extents.col - 1) & -side; col >= 0; col -= side) body(row, col);
    }
  }

  const float* CopySquare(const Pixel& square) const {
    CopyPatch(plan_.helpers.copies, layer_, square.image, 1, {plan_.down, square.row, 1},
              {plan_.across, square.col, 1}, {0, channels_, 1, plan_.inputs_pitch},
              Part<float>(plan_.patch));
    return Part<float>(plan_.patch);
  }

  /// `tile` counts the unit's.
  void TransformInputs(const Pixel& square, int64_t& tile) const {
    const Image& x = layer_.of[kA];
    const float* const patch =
        x.dtype == LW_F32 && x.strides[3] == 4 ? nullptr : CopySquare(square);
    const float* pixels[kSquareArea];
    for (int64_t row = 0, at = 0; row < kSquareInputs; ++row) {
      for (int64_t col = 0; col < kSquareInputs; ++col, ++at) {
        const Pixel pixel = {square.image, plan_.down.Input(square.row, row),
                             plan_.across.Input(square.col, col)};
        pixels[at] = patch != nullptr ? patch + at * plan_.inputs_pitch
                     : plan_.down.Has(pixel.row) && plan_.across.Has(pixel.col)
                         ? reinterpret_cast<const float*>(x.data + x.Offset(pixel))
                         : Part<float>(plan_.zeros);
      }
    }
    ForEachTile(ExtentsOf(square), [&](int64_t row, int64_t col) {
      transforms_.inputs(pixels + row * kSquareInputs + col, channels_,
                         Part<float>(plan_.inputs) + tile++ * plan_.inputs_pitch,
                         plan_.inputs_plane);
    });
  }

  /// Lists `rows` rows of a, with `at(row)` as each one's address.
  template <class At>
  const char* const* ListRows(int64_t rows, const At& at) const {
    const char** const list = Part<const char*>(plan_.pointers);
    for (int64_t i = 0; i < rows + kSpareRows; ++i)
      list[i] = reinterpret_cast<const char*>(at(Min(i, rows - 1)));
    return list;
  }

  void MultiplyPoints(int64_t tiles, int64_t first, int64_t count) const {
    const int64_t chain = layer_.tile == 2 ? Tiling<2>::kChain : Tiling<4>::kChain;
    auto* const offsets = Part<int64_t>(plan_.offsets);
    for (int64_t i = 0; i < Min(channels_, chain); ++i) offsets[i] = 4 * i;
    Product product = {};
    product.rows = tiles;
    product.step_offsets = offsets;
    product.b = {transformed_.At(first, 0, 0, 0), count, kLineBytes,
                 transformed_.weights.strides[0]};
    for (int64_t point = 0; point < plan_.points; ++point) {
      const float* const inputs = Part<float>(plan_.inputs) + point * plan_.inputs_plane;
      float* const sums = Part<float>(plan_.products) + point * plan_.products_plane;
      if (channels_ == 0) std::fill_n(sums, plan_.products_plane, 0);
      for (int64_t k = 0; k < channels_; k += chain) {
        product.steps = Min(chain, channels_ - k);
        product.a_rows =
            ListRows(tiles, [&](int64_t i) { return inputs + i * plan_.inputs_pitch + k; });
        const char* const next = product.b.data + product.steps * kLineBytes;
        plan_.helpers.Multiply(product, {sums, plan_.nc, k > 0, nullptr}, next, scratch_);
        product.b.data = next;
      }
    }
  }

  void FinishSquare(const Pixel& square, int64_t& tile, int64_t first, int64_t count) {
    const Pixel extents = ExtentsOf(square);
    writer_.SetPixels(phase_, {square.image, square.row * kSquare, square.col * kSquare}, extents);
    const Outputs outputs = writer_.For(true, false);
    bool is_finite = true;
    ForEachTile(extents, [&](int64_t row, int64_t col) {
      Outputs part = outputs;
      part.sums += (row * extents.col + col) * part.pitch;
      is_finite &= transforms_.sums(Part<float>(plan_.products) + tile++ * plan_.nc,
                                    plan_.products_plane, count, extents.col, part);
    });
    if (!is_finite) Rescue(square, extents.col, first, count, outputs);
    writer_.FinishSums();
  }

  /// Replaces the sums that are not finite with direct ones.
  void Rescue(const Pixel& square, int64_t width, int64_t first, int64_t count,
              const Outputs& outputs) const {
    const float* const patch = CopySquare(square);
    const auto place = [&](int64_t index, int64_t side) {
      return (index / side * kSquareInputs + index % side) * plan_.inputs_pitch;
    };
    auto* const offsets = Part<int64_t>(plan_.offsets);
    auto* const direct = Part<float>(plan_.direct);
    Product product = {};
    product.rows = writer_.rows();
    product.a_rows = ListRows(product.rows, [&](int64_t i) { return patch + place(i, width); });
    product.step_offsets = offsets;
    for (int64_t k = 0, depth = 9 * channels_; k < depth; k += kChainLength) {
      product.steps = Min(kChainLength, depth - k);
      for (int64_t i = 0; i < product.steps; ++i)
        offsets[i] = 4 * (place((k + i) / channels_, 3) + (k + i) % channels_);
      product.b = PanelsInPlace(layer_.filter, phase_, {k, product.steps, first, count});
      kernels_.multiply(product, {direct, plan_.nc, k > 0, nullptr}, nullptr);
    }
    for (int64_t row = 0; row < product.rows; ++row) {
      float* const sums = outputs.sums + row * outputs.pitch;
      for (int64_t col = 0; col < count; ++col)
        sums[col] = IsFinite(sums[col]) ? sums[col] : direct[row * plan_.nc + col];
    }
  }

  const Layer& layer_;
  const TilePlan& plan_;
  const Kernels& kernels_;
  const Transforms& transforms_;
  char* scratch_;
  Block block_;
  int64_t channels_;
  Phase phase_;
  Filter transformed_;
  Writer writer_;
};

}  // namespace

lw_status RunWinograd(const Call& call, const Layer& layer) {
  const TilePlan plan(call.device(), layer);
  return plan.scratch.Run(
      call.op(), call.device(), plan.partition,
      [&](int64_t unit, char* scratch) { TileUnit(layer, plan, unit, scratch).Run(); });
}

}  // namespace lw_internal::conv::fp
