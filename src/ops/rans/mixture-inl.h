// A block of mixtures, with their parameters clamped and normalised as the stream format says.
#pragma once

#include <cmath>

#include "core/assume.h"
#include "ops/rans/distribution.h"
#include "ops/rans/parameters-inl.h"
#include "simd/integers.h"

namespace lw_internal::rans::inline LW_ISA {

/// The larger of two floats' bits, over a bundle. NaN and negative numbers are larger than any
/// other, and integer comparisons leave the multipliers free.
template <class V>
LW_INLINE auto Largest(hn::Vec<Tag<uint32_t>> so_far, V x) {
  if constexpr (kIsPair<V>) {
    return hn::Max(so_far, hn::Max(Bits(x.first), Bits(x.second)));
  } else {
    return hn::Max(so_far, Bits(x));
  }
}

/// The mixtures of symbols [first, first + count).
class Mixtures {
 public:
  /// Each component owns its pairs of slots after the earlier ones'.
  struct Component {
    float means[kPaddedBlock], inverse_scales[kPaddedBlock], pairs[kPaddedBlock];
  };
  alignas(kAlignment) Component of[LW_RANS_MAX_COMPONENTS];

  /// The parameters that lie `ahead` symbols on are prefetched, since hardware does not follow so
  /// many short arrays.
  LW_INLINE Mixtures(const Model& model, int64_t first, int64_t count, int64_t ahead, int version)
      : model_(model),
        shape_(ShapeOf(version, model.family == LW_LOGISTIC)),
        first_(first),
        count_(count),
        components_(model.components),
        ahead_(ahead) {
    LW_ASSUME(model.family != LW_TABLES && count <= kBlock && first + count <= model.count);
  }

  LW_INLINE const Model& model() const { return model_; }
  LW_INLINE const Shape& shape() const { return shape_; }
  LW_INLINE int64_t first() const { return first_; }
  LW_INLINE int64_t count() const { return count_; }
  LW_INLINE int64_t components() const { return components_; }

  /// Returns whether every parameter is ordinary: not bad, not clamped, and not so large that an
  /// encoder might refuse it.
  LW_INLINE bool Read() {
    Stage();
    if (Normalise()) [[likely]]
      return true;
    Stage();
    Clamp();
    Normalise();
    return false;
  }

  /// Prefetches a part of the next block. All at once would stall, so it is spread through the
  /// arithmetic.
  LW_INLINE void Fetch(int64_t k, int64_t i) const {
    // In the direction that blocks go, so that hardware sees one stream and runs ahead of it.
    const auto offset = static_cast<uintptr_t>(4 * (ahead_ + (ahead_ < 0 ? kBlock - 16 - i : i)));
    Prefetch<2>(reinterpret_cast<uintptr_t>(sources_[k].means) + offset);
    Prefetch<2>(reinterpret_cast<uintptr_t>(sources_[k].scales) + offset);
    Prefetch<2>(reinterpret_cast<uintptr_t>(sources_[k].weights) + offset);
  }

  LW_INLINE EscapeOfMixture EscapeAt(int64_t i) const {
    EscapeOfMixture escape(shape_, of[0].means[i]);
    for (int64_t k = 0; k < components_; ++k)
      escape.Add(of[k].means[i], of[k].inverse_scales[i], of[k].pairs[i]);
    return escape;
  }

 private:
  LW_OUTLINE void Stage() {
    for (int64_t k = 0; k < components_; ++k) {
      Component& c = of[k];
      sources_[k] = ParametersOf(model_, k, first_, count_, c.means, c.inverse_scales, c.pairs);
      Store(Splat(1), c.means, PaddedCount(count_), Whole());
      Store(Splat(1), c.inverse_scales, PaddedCount(count_), Whole());
      Store(Splat(1), c.pairs, PaddedCount(count_), Whole());
    }
  }

  /// Of the clamps, it applies only the scales' lower one.
  LW_OUTLINE bool Normalise() {
    const int64_t components = components_, padded = PaddedCount(count_);
    alignas(kAlignment) float sums[kBlock], least[kBlock];
    auto means = Bits(Splat(0)), scales = means, weights = means;
    const F32 unit = Splat(shape_.unit);
    const auto read = [&]<bool kIsFirst>(const Parameters from, Component& to) LW_INLINE_LAMBDA {
      for (int64_t i = 0; i < padded; i += LanesIn<Floats>()) {
        const auto mean = LoadBundle<Floats>(from.means + i),
                   scale = LoadBundle<Floats>(from.scales + i),
                   weight = LoadBundle<Floats>(from.weights + i);
        means = Largest(means, Abs(mean));
        scales = Largest(scales, scale);
        weights = Largest(weights, weight);
        const auto held = AtLeast(SignedBits(scale), SignedBits(Splat(kMinScale)));
        StoreBundle(
            FromBits(kIsFirst ? held : AtMost(SignedBits(LoadBundle<Floats>(least + i)), held)),
            least + i);
        StoreBundle(kIsFirst ? weight : Add(LoadBundle<Floats>(sums + i), weight), sums + i);
        StoreBundle(mean, to.means + i);
        StoreBundle(Div(unit, FromBits(held)), to.inverse_scales + i);
        StoreBundle(weight, to.pairs + i);
      }
    };
    read.template operator()<true>(sources_[0], of[0]);
    for (int64_t k = 1; k < components; ++k) read.template operator()<false>(sources_[k], of[k]);
    const Shape shape = shape_;
    for (int64_t i = 0; i < padded; i += LanesIn<Floats>()) {
      const Floats pairs = PairsToShare(shape, LoadBundle<Floats>(least + i));
      if (components == 1) {
        StoreBundle(RoundSmall(pairs), of[0].pairs + i);
        continue;
      }
      const auto sum = LoadBundle<Floats>(sums + i);
      weights = Largest(weights, Sub(sum, kMinWeights));
      StoreBundle(Div(pairs, sum), sums + i);
    }
    for (int64_t i = 0; components > 1 && i < padded; i += LanesIn<Floats>()) {
      const auto each = LoadBundle<Floats>(sums + i);
      for (int64_t k = 0; k < components; ++k)
        StoreBundle(RoundSmall(Mul(LoadBundle<Floats>(of[k].pairs + i), each)), of[k].pairs + i);
    }
    // Each component may lose an equal share of the slots, rounded down so that their sum is exact.
    static constexpr float kShares[] = {1, 0.5f, 0.25f, 0.25f, 0.125f, 0.125f, 0.125f, 0.125f};
    const float safe_scale =
        kShares[components - 1] * (kMostLostSlots / LostSlotsPerScale(shape.logistic));
    const auto beyond = [](auto bits, float limit)
                            LW_INLINE_LAMBDA { return Lt(Bits(Splat(limit)), bits); };
    return hn::AllFalse(Tag<uint32_t>(), Or(Or(beyond(means, kMaxMean), beyond(scales, safe_scale)),
                                            beyond(weights, kMaxWeight)));
  }

  /// Copies the parameters with every clamp, and makes weights that are too slight equal.
  LW_OUTLINE void Clamp() {
    const int64_t padded = PaddedCount(count_);
    for (int64_t k = 0; k < components_; ++k) {
      Component& c = of[k];
      const Parameters from = sources_[k];
      for (int64_t i = 0; i < padded; i += Lanes()) {
        Store(HeldMean(Load(from.means, i, Whole())), c.means, i, Whole());
        Store(HeldScale(Load(from.scales, i, Whole())), c.inverse_scales, i, Whole());
        Store(AtMost(Load(from.weights, i, Whole()), kMaxWeight), c.pairs, i, Whole());
      }
      sources_[k] = {c.means, c.inverse_scales, c.pairs};
    }
    for (int64_t i = 0; i < padded; i += Lanes()) {
      F32 sum = Splat(0);
      for (int64_t k = 0; k < components_; ++k) sum = Add(sum, Load(of[k].pairs, i, Whole()));
      for (int64_t k = 0; k < components_; ++k)
        Store(Select(Lt(sum, kMinWeights), 1, Load(of[k].pairs, i, Whole())), of[k].pairs, i,
              Whole());
    }
  }

  const Model& model_;
  const Shape& shape_;
  int64_t first_, count_, components_, ahead_;
  Parameters sources_[LW_RANS_MAX_COMPONENTS];
};

inline constexpr int64_t kRootsPerLane = 2 * LW_RANS_MAX_COMPONENTS;

/// The runs of some symbols, from `i` on, in two stages. One edge is a chain of 50 cycles, and a
/// core's scheduler holds too few of them to stay busy, so each stage takes half of every chain.
template <bool kLogistic>
class RunFinder {
 public:
  LW_INLINE explicit RunFinder(float* roots) : roots_(roots) {}

  template <class V>
  LW_INLINE void Start(const Mixtures& m, int64_t i, V symbol) const {
    const V lower = Sub(symbol, 0.5f), upper = Add(symbol, 0.5f);
    const auto find_roots = [&, components = m.components()](const auto& root) LW_INLINE_LAMBDA {
      for (int64_t k = 0; k < components; ++k) {
        const V mean = LoadBundle<V>(m.of[k].means + i),
                inverse = LoadBundle<V>(m.of[k].inverse_scales + i);
        StoreBundle(root(Abs(Mul(Sub(lower, mean), inverse))), Root<V>(k, 0));
        StoreBundle(root(Abs(Mul(Sub(upper, mean), inverse))), Root<V>(k, 1));
      }
    };
    if (m.shape().version == 1) {
      find_roots([](V a) LW_INLINE_LAMBDA { return SexticRoot(kShapes[0][kLogistic], a); });
    } else {
      find_roots([](V a) LW_INLINE_LAMBDA { return QuarticRoot(kShapes[1][kLogistic], a); });
    }
  }

  /// Calls `body(k, low, high, width)` for each component, in which they have the slots
  /// [low, high).
  template <class V, class Body>
  LW_INLINE void Finish(const Mixtures& m, int64_t i, V symbol, const Body& body) const {
    const V lower = Sub(symbol, 0.5f), upper = Add(symbol, 0.5f);
    for (int64_t k = 0, components = m.components(); k < components; ++k) {
      const V mean = LoadBundle<V>(m.of[k].means + i), pairs = LoadBundle<V>(m.of[k].pairs + i);
      m.Fetch(k, i);
      body(k, SlotsFromRoot<kLogistic>(Lt(lower, mean), LoadBundle<V>(Root<V>(k, 0)), pairs),
           SlotsFromRoot<kLogistic>(Lt(upper, mean), LoadBundle<V>(Root<V>(k, 1)), pairs),
           Width(pairs));
    }
  }

 private:
  template <class V>
  LW_INLINE float* Root(int64_t k, int64_t edge) const {
    return roots_ + (2 * k + edge) * LanesIn<V>();
  }

  float* roots_;
};

}  // namespace lw_internal::rans::inline LW_ISA
