// How an escaped symbol is spelled out, after its escape's slots: a class of 4 bits, and then a
// value whose length the class gives. Most lie just beyond their model's reach, so the distance is
// counted from there. No symbol takes more bits than CompressAI gives it under the same table.
#pragma once

#include <cstdint>

#include "core/anywhere.h"

namespace lw_internal::rans {

/// The symbols that a model reaches, modulo 2^32. Some may still own no slot.
struct Span {
  int32_t first;
  uint32_t count;
};

inline constexpr int kClassBits = 4;
/// Classes below this are distances themselves. The next eight have values of 1 to 8 nibbles.
inline constexpr uint32_t kNearDistances = 7;
inline constexpr uint32_t kWithinSpan = 15;

LW_ANYWHERE int BitsIn(uint32_t value) {
  int bits = 0;
  for (; value != 0; value >>= 1) ++bits;
  return bits;
}

LW_ANYWHERE int ValueBits(uint32_t kind, Span span) {
  if (kind == kWithinSpan) return BitsIn(span.count);
  return kind < kNearDistances ? 0 : 4 * static_cast<int>(kind - kNearDistances + 1);
}

/// Even distances lead up from the span's end, and odd ones down from its start.
LW_ANYWHERE int32_t FromDistance(uint32_t distance, Span span) {
  const uint32_t offset = distance % 2 == 0 ? span.count + distance / 2 : ~(distance / 2);
  return static_cast<int32_t>(static_cast<uint32_t>(span.first) + offset);
}

LW_ANYWHERE int32_t EscapedSymbol(uint32_t kind, uint32_t value, Span span) {
  if (kind == kWithinSpan) return static_cast<int32_t>(static_cast<uint32_t>(span.first) + value);
  return FromDistance(kind < kNearDistances ? kind : kNearDistances + value, span);
}

/// All that an encoder needs of an escaped symbol, in the two words of a run.
class Escape {
 public:
  /// The low bits of a negated `end` are the frequency.
  static constexpr int kFrequencyBits = 21;

  /// The escape owns the top `frequency` slots.
  LW_ANYWHERE Escape(int32_t frequency, int32_t symbol, Span span) {
    const uint32_t offset = static_cast<uint32_t>(symbol) - static_cast<uint32_t>(span.first);
    uint32_t kind = kWithinSpan;
    value_ = offset;
    if (offset >= span.count) {
      const uint32_t above = offset - span.count, below = ~offset;
      const uint32_t distance = above <= below ? 2 * above : 2 * below + 1;
      const bool is_near = distance < kNearDistances;
      value_ = is_near ? 0 : distance - kNearDistances;
      kind =
          is_near ? distance : kNearDistances + static_cast<uint32_t>(BitsIn(value_ | 1) - 1) / 4;
    }
    const int32_t code = ValueBits(kind, span) << kClassBits | static_cast<int32_t>(kind);
    fields_ = code << kFrequencyBits | frequency;
  }
  LW_ANYWHERE Escape(int32_t end, int32_t shift)
      : fields_(-end), value_(static_cast<uint32_t>(shift)) {}

  /// Negative, unlike any run's.
  LW_ANYWHERE int32_t end() const { return -fields_; }
  LW_ANYWHERE int32_t shift() const { return static_cast<int32_t>(value_); }

  LW_ANYWHERE int32_t frequency() const { return fields_ % (1 << kFrequencyBits); }
  LW_ANYWHERE uint32_t kind() const {
    return static_cast<uint32_t>(fields_ >> kFrequencyBits) % (1 << kClassBits);
  }
  LW_ANYWHERE int value_bits() const { return fields_ >> (kFrequencyBits + kClassBits); }
  LW_ANYWHERE uint32_t value() const { return value_; }

 private:
  int32_t fields_;
  uint32_t value_;
};

}  // namespace lw_internal::rans
