// One output's sum, by its definition, in scalar code for every device. It serves where tiles do
// not: for sums that could wrap in i32, and on a GPU for groups with very few outputs.
#pragma once

#include "core/scalars.h"
#include "ops/conv/problem.h"

namespace lw_internal::conv {

/// Whether some x could take an output's sum of products beyond i32.
inline bool MayWrap(const Problem& p, int64_t output) {
  if (p.window() >= 1 << 24) return true;  // The filter's own sums may have wrapped.
  const int64_t weights = p.window() * std::abs(p.WeightZero(output)) +
                          p.Column(FilterLayout::kPositiveSums)[output] -
                          p.Column(FilterLayout::kNegativeSums)[output];
  const int64_t span = HasActivationLevels(p.filter) ? 255 : (1 << p.filter.activation_bits) - 1;
  return p.window() > kProductsInI32 && span * weights > INT32_MAX;
}

/// `lines` is where an output's codes for a tap start.
LW_ANYWHERE int WeightAt(const FilterLayout& f, const char* lines, int64_t input) {
  const int64_t bits = StoredBits(f.weight_bits), bit = input * bits;
  return WeightValue(f,
                     ReadByte(lines, LW_U8, bit / 8 * kPanelWidth) >> bit % 8 & ((1 << bits) - 1));
}

LW_ANYWHERE int64_t SumDirectly(const Problem& p, const Pixel& pixel, int64_t output) {
  const FilterLayout& f = p.filter;
  const int64_t first = output / (f.outputs / p.groups) * f.inputs;
  const int zero = p.WeightZero(output);
  int64_t sum = 0;
  for (int64_t tap = 0; f.inputs > 0 && tap < f.taps(); ++tap) {
    const Pixel from = {pixel.image, p.rows.Input(pixel.row, tap / f.width),
                        p.cols.Input(pixel.col, tap % f.width)};
    if (!p.rows.Has(from.row) || !p.cols.Has(from.col)) continue;
    const char *codes = p.x.At(from, first).data, *lines = p.body + CodesOffset(f, output, tap);
    for (int64_t i = 0; i < f.inputs; ++i) {
      const int code = ReadByte(codes, p.x.dtype, i * p.x.strides[3]);
      sum += (ActivationValue(f, code) - p.zero_point) * (WeightAt(f, lines, i) - zero);
    }
  }
  return sum;
}

}  // namespace lw_internal::conv
