// Decoding mixtures. A slot names a component, whose inverse gives a guess at the symbol. Finding
// the guess's runs both checks it and gives what moves the state on.
#pragma once

#include "core/assume.h"
#include "ops/rans/mixture-inl.h"
#include "simd/compress.h"

namespace lw_internal::rans::inline LW_ISA {

/// Finds the symbol that owns a component's `slot` when the guess was wrong: it gallops out in
/// doubling steps, and then bisects.
LW_OUTLINE F32 Search(const Shape& shape, F32 symbol, I32 slot, F32 mean, F32 inverse, F32 pairs) {
  // No component reaches this far.
  F32 least = Splat(-0x1.8p22f), most = Splat(0x1.8p22f);
  for (float step = 1;; step *= 2) {
    const I32 low = SlotsBelow(shape, Sub(symbol, 0.5f), mean, inverse, pairs),
              high = SlotsBelow(shape, Add(symbol, 0.5f), mean, inverse, pairs);
    const auto too_high = hn::RebindMask(F32Tag(), Lt(slot, low)),
               not_too_low = hn::RebindMask(F32Tag(), Lt(slot, high));
    if (hn::AllTrue(F32Tag(), hn::AndNot(too_high, not_too_low))) return symbol;
    most = Select(too_high, Sub(symbol, 1), Select(not_too_low, symbol, most));
    least = Select(too_high, least, Select(not_too_low, symbol, Add(symbol, 1)));
    const F32 middle = Add(least, RoundSmall(Mul(Sub(most, least), 0.5f)));
    symbol = AtMost(AtLeast(middle, Sub(symbol, step)), Add(symbol, step));
  }
}

/// Finds the component that owns each slot, and the slot's place `within` it. The result is
/// negative where there is one.
LW_INLINE I32 FindComponent(const Mixtures& m, int64_t i, I32 slot, I32& within, F32& mean,
                            F32& inverse, F32& pairs) {
  mean = Load(m.of[0].means, i, Whole());
  inverse = Load(m.of[0].inverse_scales, i, Whole());
  pairs = Load(m.of[0].pairs, i, Whole());
  I32 top = Width(pairs), base = Const<I32>(0);
  for (int64_t k = 1; k < m.components(); ++k) {
    const auto earlier = Lt(slot, top);
    const auto keeps = hn::RebindMask(F32Tag(), earlier);
    const F32 next = Load(m.of[k].pairs, i, Whole());
    mean = Select(keeps, mean, Load(m.of[k].means, i, Whole()));
    inverse = Select(keeps, inverse, Load(m.of[k].inverse_scales, i, Whole()));
    pairs = Select(keeps, pairs, next);
    base = Select(earlier, base, top);
    top = Add(top, Width(next));
  }
  within = Sub(slot, base);
  return Sub(slot, top);
}

/// The symbol that probably owns each slot; or with `kIsSure`, the one that does. `beyond` is
/// negative where a component owns it.
template <bool kLogistic, bool kIsSure>
LW_INLINE F32 FindSymbol(const Mixtures& m, int64_t i, I32 slot, I32& beyond) {
  I32 within = slot;
  F32 mean = Splat(0), inverse = mean, pairs = mean;
  beyond = FindComponent(m, i, slot, within, mean, inverse, pairs);
  if constexpr (kIsSure) {
    pairs = SelectBySign(FromBits(beyond), pairs, 1);
    within = SelectBySign(beyond, within, 0);
  }
  const F32 guess = Guess<kLogistic>(m.shape(), ToFloat(within), mean, inverse, pairs);
  return kIsSure ? Search(m.shape(), guess, within, mean, inverse, pairs) : guess;
}

/// Sums a symbol's runs, and finds the slot's position in them. The result is negative where the
/// slot is in one.
template <bool kLogistic>
LW_INLINE I32 Locate(const RunFinder<kLogistic>& finder, const Mixtures& m, int64_t i, F32 symbol,
                     I32 slot, I32& frequency, I32& position) {
  I32 owned = frequency = position = Const<I32>(0);
  finder.Finish(m, i, symbol, [&](int64_t, I32 low, I32 high, I32 width) LW_INLINE_LAMBDA {
    const I32 length = Sub(high, low), offset = Sub(slot, low);
    frequency = Add(frequency, length);
    position = Add(position, AtMost(AtLeast(offset, 0), length));
    owned = Or(owned, Xor(offset, Sub(slot, high)));
    slot = Sub(slot, width);
  });
  return owned;
}

/// Moves a vector of states past their symbols, whose frequencies are at least 16 so that each
/// takes one word at most. Returns false, and changes nothing, if the words run out.
template <class Width>
LW_INLINE bool AdvanceStates(I32 frequency, I32 position, Width width, Reader& r) {
  constexpr bool kIsWhole = std::is_same_v<Width, Whole>;
  const int64_t state = r.state;
  const I32 old_high = Load(r.states.high, state, Whole());
  // The state's low 32 bits correct a float's estimate of its high 20.
  const I32 bits = Add(Mul(frequency, old_high), position);
  const F32 rough = Mul(ToFloat(frequency), Mul(ToFloat(old_high), 0x1p-20f));
  const I32 estimate = ToInteger(rough);
  const auto active = hn::FirstN(I32Tag(), static_cast<size_t>(LanesOf(width)));
  auto refills = hn::And(hn::RebindMask(I32Tag(), Lt(rough, 32)), Eq(ShiftRight<24>(bits), 0));
  if constexpr (!kIsWhole) refills = hn::And(refills, active);
  const auto taken = static_cast<int64_t>(2 * hn::CountTrue(I32Tag(), refills));
  const int64_t left = r.end - r.next;
  if (taken > left) return false;

  const hn::Rebind<uint16_t, I32Tag> words;
  const hn::Repartition<uint8_t, decltype(words)> bytes;
  const auto next = left >= 2 * Lanes() ? hn::LoadU(bytes, r.next)
                                        : hn::LoadN(bytes, r.next, static_cast<size_t>(taken));
  const I32 word = ExpandLanes(hn::PromoteTo(I32Tag(), hn::BitCast(words, next)), refills);
  I32 high = Select(refills, ShiftRight<4>(bits),
                    Add(estimate, ShiftRight<20>(Sub(bits, ShiftLeft<20>(estimate)))));
  I32 low = Select(refills, Or(And(ShiftLeft<16>(bits), kSlots - 1), word), And(bits, kSlots - 1));
  if constexpr (!kIsWhole) {
    high = Select(active, high, old_high);
    low = Select(active, low, Load(r.states.low, state, Whole()));
  }
  Store(high, r.states.high, state, Whole());
  Store(low, r.states.low, state, Whole());
  r.next += taken;
  r.state = (state + LanesOf(width)) & (r.state_count - 1);
  return true;
}

/// Whether every lane within `width` is negative.
LW_INLINE bool AreNegative(I32 lanes, Part width) {
  return hn::AllFalse(I32Tag(), hn::And(hn::Ge(lanes, Const<I32>(0)),
                                        hn::FirstN(I32Tag(), static_cast<size_t>(width.lanes))));
}

/// Takes up to a vector of symbols whatever they are: after a wrong guess, and for escapes and
/// symbols that may take two words.
template <bool kLogistic>
LW_OUTLINE bool DecodeSurely(const Mixtures& m, int64_t first, Part width, int32_t* symbols,
                             Reader& r) {
  const I32 slot = Load(r.states.low, r.state, width);
  I32 beyond = slot, frequency = slot, position = slot;
  const F32 symbol = FindSymbol<kLogistic, true>(m, first, slot, beyond);
  alignas(kAlignment) float roots[kMaxLanes * kRootsPerLane];
  const RunFinder<kLogistic> finder(roots);
  finder.Start(m, first, symbol);
  Locate(finder, m, first, symbol, slot, frequency, position);
  frequency = SelectBySign(beyond, frequency, 0);
  Store(ToInteger(symbol), symbols, first, Whole());
  if (AreNegative(Sub(15, frequency), width)) return AdvanceStates(frequency, position, width, r);

  alignas(kAlignment) int32_t frequencies[kMaxLanes], positions[kMaxLanes];
  StoreBundle(frequency, frequencies);
  StoreBundle(position, positions);
  for (int64_t i = 0; i < width.lanes; ++i) {
    const Owner owner = frequencies[i] != 0
                            ? Owner{frequencies[i], positions[i], false, symbols[first + i], {}}
                            : m.EscapeAt(first + i).OwnerOf(r.states.low[r.state]);
    if (owner.position < 0 || !r.Take(owner, symbols[first + i])) return false;
  }
  return true;
}

/// One symbol from each of `count` states. A symbol depends on the last one of its state, through a
/// chain of some 200 cycles. So each step is a loop over all the states' vectors, and the core
/// finds other work next to each link.
template <bool kLogistic>
LW_INLINE bool DecodeRound(const Mixtures& m, int64_t first, int64_t count, int32_t* symbols,
                           Reader& r) {
  const int64_t lanes = Lanes();
  const int32_t* const slots = r.states.low + r.state;
  alignas(kAlignment) float guesses[kMaxStates], roots[kMaxStates * kRootsPerLane];
  alignas(kAlignment) int32_t beyonds[kMaxStates];
  const auto finder = [&](int64_t i) LW_INLINE_LAMBDA {
    return RunFinder<kLogistic>(roots + i * kRootsPerLane);
  };
  for (int64_t i = 0; i < count; i += lanes) {
    I32 beyond = Const<I32>(0);
    StoreBundle(FindSymbol<kLogistic, false>(m, first + i, Load(slots, i, Whole()), beyond),
                guesses + i);
    StoreBundle(beyond, beyonds + i);
  }
  for (int64_t i = 0; i < count; i += lanes)
    finder(i).Start(m, first + i, Load(guesses, i, Whole()));
  for (int64_t i = 0; i < count; i += lanes) {
    const Part width = {Min(count - i, lanes)};
    const F32 symbol = Load(guesses, i, Whole());
    I32 frequency = Const<I32>(0), position = frequency;
    const I32 owned =
        Locate(finder(i), m, first + i, symbol, Load(slots, i, Whole()), frequency, position);
    Store(ToInteger(symbol), symbols, first + i, Whole());
    const bool is_usual =
        AreNegative(And(And(owned, Load(beyonds, i, Whole())), Sub(15, frequency)), width);
    const bool valid = !is_usual ? DecodeSurely<kLogistic>(m, first + i, width, symbols, r)
                       : width.lanes == lanes ? AdvanceStates(frequency, position, Whole(), r)
                                              : AdvanceStates(frequency, position, width, r);
    if (!valid) return false;
  }
  return true;
}

template <bool kLogistic>
LW_OUTLINE bool DecodeBlock(const Mixtures& m, int32_t* symbols, Reader& r) {
  for (int64_t i = 0, count = 0; i < m.count(); i += count) {
    count = Min(m.count() - i, r.state_count - r.state);
    if (!DecodeRound<kLogistic>(m, i, count, symbols, r)) return false;
  }
  return true;
}

inline bool Decode(const Model& model, int64_t first, int64_t count, Reader& r, int32_t* symbols) {
  LW_ASSUME(r.state_count >= 1 && (r.state_count & (r.state_count - 1)) == 0);
  Mixtures m(model, first, count, kBlock, r.version);
  if (!m.Read() && !AreValid(model, first, count)) return false;
  alignas(kAlignment) int32_t padded[kPaddedBlock];
  const auto decode = model.family == LW_LOGISTIC ? DecodeBlock<true> : DecodeBlock<false>;
  if (!decode(m, padded, r)) return false;
  CopyStrided(padded, 1, symbols, 1, count, 4);
  return true;
}

}  // namespace lw_internal::rans::inline LW_ISA
