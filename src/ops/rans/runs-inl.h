// From symbols and their mixtures to runs, and the mixtures that an encoder refuses.
#pragma once

#include <cmath>

#include "core/assume.h"
#include "ops/rans/mixture-inl.h"

namespace lw_internal::rans::inline LW_ISA {

/// Adds component k's `LostSlots` to `sums`. A bad parameter loses infinitely many.
LW_OUTLINE void AddLosses(const Mixtures& m, int64_t k, float* sums) {
  alignas(kAlignment) float buffers[3][kPaddedBlock];
  const auto [means, scales, weights] =
      ParametersOf(m.model(), k, m.first(), m.count(), buffers[0], buffers[1], buffers[2]);
  for (int64_t i = 0; i < m.count(); i += Lanes()) {
    const F32 mean = Load(means, i, Whole()), scale = Load(scales, i, Whole());
    const auto valid =
        hn::And(Eq(mean, mean),
                hn::And(hn::Ge(scale, Splat(0)), hn::Ge(Load(weights, i, Whole()), Splat(0))));
    const F32 lost = LostSlots(m.shape().logistic, mean, scale, Load(m.of[k].pairs, i, Whole()));
    Store(Select(valid, Add(Load(sums, i, Whole()), lost), INFINITY), sums, i, Whole());
  }
}

/// The first of a block's symbols whose mixture is bad or loses too many slots.
LW_OUTLINE Excess FindExcessIn(const Mixtures& m) {
  alignas(kAlignment) float sums[kBlock];
  for (int64_t i = 0; i < kBlock; i += Lanes()) Store(Splat(0), sums, i, Whole());
  for (int64_t k = 0; k < m.components(); ++k) AddLosses(m, k, sums);
  const int64_t count = m.count();
  int64_t i = 0;
  while (i < count && hn::AllTrue(F32Tag(), hn::Le(Load(sums, i, Whole()), Splat(kMostLostSlots))))
    i += Lanes();
  while (i < count && sums[i] <= kMostLostSlots) ++i;
  if (i >= count) return {};

  // Taking the components one at a time finds the one to blame.
  Excess excess = {m.first() + i};
  float most = 0;
  for (int64_t k = 0; k < m.components(); ++k) {
    sums[i] = 0;
    AddLosses(m, k, sums);
    if (sums[i] <= most) continue;
    most = sums[i];
    excess.component = k;
  }
  return excess;
}

inline Excess FindExcess(const Model& model, int64_t first, int64_t count) {
  Mixtures m(model, first, count, 0, kVersion);
  return m.Read() ? Excess() : FindExcessIn(m);
}

/// For the symbols of one bundle that own no slot.
LW_OUTLINE void MarkEscapes(const Mixtures& m, const int32_t* symbols, int64_t first, Runs* runs,
                            int64_t at) {
  for (int64_t i = first; i < Min(first + LanesIn<Floats>(), m.count()); ++i) {
    if (runs[m.components() - 1].end[at + i] != 0) continue;
    const Escape escape = m.EscapeAt(i).Of(symbols[i]);
    for (int64_t k = 0; k < m.components(); ++k) runs[k].end[at + i] = escape.end();
    runs[0].shift[at + i] = escape.shift();
  }
}

/// Whole bundles are written.
template <bool kLogistic>
LW_OUTLINE void FindRunsAs(const Mixtures& m, const int32_t* symbols, Runs* runs, int64_t at) {
  using I = Integers<Floats>;
  alignas(kAlignment) float roots[2 * kMaxLanes * kRootsPerLane];
  const RunFinder<kLogistic> finder(roots);
  for (int64_t i = 0; i < m.count(); i += LanesIn<Floats>()) {
    I end = Const<I>(0), base = end;
    const auto add = [&](int64_t k, I low, I high, I width) LW_INLINE_LAMBDA {
      const I before = Sub(end, low);
      StoreBundle(Sub(base, before), runs[k].shift + at + i);
      end = Add(before, high);
      base = Add(base, width);
      StoreBundle(end, runs[k].end + at + i);
    };
    const Floats symbol = ToFloat(LoadBundle<I>(symbols + i));
    finder.Start(m, i, symbol);
    finder.Finish(m, i, symbol, add);
    if (!AllBelow(Neg(end), 0)) [[unlikely]]
      MarkEscapes(m, symbols, i, runs, at);
  }
}

/// For a step whose last bundle would run over the end of its block.
LW_OUTLINE void FindLastRuns(decltype(&FindRunsAs<true>) find, const Mixtures& m,
                             const int32_t* symbols, Runs* runs, int64_t at) {
  Runs found[LW_RANS_MAX_COMPONENTS];
  find(m, symbols, found, 0);
  for (int64_t k = 0; k < m.components(); ++k) {
    CopyStrided(found[k].end, 1, runs[k].end + at, 1, m.count(), 4);
    CopyStrided(found[k].shift, 1, runs[k].shift + at, 1, m.count(), 4);
  }
}

inline bool FindRuns(const Model& model, int64_t first, int64_t count, int64_t ahead, Runs* runs,
                     int64_t at) {
  LW_ASSUME(at >= 0 && at + count <= kBlock);
  Mixtures m(model, first, count, ahead, kVersion);
  if (!m.Read() && FindExcessIn(m).symbol >= 0) return false;
  alignas(kAlignment) int32_t buffer[kBlock];
  const int32_t* symbols = IntegersOf(model.symbols, first, count, buffer);
  const int64_t padded = PaddedCount(count);
  for (int64_t i = 0; i < count; i += 16)
    Prefetch(reinterpret_cast<uintptr_t>(symbols) + static_cast<uintptr_t>(4 * (ahead + i)));
  if (padded != count) {
    if (symbols != buffer) CopyStrided(symbols, 1, buffer, 1, count, 4);
    for (int64_t i = count; i < padded; ++i) buffer[i] = 0;
    symbols = buffer;
  }
  const auto find = model.family == LW_LOGISTIC ? FindRunsAs<true> : FindRunsAs<false>;
  at + padded <= kBlock ? find(m, symbols, runs, at) : FindLastRuns(find, m, symbols, runs, at);
  return true;
}

}  // namespace lw_internal::rans::inline LW_ISA
