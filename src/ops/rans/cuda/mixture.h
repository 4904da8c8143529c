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

/// Loops over its components are unrolled to `kMost`, so that they stay in registers.
template <int kMost>
class Mixture {
 public:
  /// Returns false for a bad parameter.
  LW_INLINE bool Read(const Model& model, int64_t i, int version) {
    count_ = static_cast<int>(model.components);
    shape_ = &ShapeOf(version, model.family == LW_LOGISTIC);
    // All the loads start before any is used.
    const auto read = [&](const Elements& from, F32 Component::* field, float absent) {
      const int64_t offset = from.Offset(i);
      if (from.dtype == LW_F32) {
        const float* first = static_cast<const float*>(from.data) + offset;
        return ForEach(
            [&](int k) { of_[k].*field = {LoadAs<float>(first + k * from.component_stride)}; });
      }
      Packet<float, kMost> all = {};
#pragma unroll 1
      for (int k = 0; k < kMost; ++k)
        all.Push(k < count_ ? Parameter(from, k, i, absent).value : 0);
      ForEach([&](int k) { of_[k].*field = {all.of[k]}; });
    };
    read(model.means, &Component::mean, 0);
    read(model.scales, &Component::inverse_scale, 1);
    read(model.weights, &Component::pairs, 1);
    bool valid = true;
    float sum = 0;
    F32 least = {kMaxScale};
    ForEach([&](int k) {
      const auto [mean, scale, weight] = of_[k];
      valid &= Eq(mean, mean) && scale.value >= 0 && weight.value >= 0;
      of_[k] = {HeldMean(mean), Div(shape_->unit, HeldScale(scale)), AtMost(weight, kMaxWeight)};
      least = AtMost(least, HeldScale(scale));
      sum += of_[k].pairs.value;
    });
    const bool equal = sum < kMinWeights;
    const float pairs = PairsToShare(*shape_, least).value,
                each = pairs / (equal ? static_cast<float>(count_) : sum);
    ForEach([&](int k) {
      of_[k].pairs = {rintf(count_ == 1 ? pairs : (equal ? 1 : of_[k].pairs.value) * each)};
    });
    return valid;
  }

  /// Calls `body(k)` for each component.
  template <class Body>
  LW_INLINE void ForEach(const Body& body) const {
#pragma unroll
    for (int k = 0; k < kMost; ++k) {
      if (k < count_) body(k);
    }
  }

  /// Whether an encoder refuses the parameters that `Read` has just taken.
  LW_INLINE bool IsTooLarge(const Model& model, int64_t i) const {
    float lost = 0;
    ForEach([&](int k) {
      lost += LostSlots(shape_->logistic, Parameter(model.means, k, i, 0),
                        Parameter(model.scales, k, i, 1), of_[k].pairs)
                  .value;
    });
    return lost > kMostLostSlots;
  }

  LW_INLINE int32_t width(int k) const { return Width(of_[k].pairs).value; }

  LW_INLINE EscapeOfMixture escape() const {
    EscapeOfMixture escape(*shape_, of_[0].mean.value);
    ForEach([&](int k) {
      escape.Add(of_[k].mean.value, of_[k].inverse_scale.value, of_[k].pairs.value);
    });
    return escape;
  }

  /// How many of component k's slots lie below `edge`.
  LW_INLINE int32_t Below(int k, float edge) const { return Below(of_[k], edge); }

  /// Returns false if nobody owns the slot.
  LW_INLINE bool FindOwner(int32_t slot, Owner& owner) const {
    int holder = 0;
    int32_t within = slot;
    Component held = of_[0];
    ForEach([&](int k) {
      if (k != holder) return;
      held = of_[k];
      if (within >= width(k)) within -= width(k), ++holder;
    });
    if (holder == count_) {
      owner = escape().OwnerOf(slot);
      return owner.position >= 0;
    }
    int32_t low = 0, high = 0;
    const float symbol = Invert(held, within, low, high);
    owner = {high - low, within - low, false, static_cast<int32_t>(symbol), {}};
    ForEach([&](int k) {
      const int32_t run = k == holder ? 0 : Below(k, symbol + 0.5f) - Below(k, symbol - 0.5f);
      owner.frequency += run;
      if (k < holder) owner.position += run;
    });
    return true;
  }

 private:
  struct Component {
    F32 mean, inverse_scale, pairs;
  };

  static LW_INLINE F32 Parameter(const Elements& from, int k, int64_t i, float absent) {
    return {from.dtype == 0 ? absent : from.Float(k, i)};
  }

  LW_INLINE int32_t Below(const Component& c, float edge) const {
    return SlotsBelow(*shape_, F32{edge}, c.mean, c.inverse_scale, c.pairs).value;
  }

  /// The symbol whose run in the component holds `slot`: a guess, steps that double, and bisection.
  LW_INLINE float Invert(const Component& c, int32_t slot, int32_t& low, int32_t& high) const {
    const F32 at = {static_cast<float>(slot)};
    float symbol = (shape_->logistic ? Guess<true>(*shape_, at, c.mean, c.inverse_scale, c.pairs)
                                     : Guess<false>(*shape_, at, c.mean, c.inverse_scale, c.pairs))
                       .value;
    float least = -0x1.8p22f, most = 0x1.8p22f;
    for (float step = 1;; step *= 2) {
      low = Below(c, symbol - 0.5f);
      high = Below(c, symbol + 0.5f);
      if (slot >= low && slot < high) return symbol;
      (slot < low ? most : least) = slot < low ? symbol - 1 : symbol + 1;
      symbol = fminf(fmaxf(least + rintf((most - least) * 0.5f), symbol - step), symbol + step);
    }
  }

  Component of_[kMost] = {};
  int count_;
  const Shape* shape_;
};

}  // namespace lw_internal::rans::inline LW_ISA
