// rANS (Duda, 2013) with 20-bit probabilities, 40-bit states and 16-bit words, one state at a time.
// With 16-bit probabilities, a stream of 0.05 bit per symbol would be 1% longer. The smallest state
// is 16 times the number of slots, which keeps the loss from the coder's own rounding far below
// that.
//
// slot       One of the 2^20 equal parts of probability. A state's low bits name one.
// frequency  How many slots a symbol has.
// run        Consecutive slots of one symbol. It has one run in each component of its mixture.
// position   A slot's number among its symbol's slots, from 0 to the frequency.
// escape     How a symbol with no slots is coded: by reserved slots, and then as `escape.h` says.
// chunk      A part of the message with its own states and words, which one thread can code.
#pragma once

#include <cstdint>

#include "core/anywhere.h"
#include "ops/rans/escape.h"

namespace lw_internal::rans {

/// Encoders write this version of the stream, and decoders also read the first.
inline constexpr int kVersion = 2;

inline constexpr int kSlotBits = 20, kStateBits = 40;
inline constexpr int32_t kSlots = 1 << kSlotBits;
inline constexpr uint64_t kLowestState = uint64_t{1} << 24;
inline constexpr int64_t kMaxStates = 32;
/// The format clamps a mixture's parameters to these, so that f32 holds each symbol's edges.
inline constexpr float kMaxMean = 0x1p22f, kMaxScale = 0x1p16f;

/// Each state as two 20-bit halves, so that vectors of 32-bit lanes hold them. There is room for a
/// whole pair of vectors from any state on.
struct States {
  int32_t high[2 * kMaxStates], low[2 * kMaxStates];

  LW_ANYWHERE uint64_t Get(int64_t i) const {
    return static_cast<uint64_t>(high[i]) << kSlotBits | static_cast<uint64_t>(low[i]);
  }
  LW_ANYWHERE void Set(int64_t i, uint64_t x) {
    high[i] = static_cast<int32_t>(x >> kSlotBits);
    low[i] = static_cast<int32_t>(x % kSlots);
  }
};

/// Encodes with one state, from the last symbol to the first. So its words come out in reverse.
struct Pusher {
  uint64_t x;
  uint16_t* next;

  /// Makes room for a symbol, and returns a position among its slots. `PutSlot` must follow.
  LW_ANYWHERE int32_t Divide(int32_t frequency) {
    const auto f = static_cast<uint64_t>(frequency);
    for (; x >> kSlotBits >= f; x >>= 16) *next++ = static_cast<uint16_t>(x);
    const auto position = static_cast<int32_t>(x % f);
    x /= f;
    return position;
  }
  LW_ANYWHERE void PutSlot(int32_t slot) { x = x << kSlotBits | static_cast<uint64_t>(slot); }

  /// Up to 16 of them.
  LW_ANYWHERE void PutBits(uint32_t value, int bits) {
    for (; x >> (kStateBits - bits) != 0; x >>= 16) *next++ = static_cast<uint16_t>(x);
    x = x << bits | value;
  }

  LW_ANYWHERE void PutEscape(const Escape& escape) {
    const int bits = escape.value_bits();
    if (bits > 16) PutBits(escape.value() >> 16, bits - 16);
    PutBits(escape.value() & 0xFFFF, bits > 16 ? 16 : bits);
    PutBits(escape.kind(), kClassBits);
    PutSlot(kSlots - escape.frequency() + Divide(escape.frequency()));
  }
};

/// Encodes one chunk.
struct Writer {
  States states;
  int64_t state_count;
  uint16_t* next;  // A whole vector may be written here.
};

/// What a slot stands for.
struct Owner {
  int32_t frequency;
  int32_t position;  // Of the slot, among the symbol's.
  bool escapes;
  int32_t symbol;  // If it does not escape.
  Span span;       // If it does.
};

/// A chunk's unread words. Its functions, and a reader's, return false for a stream that no encoder
/// writes.
struct Words {
  const uint8_t *next, *end;
  int version;

  LW_ANYWHERE bool TakeWord(uint32_t& word) {
    if (next == end) return false;
    word = next[0] | uint32_t{next[1]} << 8;
    next += 2;
    return true;
  }

  LW_ANYWHERE bool Refill(uint64_t& x) {
    for (uint32_t word = 0; x < kLowestState; x = x << 16 | word) {
      if (!TakeWord(word)) return false;
    }
    return true;
  }

  /// Up to 16 of them.
  LW_ANYWHERE bool TakeBits(uint64_t& x, int bits, uint32_t& value) {
    value = static_cast<uint32_t>(x) & ((1U << bits) - 1);
    return Refill(x >>= bits);
  }

  /// What follows an escape's slots.
  LW_ANYWHERE bool TakeEscaped(uint64_t& x, Span span, int32_t& symbol) {
    if (version == 1) return TakeWholeWords(span.first, symbol);
    uint32_t kind = 0, low = 0, high = 0;
    if (!TakeBits(x, kClassBits, kind)) return false;
    const int bits = ValueBits(kind, span), low_bits = bits > 16 ? 16 : bits;
    if (!TakeBits(x, low_bits, low) || !TakeBits(x, bits - low_bits, high)) return false;
    symbol = EscapedSymbol(kind, high << 16 | low, span);
    return true;
  }

 private:
  /// Version 1 spells a symbol as its distance from an origin, with 15 bits in each word.
  LW_ANYWHERE bool TakeWholeWords(int32_t origin, int32_t& symbol) {
    uint32_t distance = 0, word = 0x8000;
    for (int shift = 0; word >= 0x8000; shift += 15) {
      if (!TakeWord(word) || (shift > 0 && word == 0) || (shift == 30 && word > 3)) return false;
      distance |= (word & 0x7FFF) << shift;
    }
    symbol = FromDistance(distance, {origin, 0});
    return true;
  }
};

/// Decodes one chunk.
struct Reader : Words {
  States states;
  int64_t state_count;
  int64_t state;  // The next symbol's.

  /// Moves past the owner of the next state's slot.
  LW_ANYWHERE bool Take(const Owner& owner, int32_t& symbol) {
    auto x = static_cast<uint64_t>(int64_t{owner.frequency} * states.high[state] + owner.position);
    symbol = owner.symbol;
    if (!Refill(x) || (owner.escapes && !TakeEscaped(x, owner.span, symbol))) return false;
    states.Set(state, x);
    state = (state + 1) & (state_count - 1);
    return true;
  }
};

}  // namespace lw_internal::rans
