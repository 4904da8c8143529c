#include "ops/quantize/coding.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lw_internal::quantize {

const char* BitsText(lw_bits bits) {
  switch (bits) {
    case 1:
      return "1 bit";
    case 2:
      return "2 bits";
    case 4:
      return "4 bits";
    case 8:
      return "8 bits";
    default:
      return bits == LW_TERNARY ? "ternary" : "NF4";
  }
}

Coding::Coding(lw_bits bits, const int32_t* levels) {
  if (bits != 1 && bits != LW_NF4 && levels == nullptr) {
    lowest_ = bits == LW_TERNARY ? -1 : -static_cast<float>(1 << (bits - 1));
    highest_ = bits == LW_TERNARY ? 1 : -lowest_ - 1;
    return;
  }
  count_ = bits == 1 ? 2 : bits == 2 ? 4 : 16;
  std::iota(codes_, codes_ + count_, -count_ / 2);
  if (bits == 1) codes_[1] = 1;
  for (int i = 0; bits != LW_NF4 && i < count_; ++i) {
    levels_[i] = static_cast<float>(levels == nullptr ? codes_[i] : levels[i]);
    for (int j = i; j > 0 && levels_[j] < levels_[j - 1]; --j) {
      std::swap(levels_[j], levels_[j - 1]);
      std::swap(codes_[j], codes_[j - 1]);
    }
  }
  for (int i = 1; i < count_; ++i) midpoints_[i] = (levels_[i - 1] + levels_[i]) / 2;
  lowest_ = levels_[0];
  highest_ = levels_[count_ - 1];
}

float Coding::CoveringScale(std::span<const float> weights, bool may_be_negative) const {
  float above = 0, below = 0;
  for (const float weight : weights) {
    above = std::max(above, weight);
    below = std::max(below, -weight);
  }
  if (lowest_ >= 0 || highest_ <= 0) return std::max(above, below) / std::max(largest(), 1.0f);
  const bool lopsided = count_ == 0 && highest_ < -lowest_;
  const bool flips = may_be_negative && lopsided && above > below;
  if (flips) std::swap(above, below);
  const float scale = std::max(above / (lopsided ? highest_ + 0.5f : highest_), below / -lowest_);
  return flips ? -scale : scale;
}

float Coding::FittedScale(std::span<const float> weights, float covering) const {
  // Long runs have outliers, and then the best scale is far below the covering one.
  const bool is_long = weights.size() > 64;
  float best = covering;
  double best_gain = 0;
  for (const float start : {1.0f, 0.6f, 0.3f}) {
    if (start < 0.5f && !is_long) break;
    float scale = covering * start;
    for (int round = 0; round < (is_long ? 4 : 2) && scale != 0; ++round) {
      double product = 0, norm = 0;
      for (const float weight : weights) {
        const auto level = static_cast<double>(Level(weight / scale));
        product += level * static_cast<double>(weight);
        norm += level * level;
      }
      if (norm == 0 || (product > 0) != (covering > 0)) break;
      const float old = std::exchange(scale, static_cast<float>(product / norm));
      // These codes, at this scale, take this much from the squared error.
      if (const double gain = product * product / norm; gain > best_gain) {
        best_gain = gain;
        best = scale;
      }
      if (scale == old) break;
    }
  }
  return best;
}

}  // namespace lw_internal::quantize
