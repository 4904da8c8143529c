// The distributions. All of this but `Guess` is the stream format: plain f32 operations without
// FMA, each rounded to nearest.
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
    float means[kPadded], inverse_scales[kPadded], widths[kPadded];
  };
  alignas(kAlignment) Component of[LW_RANS_MAX_COMPONENTS];

  /// Where the next block's parameters lie. Hardware does not follow so many short streams, and
  /// asking for them all at once would stall, so they are fetched in step with the arithmetic.
  struct {
    uintptr_t means, scales, weights;
  } next[LW_RANS_MAX_COMPONENTS];
  LW_INLINE void Fetch(int64_t k, int64_t i) const {
    const auto offset = static_cast<uintptr_t>(4 * i);
    Prefetch<2>(next[k].means + offset);
    Prefetch<2>(next[k].scales + offset);
    Prefetch<2>(next[k].weights + offset);
  }
};

/// A run of one parameter as floats, readable up to `padded`: where it lies, or else in `buffer`.
LW_INLINE const float* Parameter(const Rows& rows, int64_t k, int64_t first, int64_t count,
                                 int64_t padded, float fill, float* buffer) {
  int64_t i = 0;
  if (rows.dtype != 0) {
    const void* from =
        Advance(rows.data, (k * rows.row_stride + first * rows.stride) * ElementBytes(rows.dtype));
    const bool dense = rows.dtype == LW_F32 && rows.stride == 1;
    if (dense && count == padded) [[likely]]
      return static_cast<const float*>(from);
    if (dense) {
      CopyStrided(from, 1, buffer, 1, count, sizeof(float));
    } else {
      Staged(from, rows.dtype, rows.stride, count, buffer);
    }
    i = count;
  }
  for (; i < padded; i += Lanes()) Store(Splat(fill), buffer, i, Whole());
  return buffer;
}

/// Returns false for a bad parameter.
LW_OUTLINE bool ReadMixtures(const Model& model, int64_t first, int64_t count, int64_t ahead,
                             Mixtures& m) {
  const int64_t components = model.components, padded = (count + Lanes() - 1) & -Lanes();
  auto valid = hn::FirstN(F32Tag(), kMaxLanes);
  for (int64_t k = 0; k < components; ++k) {
    Mixtures::Component& c = m.of[k];
    const float* means = Parameter(model.means, k, first, count, padded, 0, c.means);
    const float* scales = Parameter(model.scales, k, first, count, padded, 1, c.inverse_scales);
    const float* weights = Parameter(model.weights, k, first, count, padded, 1, c.widths);
    const auto next = [&](const float* row) LW_INLINE_LAMBDA {
      return reinterpret_cast<uintptr_t>(row) + static_cast<uintptr_t>(4 * ahead);
    };
    m.next[k] = {next(means), next(scales), next(weights)};
    for (int64_t i = 0; i < padded; i += Lanes()) {
      const F32 mean = Load(means, i, Whole()), scale = Load(scales, i, Whole()),
                weight = Load(weights, i, Whole());
      valid = hn::And(hn::And(valid, Eq(mean, mean)),
                      hn::And(hn::Ge(scale, Splat(0)), hn::Ge(weight, Splat(0))));
      Store(AtMost(AtLeast(mean, -0x1p22f), 0x1p22f), c.means, i, Whole());
      Store(Div(1, AtMost(AtLeast(scale, 0x1p-8f), 0x1p16f)), c.inverse_scales, i, Whole());
      Store(AtMost(weight, 0x1p100f), c.widths, i, Whole());
    }
    // A pair of vectors, or one that starts within a vector, reads this far.
    Store(Splat(1), c.means, padded, Whole());
    Store(Splat(1), c.inverse_scales, padded, Whole());
    Store(Splat(1), c.widths, padded, Whole());
  }
  // Widths are even, so that the two halves of a distribution meet. Rounding eight of them up still
  // leaves the escape slots free.
  constexpr float kPairs = 0.5f * kSlots - 13;
  alignas(kAlignment) float units[Mixtures::kPadded];
  for (int64_t i = 0; components > 1 && i <= padded; i += Lanes()) {
    F32 sum = Load(m.of[0].widths, i, Whole());
    for (int64_t k = 1; k < components; ++k) sum = Add(sum, Load(m.of[k].widths, i, Whole()));
    if (const auto equal = Lt(sum, 0x1p-100f); !hn::AllFalse(F32Tag(), equal)) [[unlikely]] {
      sum = Select(equal, static_cast<float>(components), sum);
      for (int64_t k = 0; k < components; ++k)
        Store(Select(equal, 1, Load(m.of[k].widths, i, Whole())), m.of[k].widths, i, Whole());
    }
    Store(Div(kPairs, sum), units, i, Whole());
  }
  for (int64_t i = 0; i <= padded; i += Lanes()) {
    for (int64_t k = 0; k < components; ++k) {
      const F32 pairs =
          components == 1
              ? Splat(kPairs)
              : RoundSmall(Mul(Load(m.of[k].widths, i, Whole()), Load(units, i, Whole())));
      Store(Add(pairs, pairs), m.of[k].widths, i, Whole());
    }
  }
  return hn::AllTrue(F32Tag(), valid);
}

LW_TABLE float kGaussianTerms[] = {0x1.988368p-5f,  0x1.5a5fcep-6f,  0x1.ad9ae4p-9f,
                                   0x1.3ecc1cp-15f, 0x1.9a1fc4p-15f, 0x1.693f3cp-18f};
LW_TABLE float kLogisticTerms[] = {0x1p-4f,         0x1p-9f,         0x1.555556p-15f,
                                   0x1.555556p-21f, 0x1.111112p-27f, 0x1.6c16c2p-34f};

/// How many of a component's slots lie below `edge`. Every coefficient is positive and rounding is
/// monotone, so this never falls as the edge rises.
///
/// The Gaussian's tail is 1 / (2 p^16), formula 26.2.19 of Abramowitz and Stegun. The logistic's is
/// 1 / (1 + p^16), where p starts the series of exp(a / 16).
template <bool kLogistic, class V>
LW_INLINE V SlotsBelow(V edge, V mean, V inverse_scale, V width) {
  const V z = Mul(Sub(edge, mean), inverse_scale);
  const V a = AtMost(Abs(z), 16);
  const float* c = kLogistic ? kLogisticTerms : kGaussianTerms;
  // In pairs rather than by Horner's rule, since a decoder waits for each result.
  const V a2 = Mul(a, a);
  const V low = Add(Add(Mul(a, c[0]), 1), Mul(a2, Add(Mul(a, c[2]), c[1])));
  V p = Add(low, Mul(Mul(a2, a2), Add(Add(Mul(a, c[4]), c[3]), Mul(a2, c[5]))));
  p = Mul(p, p);
  p = Mul(p, p);
  p = Mul(p, p);
  p = Mul(p, p);
  const V tail = RoundSmall(kLogistic ? Div(width, Add(p, 1)) : Div(Mul(width, 0.5f), p));
  return SelectBySign(z, tail, Sub(width, tail));
}

/// A symbol's slots within one component are [low, high). They are whole numbers, held as floats.
template <bool kLogistic, class V>
LW_INLINE void FindRun(V symbol, V mean, V inverse, V width, V& low, V& high) {
  if constexpr (std::is_same_v<Bundle<float>, F32>) {
    low = SlotsBelow<kLogistic>(Sub(symbol, 0.5f), mean, inverse, width);
    high = SlotsBelow<kLogistic>(Add(symbol, 0.5f), mean, inverse, width);
  } else {
    using Both = Pair<V>;
    const Both both =
        SlotsBelow<kLogistic>(Both{Sub(symbol, 0.5f), Add(symbol, 0.5f)}, Both{mean, mean},
                              Both{inverse, inverse}, Both{width, width});
    low = both.first;
    high = both.second;
  }
}

/// Within 4e-5, and within a like share of the result near 1.
template <class V>
LW_INLINE V RoughLog(V x) {
  const auto exponent =
      ShiftRight<23>(Sub(SignedBits(x), 0x3F2AAAAB));  // The rest is from 2/3 to 4/3.
  const V m = Sub(FromBits(Sub(SignedBits(x), ShiftLeft<23>(exponent))), 1), m2 = Mul(m, m);
  const V high = RoughFma(m2, 0.22388726f, RoughFma(m, -0.27238393f, 0.33241898f));
  return RoughFma(RoughFma(m2, high, RoughFma(m, -0.4994517f, 1.0000049f)), m,
                  Mul(ToFloat(exponent), 0.6931472f));
}

/// The symbol that most likely owns a component's `slot`. It is checked, so it may differ by ISA.
template <bool kLogistic, class V>
LW_INLINE V Guess(V slot, V mean, V inverse_scale, V width) {
  const V below = Add(slot, 0.5f), above = Sub(width, below);
  V z = below;
  if constexpr (kLogistic) {
    z = RoughLog(Div(below, above));
  } else {
    // With w = -log(4 p (1 - p)), z^2 / w is nearly constant. This fit gives z within 3e-4 up
    // to 3.5.
    const V w = Abs(RoughLog(Div(Mul(below, above), Mul(Mul(width, width), 0.25f))));
    const V ratio = RoughFma(Mul(w, w), RoughFma(w, 5.566013e-05f, -0.0022441822f),
                             RoughFma(w, 0.03955524f, 1.5696912f));
    z = CopySign(Sqrt(Mul(w, ratio)), Sub(below, above));
  }
  return Round(RoughFma(z, Div(1, inverse_scale), mean));
}

/// What an escaped symbol is measured from.
LW_INLINE int32_t Origin(float mean) { return static_cast<int32_t>(mean); }

}  // namespace lw_internal::rans::inline LW_ISA
