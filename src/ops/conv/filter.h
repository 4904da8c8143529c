// What a filter's codes stand for.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/packed.h"
#include "lanewise/conv.h"

namespace lw_internal::conv {

/// Fills in the widths and levels.
lw_status ReadFilterOptions(const char* op, const lw_filter_options& options, FilterLayout& layout);

/// Stored codes count up from the lowest. Unsigned weights lose 128, and so do their zero points.
constexpr int WeightValue(const FilterLayout& filter, int stored) {
  if ((filter.flags & FilterLayout::kWeightLevels) != 0) return filter.weight_levels[stored];
  if (filter.weight_bits == LW_TERNARY && stored == 0) return 0;  // Only filler has this code.
  return filter.weight_bits == 1 ? 2 * stored - 1
                                 : stored - (1 << (StoredBits(filter.weight_bits) - 1));
}

inline int LargestWeight(const FilterLayout& filter) {
  if (filter.weight_bits == LW_TERNARY) return 1;
  if (filter.weight_bits != 2) return -WeightValue(filter, 0);
  int largest = 1;
  for (int code = 0; code < 4; ++code)
    largest = std::max(largest, std::abs(WeightValue(filter, code)));
  return largest;
}

constexpr bool HasZeroPoints(const FilterLayout& filter) {
  return (filter.flags & FilterLayout::kZeroPoints) != 0;
}

constexpr bool HasActivationLevels(const FilterLayout& filter) {
  return (filter.flags & FilterLayout::kActivationLevels) != 0;
}

}  // namespace lw_internal::conv
