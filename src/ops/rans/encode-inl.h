// From runs to their cost, or to states and words.
#pragma once

#include "core/assume.h"
#include "math/log.h"
#include "ops/rans/kernel.h"
#include "simd/compress.h"
#include "simd/integers.h"
#include "simd/stage.h"

namespace lw_internal::rans::inline LW_ISA {

inline int64_t Cost(const Runs* runs, int64_t components, int64_t count) {
  LW_ASSUME(components >= 1 && count <= kBlock);
  const int32_t* frequencies = runs[components - 1].end;
  alignas(kAlignment) int32_t costs[kBlock];
  for (int64_t i = 0; i < count; i += Lanes()) {
    const I32 frequency = hn::IfThenElse(hn::FirstN(I32Tag(), static_cast<size_t>(count - i)),
                                         Load(frequencies, i, Whole()), Const<I32>(1));
    const F32 bits =
        math::Log2(Mul(ToFloat(And(Abs(frequency), (1 << Escape::kFrequencyBits) - 1)), 0x1p-20f));
    // The cost's whole part and its fraction are converted apart, since a float cannot hold every
    // count of cost units exactly.
    const F32 scaled = Mul(bits, -0x1p4f), whole = RoundSmall(scaled);
    Store(Add(ShiftLeft<20>(ToInteger(whole)), ToInteger(Mul(Sub(scaled, whole), 0x1p20f))), costs,
          i, Whole());
  }
  int64_t sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    sum += costs[i];
    if (frequencies[i] < 0)
      sum += int64_t{kClassBits + Escape(frequencies[i], 0).value_bits()} << 24;
  }
  return sum;
}

/// The scalar path: for escapes, and symbols so rare that they may take two words.
LW_OUTLINE void EncodeOneByOne(const Runs* runs, int64_t components, int64_t first, int64_t count,
                               Writer& w) {
  for (int64_t i = first + count - 1; i >= first; --i) {
    const int32_t frequency = runs[components - 1].end[i];
    const int64_t state = i & (w.state_count - 1);
    Pusher pusher = {w.states.Get(state), w.next};
    if (frequency < 0) {
      pusher.PutEscape({frequency, runs[0].shift[i]});
    } else {
      const int32_t position = pusher.Divide(frequency);
      int64_t k = 0;
      while (position >= runs[k].end[i]) ++k;
      pusher.PutSlot(position + runs[k].shift[i]);
    }
    w.states.Set(state, pusher.x);
    w.next = pusher.next;
  }
}

/// Symbols [0, count), `width` at a time, where that divides both the count and the states.
template <class Width>
LW_INLINE void EncodeVectors(const Runs* runs, int64_t components, int64_t count, Width width,
                             Writer& w) {
  constexpr bool kIsWhole = std::is_same_v<Width, Whole>;
  const int64_t step = LanesOf(width), last_state = w.state_count - 1;
  const auto active = hn::FirstN(I32Tag(), static_cast<size_t>(step));
  const hn::Rebind<uint16_t, I32Tag> words;
  uint16_t* next = w.next;
  for (int64_t i = count - step; i >= 0; i -= step) {
    I32 frequency = Load(runs[components - 1].end, i, width);
    if constexpr (!kIsWhole) frequency = Select(active, frequency, kSlots);
    if (!hn::AllFalse(I32Tag(), Lt(frequency, 16))) [[unlikely]] {
      w.next = next;
      EncodeOneByOne(runs, components, i, step, w);
      next = w.next;
      continue;
    }
    I32 high = Load(w.states.high, i & last_state, Whole()),
        low = Load(w.states.low, i & last_state, Whole());
    const auto keeps = Lt(high, frequency);
    const I32 reversed = hn::Reverse(I32Tag(), Select(keeps, Const<I32>(-1), And(low, 0xFFFF)));
    const auto emits = hn::Ge(reversed, Const<I32>(0));
    hn::StoreU(hn::DemoteTo(words, CompressLanes(reversed, emits)), words, next);
    next += hn::CountTrue(I32Tag(), emits);
    low = Select(keeps, low, And(Or(ShiftLeft<4>(high), ShiftRight<16>(low)), kSlots - 1));
    high = Select(keeps, high, ShiftRight<16>(high));

    // The estimate is within 0.2 of the true quotient, so rounding it is right or one too high.
    const I32 quotient =
        ToInteger(Mul(RoughFma(ToFloat(high), 0x1p20f, ToFloat(low)), Div(1, ToFloat(frequency))));
    I32 position = Sub(Or(ShiftLeft<20>(high), low), Mul(quotient, frequency));
    const I32 too_high = ShiftRight<31>(position);
    position = Add(position, And(too_high, frequency));
    I32 shift = Load(runs[0].shift, i, width);
    for (int64_t k = 1; k < components; ++k)
      shift = Select(Lt(position, Load(runs[k - 1].end, i, width)), shift,
                     Load(runs[k].shift, i, width));
    high = Add(quotient, too_high);
    Store(kIsWhole ? high : hn::IfThenElseZero(active, high), w.states.high, i & last_state,
          Whole());
    Store(Add(position, shift), w.states.low, i & last_state, Whole());
  }
  w.next = next;
}

inline void Encode(const Runs* runs, int64_t components, int64_t count, Writer& w) {
  LW_ASSUME(components >= 1 && count <= kBlock);
  LW_ASSUME(w.state_count >= 1 && (w.state_count & (w.state_count - 1)) == 0);
  // Too few states to fill a vector are no faster in one.
  const int64_t whole = w.state_count < 4 ? 0 : count & -Max(Lanes(), w.state_count);
  EncodeOneByOne(runs, components, whole, count - whole, w);
  if (w.state_count >= Lanes()) return EncodeVectors(runs, components, whole, Whole(), w);
  EncodeVectors(runs, components, whole, Part{w.state_count}, w);
}

}  // namespace lw_internal::rans::inline LW_ISA
