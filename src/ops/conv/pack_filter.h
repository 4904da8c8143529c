// Packing a filter, on every device.
#pragma once

#include "core/nest.h"
#include "core/scalars.h"
#include "ops/conv/filter.h"

namespace lw_internal::conv {

struct FilterCodes {
  const void* data;
  lw_dtype dtype;
  Nest<1> elements;
  int64_t input_stride;
  const void* zero_points;  // May be null.
  int64_t zero_stride;
};

/// Negative if the code is outside its width.
constexpr int StoredCode(lw_bits bits, lw_dtype dtype, int code) {
  if (dtype == LW_U8) return code;
  if (bits == 1) return code == 1 ? 1 : code == -1 ? 0 : -1;
  const int half = 1 << (StoredBits(bits) - 1);
  return code >= half || (bits == LW_TERNARY && code == -2) ? -1 : code + half;
}

LW_ANYWHERE int32_t& Column(const FilterLayout& layout, char* body, FilterLayout::Column column,
                            int64_t output) {
  return reinterpret_cast<int32_t*>(body + layout.ColumnOffset(column))[output];
}

/// Into a body that starts as zeros. Returns the index of the first code outside its width, or -1.
LW_ANYWHERE int64_t PackOutput(const FilterCodes& codes, const FilterLayout& layout, int64_t output,
                               char* body) {
  constexpr int64_t kWidth = FilterLayout::kWidth;
  const int64_t bits = StoredBits(layout.weight_bits);
  auto* line =
      reinterpret_cast<uint8_t*>(body + output / kWidth * layout.panel_bytes() + output % kWidth);
  uint32_t positive = 0, negative = 0;
  for (int64_t tap = 0; layout.inputs > 0 && tap < layout.taps();
       ++tap, line += layout.tap_lines() * kWidth) {
    const int64_t first = (output * layout.taps() + tap) * layout.inputs,
                  at = codes.elements.At(first)[0];
    for (int64_t i = 0; i < layout.inputs; ++i) {
      const int stored = StoredCode(layout.weight_bits, codes.dtype,
                                    ReadByte(codes.data, codes.dtype, at + i * codes.input_stride));
      if (stored < 0) return first + i;
      line[i * bits / 8 * kWidth] |= static_cast<uint8_t>(stored << i * bits % 8);
      const int value = WeightValue(layout, stored);
      (value < 0 ? negative : positive) += static_cast<uint32_t>(value);
    }
  }
  Column(layout, body, FilterLayout::kPositiveSums, output) = static_cast<int32_t>(positive);
  Column(layout, body, FilterLayout::kNegativeSums, output) = static_cast<int32_t>(negative);
  const int32_t zero = codes.zero_points == nullptr
                           ? 0
                           : ReadByte(codes.zero_points, codes.dtype, output * codes.zero_stride);
  Column(layout, body, FilterLayout::kZeroPoint, output) = codes.dtype == LW_U8 ? zero - 128 : zero;
  return -1;
}

}  // namespace lw_internal::conv
