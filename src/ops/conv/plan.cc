#include "ops/conv/plan.h"

#include <algorithm>

#include "ops/conv/scheme.h"

namespace lw_internal::conv {
namespace {

constexpr int64_t kFewestPixels = 12;

Window WindowOf(const Axis& axis, int64_t most) {
  const int64_t outputs = CeilDiv(axis.outputs, CeilDiv(axis.outputs, most));
  const int64_t blocks = CeilDiv(axis.outputs, outputs);
  const int64_t span = (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
  if (span <= axis.taps * outputs) return {outputs, blocks, 1, span, 1, axis.stride, axis.dilation};
  return {outputs, blocks, axis.taps, outputs, axis.stride, 1, outputs};
}

void ShapeBlocks(const Problem& p, int64_t pixels, Plan& plan) {
  // Under a tall kernel, a block of one or two rows would prepare mostly its neighbours' inputs.
  const int64_t rows =
      p.rows.taps > p.rows.stride ? std::min({p.rows.outputs, p.rows.taps, int64_t{8}}) : 1;
  plan.cols = WindowOf(p.cols, Max(pixels / rows, 1));
  plan.rows = WindowOf(p.rows, pixels / plan.cols.outputs);
  plan.images =
      WindowOf({p.batch, p.batch, 1, 1, 1, 0}, pixels / (plan.rows.outputs * plan.cols.outputs));
  plan.pixels = plan.images.outputs * plan.rows.outputs * plan.cols.outputs;
}

void ShareOut(const Device& device, const Problem& p, Plan& plan) {
  const int64_t outputs = p.batch * p.rows.outputs * p.cols.outputs * p.filter.outputs;
  const int64_t tasks = TaskCount(
      device, SaturatingProduct(outputs, plan.steps * (plan.scheme.method == kDepthwise ? 4 : 1)),
      device.tuning->task_work);
  // Blocks of outputs each prepare the same patch, and smaller patches each expand the same
  // weights.
  const Side across = {plan.group_outputs, plan.nc};
  for (;; ShapeBlocks(p, plan.pixels - 1, plan)) {
    const int64_t patches = plan.images.blocks * plan.rows.blocks * plan.cols.blocks * plan.groups;
    plan.partition = Divide(patches, {}, across, tasks, Prefer::kColumns);
    if (plan.partition.is_even() || plan.pixels <= kFewestPixels) return;
  }
}

}  // namespace

Plan::Plan(const Device& device, const Problem& p)
    : problem(p),
      kernels(SelectKernels(device, kBuilds)),
      epilogue(epilogue::kBuilds[device.isa]->kernels) {
  const Tuning& tuning = *device.tuning;
  ShapeBlocks(p, tuning.conv_pixels, *this);
  scheme = ChooseScheme(p, kernels, tuning, pixels);
  kernel = &kernels.micro_kernels[scheme.method];
  tile = kernel->shape();
  pixel_bytes = scheme.steps * scheme.step_bytes;
  while (pixels > kFewestPixels && positions() > tuning.conv_patch_bytes / Max(pixel_bytes, 1))
    ShapeBlocks(p, pixels * 3 / 4, *this);

  const bool depthwise = scheme.method == kDepthwise, looks_up = scheme.method == kTable;
  groups = depthwise ? CeilDiv(p.filter.outputs, kPanelWidth) : p.groups;
  group_outputs = depthwise ? kPanelWidth : p.filter.outputs / p.groups;
  nc = RoundUp(Min(group_outputs, tile.nr), kPanelWidth);

  // With 32-bit lanes, a tile reads only part of each step's weights.
  int64_t most_steps = tuning.conv_kc_bytes / (looks_up ? nc : Max(4 * tile.nr, 128));
  if (looks_up)
    most_steps = Min(most_steps, UINT16_MAX / (scheme.channels * scheme.largest_product));
  steps = p.filter.taps() * scheme.steps;
  kc = steps == 0 ? 0 : CeilDiv(steps, CeilDiv(steps, most_steps));
  sums_windows = HasZeroPoints(p.filter) && !depthwise && steps != 0;
  const Image& y = p.of[kC];
  sums_are_y =
      y.dtype == LW_I32 && y.strides[3] == 4 && p.epilogue.activation != LW_RELU && !sums_windows;
  for (size_t role = 0; role < kRoles; ++role) operands[role] = p.of[role].At({}, 0);
  if (operands[kBias].dtype == LW_I32) operands[kBias] = {};  // The sums start from it.
  if (sums_windows && !device.dry_run)
    operands[kBZero] = {const_cast<char*>(p.body) + p.filter.ColumnOffset(FilterLayout::kZeroPoint),
                        0, 4, LW_I32};

  ShareOut(device, p, *this);
  ++pixels;
  table = scratch.Take(scheme.table_bytes);
  padding = scratch.Take(pixel_bytes);
  gathered = scratch.Take(Max(p.filter.inputs, kPanelWidth) + int64_t{kAlignment});
  patch = scratch.Take(positions() * pixel_bytes + 2 * int64_t{kAlignment});
  weights = scratch.Take(kc * nc * (looks_up ? 1 : 4));
  sums = scratch.Take((steps <= kc ? Min(epilogue::kMostRows + 1, pixels) : pixels) * nc * 4);
  starts = scratch.Take(nc * 4);
  offsets = scratch.Take(steps * 8);
  addresses = scratch.Take(5 * pixels * 8);
  window_sums = scratch.Take(sums_windows ? 4 * (pixels + positions()) : 0);
}

}  // namespace lw_internal::conv
