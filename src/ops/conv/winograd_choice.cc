#include "ops/conv/winograd_choice.h"

#include <algorithm>

#include "ops/conv/scheme.h"

namespace lw_internal::conv {
namespace {

/// What the transforms of `winograd-inl.h` do to magnitudes, by point.
struct Gains {
  int outputs;
  int raises[kMostPoints], lowers[kMostPoints];  // The inputs' coefficients of each sign, summed.
  int weights[kMostPoints];
  int shift;  // Sums are found times at most this power of two.
};
constexpr Gains kGains[] = {{2, {1, 2, 1, 1}, {1, 0, 1, 1}, {1, 3, 3, 1}, 1},
                            {4, {5, 2, 5, 3, 3, 5}, {5, 8, 5, 3, 3, 5}, {1, 3, 3, 7, 7, 1}, 3}};

/// There are none if a value could outgrow its lane.
Winograd TilesOf(const Problem& p, const Kernels& kernels, const Scheme& scheme,
                 const Gains& gains) {
  if (p.window() * scheme.largest_product > INT32_MAX >> gains.shift) return {};
  const bool in_bytes = scheme.method == kBytes;
  Winograd tiles = {gains.outputs, &kernels.winograd[in_bytes ? 0 : 1][gains.outputs / 4]};
  std::fill_n(tiles.periods, kMostPoints, INT32_MAX);
  for (int i = 0; in_bytes && i < tiles.points(); ++i) {
    const int input = std::max(scheme.span, 1) * (gains.raises[i] + gains.lowers[i]),
              weight = scheme.largest_weight * gains.weights[i];
    if (input > UINT8_MAX || weight > INT8_MAX) return {};
    tiles.offsets[i] =
        static_cast<uint8_t>(scheme.span * gains.lowers[i] - (kernels.bytes_are_signed ? 128 : 0));
    if (kernels.sums_bytes_narrowly) tiles.periods[i] = INT16_MAX / (2 * input * weight);
    if (tiles.periods[i] == 0) return {};
  }
  return tiles;
}

/// For one vector of outputs, and all of a task's `lines` of pixels, in a scheme's units.
int64_t CostOf(const Problem& p, const Tuning& tuning, const Scheme& scheme, const Winograd& tiles,
               int64_t lines) {
  const int64_t steps = p.rows.taps * scheme.steps, across = CeilDiv(p.cols.outputs, tiles.outputs);
  const int64_t most =
      Min(tiles.most_tiles, tuning.conv_patch_bytes / (6 * tiles.points() * scheme.steps));
  const int64_t count = lines * across, blocks = CeilDiv(count, Max(most, 1));
  int64_t tile = 0;
  for (int i = 0; i < tiles.points(); ++i)
    tile += steps * scheme.step_cost + 96 * (steps / tiles.periods[i]) + tuning.winograd_cost;
  // Each block has a tile of zeros, and expands three taps and transforms them.
  return (count + blocks) * tile +
         blocks * steps * (3 + tiles.points()) * tuning.winograd_cost * 5 / 8;
}

}  // namespace

Winograd ChooseWinograd(const Problem& p, const Kernels& kernels, const Tuning& tuning,
                        int64_t pixels, Scheme& scheme) {
  if (p.cols.taps != 3 || p.cols.stride != 1 || p.cols.dilation != 1 || scheme.per_lane ||
      scheme.steps == 0 || HasZeroPoints(p.filter))
    return {};
  // Beyond this many, the costs only scale.
  const int64_t lines = CeilDiv(Min(pixels, 1 << 16), p.cols.outputs);
  const int64_t outputs = p.filter.outputs / p.groups;
  const auto vectors = [&](Method method) {
    return CeilDiv(Min(outputs, 1024), kernels.micro_kernels[method].shape().lanes);
  };
  int64_t least =
      SaturatingProduct(lines * p.cols.outputs + kExpansionPixels,
                        p.filter.taps() / scheme.merged * scheme.steps *
                            (scheme.step_cost + 96 / scheme.period) * vectors(scheme.method));
  // A transformed patch is several times its inputs' size, so more would outgrow a small image.
  const int64_t most_pixels = Min(2 * tuning.conv_pixels, 256);
  Winograd best;
  for (const Method method : {kBytes, kShorts}) {
    if (kernels.micro_kernels[method].multiply == nullptr) continue;
    const Scheme values = SchemeOfValues(p, kernels, tuning, method);
    for (const Gains& gains : kGains) {
      Winograd tiles = TilesOf(p, kernels, values, gains);
      if (!tiles) continue;
      const int64_t sums_bytes = 16 * kernels.micro_kernels[method].shape().lanes * tiles.points();
      tiles.most_tiles = Min(tuning.winograd_bytes / sums_bytes, most_pixels / tiles.outputs);
      const int64_t cost =
          SaturatingProduct(CostOf(p, tuning, values, tiles, lines), vectors(method));
      if (cost >= least) continue;
      least = cost;
      best = tiles;
      scheme = values;
    }
  }
  return best;
}

}  // namespace lw_internal::conv
