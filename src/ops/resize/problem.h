// Resizing, for every device.
#pragma once

#include "lanewise/image.h"
#include "tile/image.h"

namespace lw_internal::resize {

/// An output's two neighbours along an axis, which may be the same.
struct Neighbours {
  int32_t first, second;
  float weight;  // The second's. It is above 0 and below 1, so an infinity never meets a zero.
};

struct Problem {
  tile::Image x, y;
  int64_t batch, channels;
  tile::Axis rows, cols;  // Only their extents are set.
  lw_resize_mode mode;
  lw_resize_coordinates coordinates;

  LW_ANYWHERE Neighbours NeighboursOf(const tile::Axis& axis, int64_t i) const {
    const int64_t n = axis.inputs, m = axis.outputs;
    const bool is_half = coordinates == LW_HALF_PIXEL, aligns = coordinates == LW_ALIGN_CORNERS;
    const int64_t above = is_half ? Max((2 * i + 1) * n - m, 0) : aligns ? i * (n - 1) : i * n;
    const int64_t below = is_half ? 2 * m : aligns ? Max(m - 1, 1) : m;
    const int64_t rest = above % below;
    // The fraction is rounded to a multiple of 2^-24, so that one less it is exact too.
    constexpr int64_t kOne = 1 << 24;
    const int64_t fraction = mode == LW_LINEAR ? (rest * kOne + below / 2) / below
                             : (is_half || aligns) && 2 * rest >= below ? kOne
                                                                        : 0;
    const auto first = static_cast<int32_t>(Min(above / below + fraction / kOne, n - 1));
    if (fraction % kOne == 0 || first == n - 1) return {first, first, 0.5f};
    return {first, first + 1, static_cast<float>(fraction) / kOne};
  }
};

}  // namespace lw_internal::resize
