#include "ops/conv/plan.h"

#include <algorithm>
#include <bit>

#include "core/strided.h"
#include "ops/conv/scheme.h"
#include "ops/conv/winograd_choice.h"
#include "tile/outer.h"

namespace lw_internal::conv {
namespace {

constexpr int64_t kFewestPixels = 3 * kExpansionPixels, kFewPixels = 12 * kExpansionPixels;

/// Blocks of up to `most` folds. A fold's pixels must be neighbours in the patch.
Window WindowOf(const Axis& axis, int64_t most, int64_t fold = 1) {
  const int64_t folds = axis.outputs / fold, each = CeilDiv(folds, CeilDiv(folds, most));
  const int64_t outputs = each * fold, blocks = CeilDiv(folds, each) + (axis.outputs % fold != 0);
  const int64_t span = (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
  if (span <= axis.taps * outputs && (fold == 1 || axis.stride == 1))
    return {outputs, blocks, 1, span, 1, axis.stride, axis.dilation};
  return {outputs, blocks, axis.taps, outputs, axis.stride, 1, outputs};
}

/// Blocks of up to `most` pixels, or one tile. The patch covers whole tiles, even at the edge.
Window WindowOfTiles(const Axis& axis, int64_t most, int64_t tile) {
  const int64_t tiles = CeilDiv(axis.outputs, tile), blocks = CeilDiv(tiles, Max(most / tile, 1));
  const int64_t outputs = CeilDiv(tiles, blocks) * tile;
  return {outputs, CeilDiv(axis.outputs, outputs), 1, outputs + 2, 1, 1, 1};
}

void ShapeBlocks(const Problem& p, int64_t pixels, Plan& plan) {
  // Under a tall kernel, a block of one or two rows would prepare mostly its neighbours' inputs.
  const int64_t rows =
      p.rows.taps > p.rows.stride ? std::min({p.rows.outputs, p.rows.taps, int64_t{8}}) : 1;
  plan.cols = plan.winograd ? WindowOfTiles(p.cols, pixels / rows, plan.winograd.outputs)
                            : WindowOf(p.cols, Max(pixels / rows, 1), plan.fold);
  const int64_t across = plan.cols.outputs / plan.fold;
  plan.rows = WindowOf(p.rows, pixels / across);
  plan.images = WindowOf({p.batch, p.batch, 1, 1, 1, 0}, pixels / (plan.rows.outputs * across));
  plan.pixels = plan.images.outputs * plan.rows.outputs * across;
}

/// How many pixels could share the lanes. The epilogue must see their outputs as one row.
int64_t WidestFold(const Problem& p) {
  const int64_t outputs = p.filter.outputs;
  // With a stride, each tap gathers its own pixels, which pays only if those are single bytes.
  const int64_t most = p.cols.stride == 1 ? 16 : p.groups * p.filter.inputs == 1 ? 3 : 0;
  // A large window makes even a few folds outgrow L2, and a small image does not repay the set-up.
  if (outputs > most || p.window() > 1024 || p.pixels() < 256) return 1;
  for (const Image& of : p.of) {
    if (outputs > 1 && of.strides[2] != outputs * of.strides[3] && !of.is_per_channel()) return 1;
  }
  return Min(kPanelWidth >> std::bit_width(static_cast<uint64_t>(outputs - 1)), p.cols.outputs);
}

/// Makes `row` span a fold, as `WidestFold` found that it can.
void FoldOperand(const Image& image, int64_t outputs, Matrix& row, char* repeated) {
  if (outputs == 1) row.col_stride = image.strides[2];
  if (row.col_stride == 0 || !image.is_per_channel()) return;
  for (int64_t i = 0; i < kPanelWidth; i += outputs)
    CopyStrided(row.data, row.step(), repeated + i * row.element(), 1,
                Min(outputs, kPanelWidth - i), row.element());
  row = {repeated, 0, row.element(), row.dtype};
}

int64_t PatchBytes(const Plan& plan) {
  if (const Winograd& tiles = plan.winograd) {
    return plan.images.outputs * plan.rows.positions() * (plan.cols.outputs / tiles.outputs) *
           tiles.points() * plan.pixel_bytes;
  }
  return plan.positions() *
         (plan.pixel_bytes + (plan.spreads ? plan.scheme.steps * plan.position_stride : 0));
}

void TakeScratchForTiles(Plan& plan) {
  // Each plane is an odd number of cache lines, so that they fall in different sets.
  const auto take = [&](int64_t planes, int64_t bytes) {
    const int64_t stride = RoundUp(bytes, kAlignment) | int64_t{kAlignment};
    return PlanesInScratch{plan.scratch.Take(planes * stride), stride};
  };
  const int64_t points = plan.winograd.points(), panel_bytes = 16 * plan.tile.lanes;
  const int64_t across = plan.cols.outputs / plan.winograd.outputs,
                rows = plan.images.outputs * plan.rows.outputs * across + 2;
  plan.tile_pitch = (across + (plan.scheme.method == kBytes ? 1 : 0)) * plan.pixel_bytes;
  plan.tile_inputs = take(
      points, plan.images.outputs * plan.rows.positions() * plan.tile_pitch + int64_t{kAlignment});
  plan.tile_taps = take(3, kTapBytes);
  plan.tile_weights = take(points, plan.kc * panel_bytes);
  plan.tile_sums = take(points, rows * panel_bytes);
  plan.tile_addresses = plan.scratch.Take(2 * rows * 8);
}

int64_t TasksFor(const Device& device, const Problem& p, const Scheme& scheme, int64_t lanes) {
  // In the time of a float multiply-add: an output's steps, and its epilogue.
  const int64_t cost =
      p.filter.taps() / scheme.merged * scheme.steps * (scheme.per_lane ? 32 : 16) / lanes + 32;
  const int64_t pixels = p.pixels() + kExpansionPixels;
  // Wider vectors do not hasten reading the filter, which takes about four for each byte.
  const int64_t reading = 4 * BodyBytes(p.filter);
  return TaskCount(device, Max(SaturatingProduct(pixels * p.filter.outputs, cost), reading),
                   device.tuning->task_work);
}

void ShareOut(const Problem& p, int64_t tasks, Plan& plan) {
  // Blocks of outputs each prepare the same patch, and smaller patches each expand the same
  // weights. So the outputs are cut finely only once patches are small, and patches become tiny
  // only if there would be few units. Short sums need whole panels to pay for their epilogue.
  const bool takes_panels = plan.scheme.per_lane || plan.steps < 64;
  const int64_t narrow = takes_panels ? kPanelWidth : Min(plan.tile.nr, kPanelWidth);
  for (;; ShapeBlocks(p, plan.pixels - 1, plan)) {
    const int64_t patches = plan.images.blocks * plan.rows.blocks * plan.cols.blocks * plan.groups;
    const Side across = {plan.group_outputs,
                         plan.pixels > 16 * kExpansionPixels ? plan.nc : narrow};
    plan.partition = Divide(patches, {}, across, tasks, Prefer::kColumns);
    const int64_t fewest = plan.partition.units() < 16 ? kFewestPixels : kFewPixels;
    if (plan.partition.is_even() || plan.pixels <= fewest) return;
  }
}

/// If `tile/outer.h` has a quicker kernel than the scheme's, this changes the scheme and returns
/// it.
const MicroKernel* ChooseOuter(const Device& device, const Problem& p, Plan& plan) {
  const int64_t gain = outer::KernelsOf(device).byte_gain;
  if (gain == 0 || plan.scheme.per_lane) return nullptr;
  const Scheme bytes = SchemeOfOuter(p, plan.kernels, *device.tuning, gain);
  // A table's vector has four times the columns.
  if (plan.scheme.method == kTable &&
      plan.scheme.step_cost * plan.scheme.steps * bytes.merged < 4 * bytes.step_cost * bytes.steps)
    return nullptr;
  const MicroKernel* kernel =
      outer::Choose(device, {p.pixels(), p.filter.outputs / p.groups, p.window()},
                    plan.kernels.bytes_are_signed ? LW_I8 : LW_U8, LW_I8);
  if (kernel != nullptr) plan.scheme = bytes;
  return kernel;
}

}  // namespace

Plan::Plan(const Device& device, const Problem& p)
    : problem(p),
      kernels(SelectKernels(device, kBuilds)),
      epilogue(epilogue::kBuilds[device.isa]->kernels) {
  const Tuning& tuning = *device.tuning;
  ShapeBlocks(p, tuning.conv_pixels, *this);
  const int64_t outputs = p.filter.outputs, widest_fold = WidestFold(p);
  scheme = ChooseScheme(p, kernels, tuning, pixels, widest_fold);
  const MicroKernel* const unit = ChooseOuter(device, p, *this);
  const int64_t tasks =
      TasksFor(device, p, scheme, kernels.micro_kernels[scheme.method].shape().lanes);
  const int64_t sharers = CeilDiv(tasks, p.groups * CeilDiv(outputs / p.groups, kPanelWidth));
  winograd = unit != nullptr
                 ? Winograd()
                 : ChooseWinograd(p, kernels, tuning, CeilDiv(p.pixels(), sharers), scheme);
  if (winograd) ShapeBlocks(p, winograd.outputs * winograd.most_tiles, *this);
  kernel = &kernels.micro_kernels[scheme.method];
  tile = kernel->shape();
  if (unit != nullptr) kernel = unit;
  finish_rows = (unit != nullptr ? 4 : 1) * epilogue::kMostRows;
  // A last step that lacks some channels reads the next pixel's, which meet weights of zero.
  const bool looks_up = scheme.method == kTable;
  pixel_bytes = looks_up ? 2 * scheme.steps : scheme.inputs * scheme.step_bytes / scheme.channels;
  groups = scheme.per_lane ? CeilDiv(outputs, kPanelWidth) : p.groups;
  group_outputs = scheme.per_lane ? kPanelWidth : outputs / p.groups;
  if (scheme.per_lane) {
    fold = widest_fold;
    ShapeBlocks(p, (fold > 1 ? 1 : 2) * tuning.conv_pixels, *this);
    // The patch holds the inputs of all the groups that a panel touches.
    const int64_t each = outputs / p.groups,
                  touched = CeilDiv(kPanelWidth, each) + (kPanelWidth % each != 0);
    pixel_bytes = Min(p.groups, touched) * scheme.inputs;
    spreads = each * scheme.inputs > 1;
  }
  position_stride = spreads ? Min(outputs, kPanelWidth) * scheme.step_bytes : pixel_bytes;
  while (pixels > kFewestPixels && PatchBytes(*this) > tuning.conv_patch_bytes)
    ShapeBlocks(p, pixels * 3 / 4, *this);

  nc = RoundUp(Min(group_outputs, tile.nr), kPanelWidth);
  // With 32-bit lanes, a tile reads only part of each step's weights.
  int64_t most_steps = tuning.conv_kc_bytes / (looks_up ? nc : Max(4 * tile.nr, 128));
  if (looks_up)
    most_steps = Min(most_steps, UINT16_MAX / (scheme.channels * scheme.largest_product));
  if (winograd)
    most_steps = Max(tuning.conv_kc_bytes * 3 / winograd.points() / (16 * tile.lanes), 1);
  steps = (winograd ? p.rows.taps : p.filter.taps() / scheme.merged) * scheme.steps;
  kc = steps == 0 ? 0 : CeilDiv(steps, CeilDiv(steps, most_steps));
  sums_windows = HasZeroPoints(p.filter) && !scheme.per_lane && steps != 0;
  for (size_t role = 0; role < kRoles; ++role) {
    operands[role] = p.of[role].At({}, 0);
    if (fold > 1 && !device.dry_run)
      FoldOperand(p.of[role], outputs, operands[role], repeated[role]);
  }
  if (outputs * fold == 1) operands[kC].col_stride = operands[kC].element();  // Dense is quicker.
  sums_are_y = operands[kC].dtype == LW_I32 && operands[kC].has_dense_rows() &&
               p.epilogue.activation != LW_RELU && !sums_windows;
  if (sums_windows && !device.dry_run)
    operands[kBZero] = {const_cast<char*>(p.body) + p.filter.ColumnOffset(FilterLayout::kZeroPoint),
                        0, 4, LW_I32};
  std::ranges::copy(operands, operands_with_bias);
  if (operands[kBias].dtype == LW_I32) operands[kBias] = {};  // The sums start from it.

  ShareOut(p, tasks, *this);
  ++pixels;
  step_stride = spreads ? positions() * position_stride : scheme.step_bytes;
  table = scratch.Take(scheme.table_bytes);
  padding = scratch.Take(pixel_bytes);
  const bool gathers = p.x.strides[3] != 1 || scheme.inputs < kFewChannels;
  const int64_t channels = scheme.per_lane ? pixel_bytes : scheme.inputs;
  gathered = scratch.Take(gathers ? cols.run_length * channels + int64_t{kAlignment} : 0);
  patch = scratch.Take((winograd ? cols.run_length : positions()) * pixel_bytes +
                       2 * int64_t{kAlignment});
  spread = spreads ? scratch.Take(scheme.steps * step_stride + int64_t{kAlignment}) : patch;
  if (winograd) {
    TakeScratchForTiles(*this);
    sums = scratch.Take(Max(epilogue::kMostRows, cols.outputs) * nc * 4);
  } else {
    weights = scratch.Take(kc * nc * (looks_up ? 1 : 4));
    sums = scratch.Take((steps <= kc ? Min(finish_rows + 1, pixels) : pixels) * nc * 4);
  }
  room = scratch.Take(unit != nullptr ? outer::RoomBytes(4 * kc) : 0);
  starts = scratch.Take(nc * 4);
  offsets = scratch.Take(kc * 8);
  addresses = scratch.Take(5 * pixels * 8);
  window_sums = scratch.Take(sums_windows ? 4 * (pixels + positions()) : 0);
}

}  // namespace lw_internal::conv
