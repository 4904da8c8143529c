#include "ops/conv/tiles.h"

#include <algorithm>

namespace lw_internal::conv {

Tiles::Tiles(const Plan& plan, const PixelBlock& block, char* scratch)
    : plan_(plan),
      block_(block),
      scratch_(scratch),
      across_(CeilDiv(block.cols.count, plan.winograd.outputs)),
      count_(lines() * across_),
      panel_bytes_(16 * plan.tile.lanes) {}

/// In the first plane. After the tiles come the one of zeros, and a row to spare.
void Tiles::FindRows(const char** rows, int64_t* sums_offsets) const {
  const char* inputs = plan_.tile_inputs.In(scratch_).data;
  for (int64_t image = 0; image < block_.images.count; ++image) {
    for (int64_t row = 0; row < block_.rows.count; ++row) {
      const char* line = inputs + (image * plan_.rows.positions() + row * plan_.rows.output_step) *
                                      plan_.tile_pitch;
      for (int64_t i = 0; i < across_; ++i) *rows++ = line + i * plan_.pixel_bytes;
    }
  }
  rows[0] = rows[1] = inputs + plan_.tile_pitch - plan_.pixel_bytes;
  for (int64_t i = 0; i < count_ + 2; ++i) sums_offsets[i] = i * panel_bytes_;
}

/// Steps count through the filter's rows. A few at a time are expanded, so that they stay in L1.
void Tiles::PrepareWeights(int64_t first, int64_t cols, Range steps, int64_t* step_offsets) const {
  const Planes taps = plan_.tile_taps.In(scratch_), weights = plan_.tile_weights.In(scratch_);
  const int64_t each = plan_.scheme.steps;
  for (int64_t done = 0, count = 0; done < steps.count; done += count) {
    const int64_t row = (steps.first + done) / each, step = (steps.first + done) % each;
    count = std::min({steps.count - done, each - step, kTapBytes / panel_bytes_});
    for (int64_t col = 0; col < 3; ++col) {
      plan_.kernels.expand(plan_.scheme, {plan_.problem, first, cols, (3 * row + col) * each + step,
                                          count, taps.data + col * taps.stride});
    }
    plan_.winograd.kernels->transform_weights(taps, count * panel_bytes_,
                                              {weights.data + done * panel_bytes_, weights.stride});
    for (int64_t i = 0; i < count; ++i)
      step_offsets[done + i] = row * plan_.rows.tap_step * plan_.tile_pitch + 4 * (step + i);
  }
}

void Tiles::Multiply(int64_t first, int64_t cols) const {
  alignas(kAlignment) static constexpr char kZeros[4 * kPanelWidth] = {};
  const Planes weights = plan_.tile_weights.In(scratch_), sums = plan_.tile_sums.In(scratch_);
  auto* const rows = reinterpret_cast<const char**>(scratch_ + plan_.tile_addresses);
  auto* const sums_offsets = reinterpret_cast<int64_t*>(rows + count_ + 2);
  auto* const step_offsets = reinterpret_cast<int64_t*>(scratch_ + plan_.offsets);
  FindRows(rows, sums_offsets);
  const bool has_offsets = plan_.scheme.method == kBytes;
  Product product;
  product.rows = has_offsets ? count_ + 1 : count_;
  product.a_rows = rows;
  product.step_offsets = step_offsets;
  product.sums_offsets = sums_offsets;
  for (int64_t step = 0; step < plan_.steps; step += product.steps) {
    product.steps = Min(plan_.kc, plan_.steps - step);
    PrepareWeights(first, cols, {step, product.steps}, step_offsets);
    for (int64_t point = 0; point < plan_.winograd.points(); ++point) {
      product.b = {weights.data + point * weights.stride, cols, panel_bytes_, 0};
      product.period = plan_.winograd.periods[point];
      product.sums = sums.data + point * sums.stride;
      product.start = step == 0 ? kZeros : product.sums;
      product.start_stride = step == 0 ? 0 : panel_bytes_;
      plan_.kernel->multiply(product);
      for (int64_t i = 0; i < product.steps; ++i) step_offsets[i] += plan_.tile_inputs.stride;
    }
  }
  for (int64_t point = 0; !has_offsets && point < plan_.winograd.points(); ++point)
    std::fill_n(sums.data + point * sums.stride + count_ * panel_bytes_, panel_bytes_, 0);
}

void Tiles::Write(Range lines, int64_t cols, const int32_t* starts, char* to,
                  const int64_t* offsets) const {
  const Planes sums = plan_.tile_sums.In(scratch_);
  plan_.winograd.kernels->transform_sums(
      {{sums.data + lines.first * across_ * panel_bytes_, sums.stride},
       sums.data + count_ * panel_bytes_,
       starts,
       CeilDiv(cols, plan_.tile.lanes),
       lines.count,
       block_.cols.count,
       to,
       offsets});
}

}  // namespace lw_internal::conv
