// The distributions. All of this but `Guess` is the stream format: plain f32 operations without FMA,
// each rounded to nearest.
#pragma once

#include "core/integers.h"
#include "ops/rans/kernel.h"
#include "simd/bundle.h"
#include "simd/integers.h"
#include "simd/stage.h"

namespace lw_internal::rans::inline LW_ISA {

/// For each of a block's symbols. Component k owns the `widths[k]` slots after the earlier ones'.
struct Mixtures {
  static constexpr int64_t kPadded = kBlock + 2 * kMaxLanes;
  struct Component {
    float means[kPadded], scales[kPadded], widths[kPadded];
  };
  alignas(kAlignment) Component of[LW_RANS_MAX_COMPONENTS];
};

/// Stores `clamp` of a run of one parameter, with `fill` in the rest of its last pair of vectors.
/// Returns whether all are at least `lowest`, which NaN is not.
template <class Clamp>
LW_INLINE bool ReadParameter(const Rows& rows, int64_t k, int64_t first, int64_t count, int64_t ahead, float lowest,
                             float fill, float* to, const Clamp& clamp) {
  const int64_t lanes = Lanes();
  int64_t i = 0;
  auto valid = hn::FirstN(F32Tag(), kMaxLanes);
  if (rows.dtype != 0) {
    const auto* from = static_cast<const float*>(Advance(rows.data, (k * rows.row_stride + first * rows.stride) * ElementBytes(rows.dtype)));
    if (rows.dtype != LW_F32 || rows.stride != 1) from = Staged(from, rows.dtype, rows.stride, count, to);
    ForEachVector(0, count, [&](int64_t at, auto width) LW_INLINE_LAMBDA {
      Prefetch(reinterpret_cast<uintptr_t>(from + at) + static_cast<uintptr_t>(4 * ahead));
      const F32 x = Padded(Load(from, at, width), width, fill);
      valid = hn::And(valid, hn::Ge(x, Splat(lowest)));
      Store(clamp(x), to, at, Whole());
    });
    i = (count + lanes - 1) & -lanes;
  }
  for (; i < count + lanes; i += lanes) Store(Splat(fill), to, i, Whole());
  return hn::AllTrue(F32Tag(), valid);
}

/// Returns false for a bad parameter.
LW_OUTLINE bool ReadMixtures(const Model& model, int64_t first, int64_t count, int64_t ahead, Mixtures& m) {
  const int64_t components = model.components;
  bool valid = true;
  for (int64_t k = 0; k < components; ++k) {
    Mixtures::Component& c = m.of[k];
    valid &= ReadParameter(model.means, k, first, count, ahead, -__builtin_inff(), 0, c.means,
                           [](F32 x) LW_INLINE_LAMBDA { return AtMost(AtLeast(x, -0x1p22f), 0x1p22f); });
    valid &= ReadParameter(model.scales, k, first, count, ahead, 0, 1, c.scales,
                           [](F32 x) LW_INLINE_LAMBDA { return AtMost(AtLeast(x, 0x1p-8f), 0x1p16f); });
    valid &= ReadParameter(model.weights, k, first, count, ahead, 0, 1, c.widths,
                           [](F32 x) LW_INLINE_LAMBDA { return AtMost(x, 0x1p100f); });
  }
  // Widths are even, so that the two halves of a distribution meet. Rounding eight of them up still
  // leaves the escape slots free.
  constexpr float kPairs = kSlots / 2 - 13;
  for (int64_t i = 0; i < count + Lanes(); i += Lanes()) {
    if (components == 1) {
      Store(Splat(2 * kPairs), m.of[0].widths, i, Whole());
      continue;
    }
    F32 sum = Load(m.of[0].widths, i, Whole());
    for (int64_t k = 1; k < components; ++k) sum = Add(sum, Load(m.of[k].widths, i, Whole()));
    const auto equal = Lt(sum, 0x1p-100f);
    const F32 unit = Div(kPairs, Select(equal, Splat(static_cast<float>(components)), sum));
    for (int64_t k = 0; k < components; ++k) {
      const F32 pairs = RoundSmall(Mul(Select(equal, 1, Load(m.of[k].widths, i, Whole())), unit));
      Store(Add(pairs, pairs), m.of[k].widths, i, Whole());
    }
  }
  return valid;
}

/// How many of a component's slots lie below `edge`. Every coefficient is positive and rounding is
/// monotone, so this never falls as the edge rises.
///
/// The Gaussian's tail is 1 / (2 p^16), formula 26.2.19 of Abramowitz and Stegun. The logistic's is
/// 1 / (1 + p^16), where p starts the series of exp(a / 16).
template <bool kLogistic, class V>
LW_INLINE V SlotsBelow(V edge, V mean, V inverse_scale, V width) {
  const V z = Mul(Sub(edge, mean), inverse_scale);
  const V a = AtMost(Abs(z), 16);
  V p = Mul(a, kLogistic ? 0x1.6c16c2p-34f : 0x1.693f3cp-18f);
  p = Mul(a, Add(p, kLogistic ? 0x1.111112p-27f : 0x1.9a1fc4p-15f));
  p = Mul(a, Add(p, kLogistic ? 0x1.555556p-21f : 0x1.3ecc1cp-15f));
  p = Mul(a, Add(p, kLogistic ? 0x1.555556p-15f : 0x1.ad9ae4p-9f));
  p = Mul(a, Add(p, kLogistic ? 0x1p-9f : 0x1.5a5fcep-6f));
  p = Mul(a, Add(p, kLogistic ? 0x1p-4f : 0x1.988368p-5f));
  p = Add(p, 1);
  p = Mul(p, p);
  p = Mul(p, p);
  p = Mul(p, p);
  p = Mul(p, p);
  const V tail = RoundSmall(Div(width, kLogistic ? Add(p, 1) : Add(p, p)));
  return SelectBySign(z, tail, Sub(width, tail));
}

/// A symbol's slots within one component are [low, high). They are whole numbers, held as floats.
template <bool kLogistic, class V>
LW_INLINE void FindRun(V symbol, V mean, V scale, V width, V& low, V& high) {
  const V inverse = Div(1, scale);
  if constexpr (std::is_same_v<Bundle<float>, F32>) {
    low = SlotsBelow<kLogistic>(Sub(symbol, 0.5f), mean, inverse, width);
    high = SlotsBelow<kLogistic>(Add(symbol, 0.5f), mean, inverse, width);
  } else {
    using Both = Pair<V>;
    const Both both = SlotsBelow<kLogistic>(Both{Sub(symbol, 0.5f), Add(symbol, 0.5f)}, Both{mean, mean},
                                            Both{inverse, inverse}, Both{width, width});
    low = both.first;
    high = both.second;
  }
}

/// Within 4e-5, and within a like share of the result near 1.
template <class V>
LW_INLINE V RoughLog(V x) {
  const auto exponent = ShiftRight<23>(Sub(SignedBits(x), 0x3F2AAAAB));  // The rest is from 2/3 to 4/3.
  const V m = Sub(FromBits(Sub(SignedBits(x), ShiftLeft<23>(exponent))), 1), m2 = Mul(m, m);
  const V high = RoughFma(m2, 0.22388726f, RoughFma(m, -0.27238393f, 0.33241898f));
  return RoughFma(RoughFma(m2, high, RoughFma(m, -0.4994517f, 1.0000049f)), m, Mul(ToFloat(exponent), 0.6931472f));
}

/// The symbol that most likely owns a component's `slot`. It is checked, so it may differ by ISA.
template <bool kLogistic, class V>
LW_INLINE V Guess(V slot, V mean, V scale, V width) {
  const V below = Add(slot, 0.5f), above = Sub(width, below);
  V z = below;
  if constexpr (kLogistic) {
    z = RoughLog(Div(below, above));
  } else {
    // With w = -log(4 p (1 - p)), z^2 / w is nearly constant. This fit gives z within 3e-4 up to 3.5.
    const V w = Abs(RoughLog(Div(Mul(below, above), Mul(Mul(width, width), 0.25f))));
    const V ratio = RoughFma(Mul(w, w), RoughFma(w, 5.566013e-05f, -0.0022441822f), RoughFma(w, 0.03955524f, 1.5696912f));
    z = CopySign(Sqrt(Mul(w, ratio)), Sub(below, above));
  }
  return Round(RoughFma(z, scale, mean));
}

/// What an escaped symbol is measured from.
LW_INLINE int32_t Origin(float mean) { return static_cast<int32_t>(mean); }

}  // namespace lw_internal::rans::inline LW_ISA
