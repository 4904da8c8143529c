// Convolution by Winograd's tiles. A unit transforms some tiles' inputs once. Then, for a few
// outputs at a time, it takes one product for each of the 36 points, and transforms their sums.
#include <algorithm>

#include "core/call.h"
#include "ops/conv/fp/copies.h"
#include "ops/conv/fp/patch.h"
#include "ops/conv/fp/points.h"
#include "ops/conv/fp/writer.h"

namespace lw_internal::conv::fp {
namespace {

constexpr int64_t kTilePixels = kTileSide * kTileSide;

Partition PartitionOf(const Device& device, const Layer& layer, int64_t tiles) {
  const Tuning& tuning = *device.tuning;
  const Filter& f = layer.filter;
  const int64_t most = std::clamp<int64_t>(
      tuning.float_patch_bytes / (4 * kPoints * OddLines(f.inputs)), 1, tuning.winograd_tiles);
  const int64_t work = SaturatingProduct(tiles * f.outputs, kPoints * (f.inputs + 1));
  const int64_t tasks = TaskCount(device, work, tuning.task_work);
  // Cutting the tiles streams the filter again, and cutting the outputs transforms x again.
  const Side rows = {tiles, most >= 12 ? 6 : 1, CeilDiv(tiles, most)};
  return Divide(1, rows, {f.outputs, kPanel}, tasks,
                tiles >= 24 * tasks ? Prefer::kRows : Prefer::kColumns);
}

struct TilePlan {
  TilePlan(const Device& device, const Layer& layer)
      : helpers(device),
        down(TilesOf(layer.rows)),
        across(TilesOf(layer.cols)),
        partition(PartitionOf(device, layer, layer.batch * down.outputs * across.outputs)),
        nc(Min(partition.nc, device.tuning->winograd_nc)),
        inputs_pitch(OddLines(layer.filter.inputs)),
        inputs_plane(OddLines(partition.mc * inputs_pitch)),
        products_plane(OddLines((partition.mc + kSpareRows) * nc)),
        writer(scratch, kTilePixels, nc),
        inputs(scratch.Take(4 * kPoints * inputs_plane)),
        products(scratch.Take(4 * kPoints * products_plane)),
        patch(scratch.Take(4 * kPoints * inputs_pitch)),
        zeros(scratch.Take(4 * inputs_pitch)),
        offsets(scratch.Take(8 * kChainLength)),
        pointers(scratch.Take(8 * (Max(partition.mc, kTilePixels) + kSpareRows))),
        direct(scratch.Take(4 * (kTilePixels + kSpareRows) * nc)) {}

  Helpers helpers;
  Axis down, across;
  Partition partition;  // Its rows are tiles.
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
        scratch_(scratch),
        block_(plan.partition.At(unit, true)),
        channels_(layer.filter.inputs),
        phase_(layer.PhaseAt(0)),
        transformed_(Transformed(layer.filter)),
        writer_(plan.helpers, layer, plan.writer, scratch) {}

  void Run() {
    std::fill_n(Part<float>(plan_.zeros), channels_, 0);
    for (int64_t i = 0; i < block_.rows; ++i) TransformInputs(i);
    for (int64_t done = 0; done < block_.cols; done += plan_.nc) {
      const int64_t first = block_.col + done, count = Min(plan_.nc, block_.cols - done);
      MultiplyPoints(first, count);
      writer_.SetChannels(first, count);
      for (int64_t i = 0; i < block_.rows; ++i) FinishTile(i, first, count);
    }
  }

 private:
  template <class T>
  T* Part(int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }
  Pixel TileAt(int64_t i) const { return PixelAt(plan_.down, plan_.across, block_.row + i); }

  const float* CopyTile(const Pixel& tile) const {
    CopyPatch(plan_.helpers.copies, layer_, tile.image, 1, {plan_.down, tile.row, 1},
              {plan_.across, tile.col, 1}, {0, channels_, 1, plan_.inputs_pitch},
              Part<float>(plan_.patch));
    return Part<float>(plan_.patch);
  }

  void TransformInputs(int64_t i) const {
    const Image& x = layer_.of[kA];
    const Pixel tile = TileAt(i);
    const float* const patch = x.dtype == LW_F32 && x.strides[3] == 4 ? nullptr : CopyTile(tile);
    const float* pixels[kPoints];
    for (int64_t row = 0, at = 0; row < kPointsSide; ++row) {
      for (int64_t col = 0; col < kPointsSide; ++col, ++at) {
        const Pixel pixel = {tile.image, plan_.down.Input(tile.row, row),
                             plan_.across.Input(tile.col, col)};
        pixels[at] = patch != nullptr ? patch + at * plan_.inputs_pitch
                     : plan_.down.Has(pixel.row) && plan_.across.Has(pixel.col)
                         ? reinterpret_cast<const float*>(x.data + x.Offset(pixel))
                         : Part<float>(plan_.zeros);
      }
    }
    kernels_.transform_inputs(pixels, channels_, Part<float>(plan_.inputs) + i * plan_.inputs_pitch,
                              plan_.inputs_plane);
  }

  /// Lists `rows` rows of a, with `at(row)` as each one's address.
  template <class At>
  const char* const* ListRows(int64_t rows, const At& at) const {
    const char** const list = Part<const char*>(plan_.pointers);
    for (int64_t i = 0; i < rows + kSpareRows; ++i)
      list[i] = reinterpret_cast<const char*>(at(Min(i, rows - 1)));
    return list;
  }

  void MultiplyPoints(int64_t first, int64_t count) const {
    auto* const offsets = Part<int64_t>(plan_.offsets);
    for (int64_t i = 0; i < Min(channels_, kChainLength); ++i) offsets[i] = 4 * i;
    Product product = {};
    product.rows = block_.rows;
    product.step_offsets = offsets;
    product.b = {transformed_.At(first, 0, 0, 0), count, kLineBytes,
                 transformed_.weights.strides[0]};
    for (int64_t point = 0; point < kPoints; ++point) {
      const float* const inputs = Part<float>(plan_.inputs) + point * plan_.inputs_plane;
      float* const sums = Part<float>(plan_.products) + point * plan_.products_plane;
      if (channels_ == 0) std::fill_n(sums, plan_.products_plane, 0);
      for (int64_t k = 0; k < channels_; k += kChainLength) {
        product.steps = Min(kChainLength, channels_ - k);
        product.a_rows =
            ListRows(block_.rows, [&](int64_t i) { return inputs + i * plan_.inputs_pitch + k; });
        const char* const next = product.b.data + product.steps * kLineBytes;
        kernels_.multiply(product, {sums, plan_.nc, k > 0, nullptr}, next);
        product.b.data = next;
      }
    }
  }

  void FinishTile(int64_t i, int64_t first, int64_t count) {
    const Pixel tile = TileAt(i), corner = {tile.image, tile.row * kTileSide, tile.col * kTileSide};
    const int64_t width = Min(kTileSide, layer_.cols.outputs - corner.col);
    writer_.SetPixels(phase_, corner, {1, Min(kTileSide, layer_.rows.outputs - corner.row), width});
    const Outputs outputs = writer_.For(true, false);
    if (!kernels_.transform_sums(Part<float>(plan_.products) + i * plan_.nc, plan_.products_plane,
                                 count, width, outputs))
      Rescue(tile, width, first, count, outputs);
    writer_.FinishSums();
  }

  /// Replaces the sums that are not finite with direct ones.
  void Rescue(const Pixel& tile, int64_t width, int64_t first, int64_t count,
              const Outputs& outputs) const {
    const float* const patch = CopyTile(tile);
    const auto place = [&](int64_t index, int64_t side) {
      return (index / side * kPointsSide + index % side) * plan_.inputs_pitch;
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
