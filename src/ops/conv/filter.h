// Where a filter's codes lie, and what they stand for.
#pragma once

#include <cstdint>

#include "core/packed_layout.h"

namespace lw_internal::conv {

inline constexpr int64_t kPanelWidth = FilterLayout::kWidth;

/// Where an output's codes for a tap start in the body. Their later bytes are a line apart.
LW_ANYWHERE int64_t CodesOffset(const FilterLayout& filter, int64_t output, int64_t tap) {
  return output / kPanelWidth * filter.panel_bytes() + tap * filter.tap_lines() * kPanelWidth +
         output % kPanelWidth;
}

/// Stored codes count up from the lowest. Unsigned weights lose 128, and so do their zero points.
constexpr int WeightValue(const FilterLayout& filter, int stored) {
  if ((filter.flags & FilterLayout::kWeightLevels) != 0) return filter.weight_levels[stored];
  if (filter.weight_bits == LW_TERNARY && stored == 0) return 0;  // Only filler has this code.
  return filter.weight_bits == 1 ? 2 * stored - 1
                                 : stored - (1 << (StoredBits(filter.weight_bits) - 1));
}

LW_ANYWHERE bool HasZeroPoints(const FilterLayout& filter) {
  return (filter.flags & FilterLayout::kZeroPoints) != 0;
}

constexpr bool HasActivationLevels(const FilterLayout& filter) {
  return (filter.flags & FilterLayout::kActivationLevels) != 0;
}

constexpr int ActivationValue(const FilterLayout& filter, int code) {
  return HasActivationLevels(filter) ? filter.activation_levels[code & 3] : code;
}

}  // namespace lw_internal::conv
