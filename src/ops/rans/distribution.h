// The distributions, for every device. All of this but `Guess` and `LostSlots` is the stream
// format: plain f32 operations without FMA, each rounded to nearest.
#pragma once

#include "math/vocabulary.h"
#include "ops/rans/shape.h"
#include "ops/rans/state.h"

namespace lw_internal::rans::inline LW_ISA {

template <class V>
LW_INLINE V HeldMean(V mean) {
  return AtMost(AtLeast(mean, -kMaxMean), kMaxMean);
}
inline constexpr float kMinScale = 0x1p-8f;
template <class V>
LW_INLINE V HeldScale(V scale) {
  return AtMost(AtLeast(scale, kMinScale), kMaxScale);
}
/// A weight counts as at most the first, and weights whose sum is below the second as equal.
inline constexpr float kMaxWeight = 0x1p100f, kMinWeights = 0x1p-100f;

/// A component's width is its number of slots. They are shared out in pairs, so that the two halves
/// of a distribution meet, and what is left goes to the escape. Rounding eight shares up still
/// leaves it 16.
///
/// Since version 2, the escape gets more as the narrowest component widens. That takes at most
/// 0.06% of the ideal length, and saves an outlier up to 7 bits.
template <class V>
LW_INLINE V PairsToShare(const Shape& shape, V least_scale) {
  const V spread = AtMost(AtLeast(Sub(least_scale, 0.25f), 0), 8);
  return Sub(0.5f * kSlots - 13, Mul(spread, shape.escape_pairs));
}

/// An encoder refuses a mixture whose components' `LostSlots`, added in order, exceed this. One
/// symbol in 32 may then be escaped, which makes the stream about 2% longer.
inline constexpr float kMostLostSlots = 0x1p15f;

/// Far enough out, a tail has less than one slot for each symbol, and those that get none are
/// escaped. Their mass comes to about this many slots for each unit of scale, whatever the width.
LW_INLINE float LostSlotsPerScale(bool logistic) { return logistic ? 1.0f : 0.5f; }

/// How much of a component's mass, in slots, falls on symbols that it gives none. A clamp can lose
/// all of it, and beside narrow components that costs far more. So its width counts 32
/// times, and only a share below 2^-10 passes.
template <class V>
LW_INLINE V LostSlots(bool logistic, V mean, V scale, V pairs) {
  const V width = Add(pairs, pairs);
  const V in_tails = AtMost(Mul(scale, LostSlotsPerScale(logistic)), width), all = Mul(width, 32);
  return Select(Lt(Const<V>(kMaxMean), Abs(mean)), all,
                Select(Lt(Const<V>(kMaxScale), scale), all, in_tails));
}

/// Adding this rounds a count of slots to an integer, and leaves that in the low bits.
inline constexpr float kRounder = 0x1p23f;
template <class V>
LW_INLINE auto Unbiased(V biased) {
  return Sub(SignedBits(biased), 0x4B000000);
}
template <class V>
LW_INLINE V BiasedWidth(V pairs) {
  return RoughFma(pairs, 2, kRounder);  // It is exact.
}
template <class V>
LW_INLINE auto Width(V pairs) {
  return Unbiased(BiasedWidth(pairs));
}

template <bool kLogistic, class Mask, class V>
LW_INLINE auto SlotsFromRoot(Mask is_below_mean, V p, V pairs) {
  p = Mul(p, p);
  p = Mul(p, p);
  p = Mul(p, p);
  p = Mul(p, p);
  const V tail = kLogistic ? Div(Add(pairs, pairs), Add(p, 1)) : Div(pairs, p);
  // The width is even, so taking the tail from it rounds ties as the tail alone would.
  return Unbiased(Select(is_below_mean, Add(tail, kRounder), Sub(BiasedWidth(pairs), tail)));
}

/// How many of a component's slots lie below `edge`. It never falls as the edge rises.
template <class V>
LW_INLINE auto SlotsBelow(const Shape& shape, V edge, V mean, V inverse_scale, V pairs) {
  const V z = Mul(Sub(edge, mean), inverse_scale);
  const V p = shape.version == 1 ? SexticRoot(shape, Abs(z)) : QuarticRoot(shape, Abs(z));
  return shape.logistic ? SlotsFromRoot<true>(Lt(edge, mean), p, pairs)
                        : SlotsFromRoot<false>(Lt(edge, mean), p, pairs);
}

/// log2(x) + addend, within 1e-4.
template <class V>
LW_INLINE V RoughLog2(V x, float addend) {
  const V m = FromBits(Or(And(SignedBits(x), 0x7FFFFF), 0x3F800000)), m2 = Mul(m, m);
  const V exponent = Add(ToFloat(ShiftRight<23>(SignedBits(x))), addend - 129.5128043f);
  const V high = RoughFma(m2, -0.081611222f, RoughFma(m, 0.64510523f, -2.1205715f));
  return RoughFma(m2, high, RoughFma(m, 4.0699699f, exponent));
}

/// The symbol that most likely owns a component's `slot`. It is checked, so it may differ by ISA.
template <bool kLogistic, class V>
LW_INLINE V Guess(const Shape& shape, V slot, V mean, V inverse_scale, V pairs) {
  // From the middle of the slots, and from their nearer end, to the middle of this one.
  const V offset = Sub(slot, Sub(pairs, 0.5f)), tail = Sub(pairs, Abs(offset));
  const V log = RoughLog2(Div(kLogistic ? Add(pairs, Abs(offset)) : pairs, tail), shape.offset);
  const V v = kLogistic ? log : Sqrt(log), v2 = Mul(v, v);
  const float* c = shape.inverse_terms;
  const V high = RoughFma(v2, c[4], RoughFma(v, c[3], c[2]));
  const V a = RoughFma(v2, high, RoughFma(v, c[1], c[0]));
  return Round(RoughFma(a, CopySign(Div(1, inverse_scale), offset), mean));
}

/// Gathers what the escape of one symbol's mixture needs, a component at a time.
class EscapeOfMixture {
 public:
  LW_INLINE EscapeOfMixture(const Shape& shape, float first_mean)
      : shape_(shape), origin_(static_cast<int32_t>(first_mean)) {}

  LW_INLINE void Add(float mean, float inverse_scale, float pairs) {
    if (pairs == 0) return;
    frequency_ -= 2 * static_cast<int32_t>(pairs);
    const auto low = static_cast<int32_t>(mean - shape_.reach / inverse_scale),
               high = static_cast<int32_t>(mean + shape_.reach / inverse_scale);
    first_ = low < first_ ? low : first_;
    last_ = high > last_ ? high : last_;
  }

  LW_INLINE Escape Of(int32_t symbol) const { return {frequency_, symbol, span()}; }

  /// For a slot that no component owns. In version 1 the position may be negative, which is damage.
  LW_INLINE Owner OwnerOf(int32_t slot) const {
    if (shape_.version == 1) return {16, slot - (kSlots - 16), true, 0, {origin_, 0}};
    return {frequency_, slot - (kSlots - frequency_), true, 0, span()};
  }

 private:
  LW_INLINE Span span() const { return {first_, static_cast<uint32_t>(last_ - first_ + 1)}; }

  const Shape& shape_;
  int32_t origin_, frequency_ = kSlots, first_ = INT32_MAX, last_ = INT32_MIN;
};

}  // namespace lw_internal::rans::inline LW_ISA
