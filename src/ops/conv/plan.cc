#include "ops/conv/plan.h"

#include <algorithm>
#include <utility>

#include "core/parallel.h"
#include "ops/conv/filter.h"
#include "ops/conv/recipe.h"

namespace lw_internal::conv {
namespace {

// Each block expands the filter again, so more pixels are faster; but they take more scratch.
constexpr int64_t kBlockPixels = 128;
constexpr int64_t kFewestPixels = 12;
constexpr int64_t kPatchBytes = 128 * 1024;
constexpr int64_t kChunkBytes = 20 * 1024;
constexpr int64_t kMinTaskSteps = 1 << 18;  // Of one output each; a few microseconds.

Window WindowOf(const Axis& axis, int64_t most) {
  const int64_t outputs = CeilDiv(axis.output, CeilDiv(axis.output, most));
  const int64_t blocks = CeilDiv(axis.output, outputs);
  const int64_t span = (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
  if (span <= axis.taps * outputs) return {outputs, blocks, 1, span, 1, axis.stride, axis.dilation};
  return {outputs, blocks, axis.taps, outputs, axis.stride, 1, outputs};
}

int64_t Positions(const Plan& plan) {
  return plan.images * plan.rows.positions() * plan.cols.positions();
}
int64_t Blocks(const Plan& plan) { return plan.image_blocks * plan.rows.blocks * plan.cols.blocks; }

void ShapeBlocks(const Problem& p, int64_t pixels, Plan& plan) {
  // Under a tall kernel, a block of one or two rows would prepare mostly its neighbours' inputs.
  const int64_t rows =
      p.rows.taps > p.rows.stride ? std::min({p.rows.output, p.rows.taps, int64_t{8}}) : 1;
  plan.cols = WindowOf(p.cols, Most(pixels / rows, 1));
  plan.rows = WindowOf(p.rows, pixels / plan.cols.outputs);
  plan.images = std::clamp<int64_t>(pixels / (plan.rows.outputs * plan.cols.outputs), 1, p.batch);
  plan.image_blocks = CeilDiv(p.batch, plan.images);
  plan.pixels = plan.images * plan.rows.outputs * plan.cols.outputs;
}

void ShareOut(const Device& device, const Problem& p, Plan& plan) {
  const int64_t outputs = p.batch * p.rows.output * p.cols.output * p.filter.outputs;
  plan.tasks = TaskCount(
      device, SaturatingProduct(outputs, plan.steps * (plan.recipe.form == kDepthwise ? 4 : 1)),
      kMinTaskSteps);
  const int64_t slabs = CeilDiv(plan.group_outputs, plan.slab);
  const auto balanced = [&](int64_t parts) {
    return SharesEvenly(Blocks(plan) * plan.groups * parts, plan.tasks);
  };
  // Parts each prepare the same patch, and smaller blocks each expand the same weights.
  int64_t parts = 1;
  while (!balanced(parts) && parts < slabs) ++parts;
  while (!balanced(parts) && plan.pixels > kFewestPixels) ShapeBlocks(p, plan.pixels - 1, plan);
  plan.part_outputs = CeilDiv(slabs, parts) * plan.slab;
  plan.parts = CeilDiv(plan.group_outputs, plan.part_outputs);
  plan.units = Blocks(plan) * plan.groups * plan.parts;
  plan.tasks = std::min(plan.tasks, plan.units);
}

void LayOutScratch(const Problem& p, int64_t step_weights, Plan& plan) {
  int64_t end = kAlignment;  // What the task last prepared.
  const auto take = [&](int64_t bytes) {
    return std::exchange(end, end + RoundUp(bytes, kAlignment));
  };
  const bool one_chunk = plan.steps <= plan.chunk_steps;
  plan.table = take(TableBytes(plan.recipe));
  plan.padding = take(plan.pixel_bytes);
  plan.gathered = take(Most(p.filter.inputs, FilterLayout::kWidth) + int64_t{kAlignment});
  plan.patch = take(Positions(plan) * plan.pixel_bytes + 2 * int64_t{kAlignment});
  plan.weights = take(plan.chunk_steps * step_weights);
  plan.sums =
      take((one_chunk ? Least(kBatchPixels + 1, plan.pixels) : plan.pixels) * plan.slab * 4);
  plan.starts = take(2 * plan.slab * 4);
  plan.offsets = take(plan.chunk_steps * 8);
  plan.addresses = take(5 * plan.pixels * 8);
  plan.window_sums = take(plan.sums_windows ? 4 * (plan.pixels + Positions(plan)) : 0);
  plan.task_bytes = end;
}

}  // namespace

Plan MakePlan(const Device& device, const Problem& p, const Kernels& kernels) {
  Plan plan = {};
  ShapeBlocks(p, kBlockPixels, plan);
  plan.recipe = ChooseRecipe(p, kernels, plan.pixels);
  const Recipe& recipe = plan.recipe;
  plan.method = kernels.methods[recipe.form];
  plan.pixel_bytes = recipe.steps * recipe.step_bytes;
  while (plan.pixels > kFewestPixels && Positions(plan) > kPatchBytes / Most(plan.pixel_bytes, 1))
    ShapeBlocks(p, plan.pixels * 3 / 4, plan);

  const bool depthwise = recipe.form == kDepthwise, table = recipe.form == kTable;
  plan.groups = depthwise ? CeilDiv(p.filter.outputs, FilterLayout::kWidth) : p.groups;
  plan.group_outputs = depthwise ? FilterLayout::kWidth : p.filter.outputs / p.groups;
  plan.granule = kernels.vector_bytes() / (table ? 1 : 4);
  plan.slab = RoundUp(Least(plan.group_outputs, plan.method.tile_vectors * plan.granule),
                      FilterLayout::kWidth);

  const int64_t step_weights = plan.slab * (table ? 1 : 4);
  // With 32-bit lanes, a tile reads only part of each step's weights.
  const int64_t tile_weights =
      table ? step_weights : Most(plan.method.tile_vectors * kernels.vector_bytes(), 128);
  int64_t most_steps = kChunkBytes / tile_weights;
  if (table) most_steps = Least(most_steps, UINT16_MAX / TableSpan(p, recipe.channels));
  plan.steps = p.filter.taps() * recipe.steps;
  plan.chunk_steps = plan.steps == 0 ? 0 : CeilDiv(plan.steps, CeilDiv(plan.steps, most_steps));
  plan.sums_windows = HasZeroPoints(p.filter) && !depthwise && plan.steps != 0;
  plan.sums_are_y = p.y.dtype == LW_I32 && p.y.strides[3] == 1 && !p.relu && !plan.sums_windows;

  ShareOut(device, p, plan);
  ++plan.pixels;
  LayOutScratch(p, step_weights, plan);
  return plan;
}

}  // namespace lw_internal::conv
