#include "ops/conv/fp/plan.h"

namespace lw_internal::conv::fp {
namespace {

/// A box this wide, and a few rows tall, copies little of its neighbours' inputs.
constexpr int64_t kBoxWidth = 64;
/// Tasks prefer to cut the pixels, until a box has so few that streaming the filter would show.
constexpr int64_t kFewPixels = 48;
/// No block's list of a depthwise kernel's columns takes more.
constexpr int64_t kListBytes = 1 << 18;
/// Each has its spare pixels, which would outgrow the patch.
constexpr int64_t kMostPlanes = 2048;

Axis Largest(const Layer& layer, const Axis& axis) {
  if (!layer.is_transposed) return axis;
  PhaseAxis phase = TransposedPhase(axis, 0);
  phase.taps = CeilDiv(axis.taps, phase.tap_step);
  return phase;  // NOLINT(cppcoreguidelines-slicing)
}

/// The size of equal parts, each at most `most`.
int64_t EvenPart(int64_t extent, int64_t most) {
  return CeilDiv(extent, CeilDiv(extent, Max(most, 1)));
}

int64_t Count(const Pixel& box) { return box.image * box.row * box.col; }

}  // namespace

int64_t Blocking::PitchFor(int64_t cols) const {
  if (is_depthwise) return RoundUp(cols, kPanel);
  // At a power of two, a tile's pixels would share a few sets of the cache.
  return inputs % 256 == 0 ? inputs + kPanel : inputs;
}

int64_t Blocking::PatchPixels(const Pixel& extents) const {
  return extents.image * PatchAxis(down, 0, extents.row).size() *
         PatchAxis(across, 0, extents.col).size();
}

int64_t Blocking::PatchBytes(const Pixel& extents, int64_t cols) const {
  return 4 * PatchPixels(extents) * PitchFor(cols);
}

Blocking::Blocking(const Device& device, const Layer& layer, int64_t lanes)
    : is_depthwise(layer.groups > 1 && layer.filter.inputs == 1),
      groups(is_depthwise ? 1 : layer.groups),
      inputs(layer.filter.inputs),
      outputs(layer.filter.outputs / groups),
      down(Largest(layer, layer.rows)),
      across(Largest(layer, layer.cols)),
      is_planar(!is_depthwise && 2 * outputs <= lanes && down.stride == 1 && across.stride == 1 &&
                across.outputs >= lanes && inputs <= kMostPlanes && down.taps * across.taps >= 3) {
  const Tuning& tuning = *device.tuning;
  const int64_t batches = groups * layer.phases(), taps = down.taps * across.taps;
  // A depthwise sum takes about as long to load and store as this many products do.
  const int64_t depth = taps * inputs + (is_depthwise ? 16 : 1);
  const int64_t results =
      layer.batch * layer.rows.outputs * layer.cols.outputs * layer.filter.outputs;
  const int64_t tasks = TaskCount(device, SaturatingProduct(results, depth), tuning.task_work);

  int64_t granule = 4 * kPanel;  // The widest tile.
  while (granule > kPanel &&
         (outputs % granule != 0 || granule > Min(tuning.float_conv_nc, outputs / tasks)))
    granule /= 2;
  // A patch of depthwise channels grows with the block.
  const int64_t most_nc = is_depthwise ? std::clamp(tuning.float_patch_bytes / (16 * taps), kPanel,
                                                    2 * tuning.float_conv_nc)
                                       : tuning.float_conv_nc;
  const Side cols = {outputs, granule, CeilDiv(outputs, most_nc)};
  const int64_t nc = RoundUp(CeilDiv(outputs, cols.fewest), granule);

  const auto shape = [&](int64_t pixels) {
    const int64_t width = taps == 1 || is_depthwise
                              ? pixels
                              : Max(kBoxWidth / (is_planar ? 2 : 1), pixels / down.outputs);
    box.col = EvenPart(across.outputs, std::min({pixels, width, kListBytes / 8 / across.taps}));
    box.row = EvenPart(down.outputs, pixels / box.col);
    box.image = EvenPart(layer.batch, pixels / box.col / box.row);
    boxes = {CeilDiv(layer.batch, box.image), CeilDiv(down.outputs, box.row),
             CeilDiv(across.outputs, box.col)};
  };
  // A narrow block has room for more pixels, over which to spread its set-up.
  shape(tuning.float_conv_pixels * (is_planar
                                        ? 2
                                        : std::clamp<int64_t>(tuning.float_conv_nc / nc, 1,
                                                              is_depthwise || depth < 64 ? 8 : 1)));
  while (Count(box) > 1 && PatchBytes(box, nc) > tuning.float_patch_bytes)
    shape(Count(box) * 3 / 4);
  while (Count(box) >= 2 * kFewPixels &&
         !SharesEvenly(batches * Count(boxes) * CeilDiv(outputs, nc), tasks))
    shape(Count(box) - 1);
  partition = Divide(batches, {Count(boxes), 1, Count(boxes)}, cols, tasks, Prefer::kColumns);
}

Plan::Plan(const Device& device, const Layer& layer)
    : Blocking(device, layer, SelectKernels(device, kBuilds).lanes()),
      helpers(device),
      writer(scratch, Count(box), partition.nc) {
  const int64_t chain = Min(down.taps * across.taps * inputs, kChainLength);
  patch = scratch.Take(PatchBytes(box, partition.nc));
  panels = scratch.Take(4 * chain * partition.nc);
  offsets = scratch.Take(8 * (is_depthwise ? (box.col + 3) * across.taps : chain));
  pointers = scratch.Take(8 * (is_depthwise ? down.taps : Count(box) + kSpareRows));
  zeros = scratch.Take(is_depthwise ? 4 * partition.nc : 0);
  plane_pitch = is_planar ? OddLines(PatchPixels(box) + kSparePixels) : 0;
  planes = scratch.Take(4 * inputs * plane_pitch);
  plane_sums = scratch.Take(4 * outputs * plane_pitch);
  if (!is_depthwise && !is_planar)
    helpers.ConsiderOuter(device, {Count(box), outputs, chain}, scratch);
}

}  // namespace lw_internal::conv::fp
