// The points of Winograd's tiles, and the filter's transform. `transforms.h` has the other two.
#pragma once

#include "ops/conv/fp/layer.h"

namespace lw_internal::conv::fp {

inline constexpr int64_t kTileSide = 4, kPointsSide = 6, kPoints = kPointsSide * kPointsSide;
inline constexpr float kNear = 0.6875f, kFar = 1.5f, kNear2 = kNear * kNear, kFar2 = kFar * kFar;

/// Three taps become six points, each with its Lagrange factor.
LW_ANYWHERE void TransformTaps(double g0, double g1, double g2, double* out) {
  constexpr double kA = double{kNear}, kB = double{kFar}, kA2 = kA * kA, kB2 = kB * kB;
  constexpr double kOfNear = 0.5 / (kA2 * (kA2 - kB2)), kOfFar = 0.5 / (kB2 * (kB2 - kA2));
  out[0] = g0 * (1 / (kA2 * kB2));
  out[1] = (g0 + g2 * kA2 + g1 * kA) * kOfNear;
  out[2] = (g0 + g2 * kA2 - g1 * kA) * kOfNear;
  out[3] = (g0 + g2 * kB2 + g1 * kB) * kOfFar;
  out[4] = (g0 + g2 * kB2 - g1 * kB) * kOfFar;
  out[5] = g2;
}

/// One output's weights for one input, transformed in f64 and rounded once. Both are packed.
LW_ANYWHERE void TransformWeights(const Filter& from, const Filter& to, int64_t output,
                                  int64_t input) {
  const char* const taps = from.At(output, 0, 0, input);
  char* const points = to.At(output, 0, 0, input);
  const auto tap = [&](int64_t row, int64_t col) {
    return double{*reinterpret_cast<const float*>(taps + from.weights.Offset({0, row, col}))};
  };
  double cols[3][kPointsSide], line[kPointsSide];
  for (int col = 0; col < 3; ++col) TransformTaps(tap(0, col), tap(1, col), tap(2, col), cols[col]);
  for (int row = 0; row < kPointsSide; ++row) {
    TransformTaps(cols[0][row], cols[1][row], cols[2][row], line);
    for (int col = 0; col < kPointsSide; ++col) {
      *reinterpret_cast<float*>(points + to.weights.Offset({0, row, col})) =
          static_cast<float>(line[col]);
    }
  }
}

/// The tiles that cover an axis, as windows that slide along it.
LW_ANYWHERE Axis TilesOf(const Axis& axis) {
  return {axis.inputs, CeilDiv(axis.outputs, kTileSide), kPointsSide, kTileSide, 1, axis.before};
}

}  // namespace lw_internal::conv::fp
