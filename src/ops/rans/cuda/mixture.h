// One symbol's mixture, in the arithmetic of docs/formats.md.
#pragma once

#include "cuda/elements.h"
#include "ops/rans/distribution.h"
#include "ops/rans/model.h"

namespace lw_internal::rans::inline LW_ISA {

inline constexpr char kBadMixture[] =
    "symbol %llu has a parameter that is NaN, or a negative scale or weight";
inline constexpr char kLargeMixture[] = "symbol %llu has a mean or scale too large to code well";
inline constexpr char kBadTable[] =
    "indexes[%llu] is outside cdfs, or names a row that is no CDF with an escape bin";

/// What symbol `index` of a message adds to its checksum.
LW_INLINE uint32_t ChecksumTerm(int32_t symbol, int64_t index) {
  uint32_t h =
      (static_cast<uint32_t>(symbol) ^ static_cast<uint32_t>(index + 1) * 0x9E3779B1) * 0x85EBCA6B;
  h = (h ^ h >> 15) * 0xC2B2AE35;
  return h ^ h >> 16;
}

class Mixture {
 public:
  /// Returns false for a bad parameter.
  LW_INLINE bool Read(const Model& model, int64_t i, int version) {
    count_ = static_cast<int>(model.components);
    shape_ = &ShapeOf(version, model.family == LW_LOGISTIC);
    bool valid = true;
    float sum = 0;
    F32 least = {kMaxScale};
    for (int k = 0; k < count_; ++k) {
      const F32 mean = Parameter(model.means, k, i, 0), scale = Parameter(model.scales, k, i, 1),
                weight = Parameter(model.weights, k, i, 1);
      valid &= Eq(mean, mean) && scale.value >= 0 && weight.value >= 0;
      of_[k] = {HeldMean(mean), Div(shape_->unit, HeldScale(scale)), AtMost(weight, kMaxWeight)};
      least = AtMost(least, HeldScale(scale));
      sum += of_[k].pairs.value;
    }
    const bool equal = sum < kMinWeights;
    const float pairs = PairsToShare(*shape_, least).value,
                each = pairs / (equal ? static_cast<float>(count_) : sum);
    for (int k = 0; k < count_; ++k)
      of_[k].pairs = {rintf(count_ == 1 ? pairs : (equal ? 1 : of_[k].pairs.value) * each)};
    return valid;
  }

  /// Whether an encoder refuses the parameters that `Read` has just taken.
  LW_INLINE bool IsTooLarge(const Model& model, int64_t i) const {
    float lost = 0;
    for (int k = 0; k < count_; ++k) {
      lost += LostSlots(shape_->logistic, Parameter(model.means, k, i, 0),
                        Parameter(model.scales, k, i, 1), of_[k].pairs)
                  .value;
    }
    return lost > kMostLostSlots;
  }

  LW_INLINE int32_t width(int k) const { return Width(of_[k].pairs).value; }

  LW_INLINE EscapeOfMixture escape() const {
    EscapeOfMixture escape(*shape_, of_[0].mean.value);
    for (int k = 0; k < count_; ++k)
      escape.Add(of_[k].mean.value, of_[k].inverse_scale.value, of_[k].pairs.value);
    return escape;
  }

  /// How many of component k's slots lie below `edge`.
  LW_INLINE int32_t Below(int k, float edge) const {
    const Component& c = of_[k];
    return SlotsBelow(*shape_, F32{edge}, c.mean, c.inverse_scale, c.pairs).value;
  }

  /// Returns false if nobody owns the slot.
  LW_INLINE bool FindOwner(int32_t slot, Owner& owner) const {
    int holder = 0;
    int32_t within = slot;
    for (; holder < count_ && within >= width(holder); ++holder) within -= width(holder);
    if (holder == count_) {
      owner = escape().OwnerOf(slot);
      return owner.position >= 0;
    }
    int32_t low = 0, high = 0;
    const float symbol = Invert(holder, within, low, high);
    owner = {high - low, within - low, false, static_cast<int32_t>(symbol), {}};
    for (int k = 0; k < count_; ++k) {
      const int32_t run = k == holder ? 0 : Below(k, symbol + 0.5f) - Below(k, symbol - 0.5f);
      owner.frequency += run;
      if (k < holder) owner.position += run;
    }
    return true;
  }

 private:
  struct Component {
    F32 mean, inverse_scale, pairs;
  };

  static LW_INLINE F32 Parameter(const Elements& from, int k, int64_t i, float absent) {
    return {from.dtype == 0 ? absent : from.Float(k, i)};
  }

  /// The symbol whose run in component k holds `slot`: a guess, steps that double, and bisection.
  LW_INLINE float Invert(int k, int32_t slot, int32_t& low, int32_t& high) const {
    const Component& c = of_[k];
    const F32 at = {static_cast<float>(slot)};
    float symbol = (shape_->logistic ? Guess<true>(*shape_, at, c.mean, c.inverse_scale, c.pairs)
                                     : Guess<false>(*shape_, at, c.mean, c.inverse_scale, c.pairs))
                       .value;
    float least = -0x1.8p22f, most = 0x1.8p22f;
    for (float step = 1;; step *= 2) {
      low = Below(k, symbol - 0.5f);
      high = Below(k, symbol + 0.5f);
      if (slot >= low && slot < high) return symbol;
      (slot < low ? most : least) = slot < low ? symbol - 1 : symbol + 1;
      symbol = fminf(fmaxf(least + rintf((most - least) * 0.5f), symbol - step), symbol + step);
    }
  }

  Component of_[LW_RANS_MAX_COMPONENTS];
  int count_;
  const Shape* shape_;
};

}  // namespace lw_internal::rans::inline LW_ISA
