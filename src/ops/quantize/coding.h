// The levels that weights are rounded to, and the choice of a scale for them. This is plain scalar
// code in the default float mode, so every device gives the same codes.
#pragma once

#include <cstdint>
#include <span>

#include "lanewise/quantize.h"

namespace lw_internal::quantize {

/// From Dettmers et al., "QLoRA" (2023): quantiles of the normal distribution, with an exact zero.
#define LW_NF4_LEVELS                                                                 \
  {-1.0f,         -0.6961928f, -0.52507305f, -0.3949175f, -0.28444138f, -0.18477343f, \
   -0.091050036f, 0.0f,        0.0795803f,   0.1609302f,  0.2461123f,   0.33791524f,  \
   0.44070983f,   0.562617f,   0.72295684f,  1.0f}

/// For a message, such as "4 bits".
const char* BitsText(lw_bits bits);

class Coding {
 public:
  /// `levels` is null, or the values of the four 2-bit codes.
  explicit Coding(lw_bits bits, const int32_t* levels = nullptr);

  /// The signed code whose level is nearest.
  int Code(float quotient) const {
    const int rank = Rank(quotient);
    return count_ == 0 ? rank : codes_[rank];
  }

  /// The smallest scale that clips no weight by more than half a step. If it `may_be_negative`, the
  /// weights' longer side gets the levels' longer side.
  float CoveringScale(std::span<const float> weights, bool may_be_negative) const;

  /// Improves on `covering` by alternating between nearest codes and the best scale for them.
  float FittedScale(std::span<const float> weights, float covering) const;

  float largest() const { return -lowest_ > highest_ ? -lowest_ : highest_; }

 private:
  /// For evenly spaced levels this is the level itself.
  int Rank(float quotient) const {
    if (count_ == 0) {
      const float above = quotient > lowest_ ? quotient : lowest_;
      return static_cast<int>((above < highest_ ? above : highest_) + 0x1.8p23f - 0x1.8p23f);
    }
    int rank = 0;
    for (int i = 1; i < count_; ++i) rank += quotient > midpoints_[i] ? 1 : 0;
    return rank;
  }
  float Level(float quotient) const {
    const int rank = Rank(quotient);
    return count_ == 0 ? static_cast<float>(rank) : levels_[rank];
  }

  float lowest_, highest_;
  int count_ = 0;                     // Zero if the levels are consecutive integers.
  float levels_[16] = LW_NF4_LEVELS;  // Ascending.
  float midpoints_[16] = {};
  int codes_[16] = {};
};

}  // namespace lw_internal::quantize
