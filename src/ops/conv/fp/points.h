// The points of Winograd's tiles, and the filter's transform. `transforms.h` has the other two.
#pragma once

#include "ops/conv/fp/layer.h"

namespace lw_internal::conv::fp {

/// A tile has `kSide` x `kSide` outputs, which is 2 or 4. It has two more points along each side.
template <int kSide>
struct Tiling {
  static constexpr int kPointsSide = kSide + 2, kPoints = kPointsSide * kPointsSide;
  /// A point's sum over the channels has chains of this length. Small tiles are for accuracy.
  static constexpr int64_t kChain = kSide == 2 ? kChainLength / 4 : kChainLength;
};

inline constexpr float kNear = 0.6875f, kFar = 1.5f, kNear2 = kNear * kNear, kFar2 = kFar * kFar;

/// Three taps become one point, with its Lagrange factor.
template <int kSide>
LW_ANYWHERE double TransformTaps(int point, double g0, double g1, double g2) {
  constexpr double kA = double{kNear}, kB = double{kFar}, kA2 = kA * kA, kB2 = kB * kB;
  constexpr double kOfNear = 0.5 / (kA2 * (kA2 - kB2)), kOfFar = 0.5 / (kB2 * (kB2 - kA2));
  const double odd = point % 2 == 1 ? g1 : -g1;
  if (point == kSide + 1) return g2;
  if (kSide == 2) return point == 0 ? g0 : (g0 + g2 + odd) * 0.5;
  if (point == 0) return g0 * (1 / (kA2 * kB2));
  return point < 3 ? (g0 + g2 * kA2 + odd * kA) * kOfNear : (g0 + g2 * kB2 + odd * kB) * kOfFar;
}

template <int kCount, int kSide>
LW_ANYWHERE void TransformWeightsFor(const Filter& from, const Filter& to, int64_t output,
                                     int64_t input) {
  const char* const taps = from.At(output, 0, 0, input);
  char* const points = to.At(output, 0, 0, input);
  const auto tap = [&](int64_t row, int64_t col, int i) {
    return double{reinterpret_cast<const float*>(taps + from.weights.Offset({0, row, col}))[i]};
  };
  for (int row = 0; row < kSide + 2; ++row) {
    double half_done[3][kCount];
    for (int col = 0; col < 3; ++col) {
      for (int i = 0; i < kCount; ++i)
        half_done[col][i] =
            TransformTaps<kSide>(row, tap(0, col, i), tap(1, col, i), tap(2, col, i));
    }
    for (int col = 0; col < kSide + 2; ++col) {
      auto* const line = reinterpret_cast<float*>(points + to.weights.Offset({0, row, col}));
      for (int i = 0; i < kCount; ++i) {
        line[i] = static_cast<float>(
            TransformTaps<kSide>(col, half_done[0][i], half_done[1][i], half_done[2][i]));
      }
    }
  }
}

/// The weights of `kCount` outputs in one panel, for one input, transformed in f64 and rounded
/// once. Both filters are packed.
template <int kCount>
LW_ANYWHERE void TransformWeights(const Filter& from, const Filter& to, int64_t output,
                                  int64_t input) {
  to.height == 4 ? TransformWeightsFor<kCount, 2>(from, to, output, input)
                 : TransformWeightsFor<kCount, 4>(from, to, output, input);
}

/// The tiles of this side that cover an axis, as windows that slide along it.
LW_ANYWHERE Axis TilesOf(const Axis& axis, int64_t side) {
  return {axis.inputs, CeilDiv(axis.outputs, side), side + 2, side, 1, axis.before};
}

}  // namespace lw_internal::conv::fp
