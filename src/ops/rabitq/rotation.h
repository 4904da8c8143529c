// The seeded rotation, which is part of the stored format.
#pragma once

#include "ops/rabitq/arithmetic.h"

namespace lw_internal::rabitq::inline LW_ISA {

/// SplitMix64's output number `index`.
LW_INLINE uint64_t RandomBits(uint64_t seed, int64_t index) {
  uint64_t z = seed + static_cast<uint64_t>(index + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

#ifdef LW_FOR_CUDA

LW_INLINE int64_t LanesAlong() { return 1; }
LW_INLINE F32 Negated(F32 x, uint64_t signs) { return (signs & 1) != 0 ? Neg(x) : x; }
LW_INLINE F32 TransformLanes(F32 x) { return x; }

#else

LW_INLINE int64_t LanesAlong() { return Lanes(); }

/// In the lanes whose bit is set.
LW_INLINE F32 Negated(F32 x, uint64_t signs) {
  const Tag<uint32_t> words;
  const auto bits = hn::Shr(hn::Set(words, static_cast<uint32_t>(signs)), hn::Iota(words, 0));
  return FromBits(Xor(Bits(x), ShiftLeft<31>(bits)));
}

/// The butterflies whose two elements lie in one register.
LW_INLINE F32 TransformLanes(F32 x) {
  LW_UNROLL
  for (int bit = 0; bit < 4; ++bit) {
    if (1 << bit >= Lanes()) break;
    const auto lanes = hn::Iota(Tag<uint32_t>(), 0);
    const F32 other = hn::TableLookupLanes(x, hn::IndicesFromVec(F32Tag(), Xor(lanes, 1 << bit)));
    x = Add(other, FromBits(Xor(Bits(x), ShiftLeft<31>(hn::ShiftRightSame(lanes, bit)))));
  }
  return x;
}

#endif

/// Pairs each of `count` elements with the one `count` later.
LW_INLINE void Butterflies(Column x, int64_t first, int64_t count) {
  for (int64_t i = first; i < first + count; i += LanesAlong()) {
    const F32 a = Get(x, i), b = Get(x, i + count);
    Put(Add(a, b), x, i);
    Put(Sub(a, b), x, i + count);
  }
}

/// Each round flips random signs, and takes a Hadamard transform of the longest power of two that
/// fits, at the start and at the end by turns. If that leaves some out, the two halves are then
/// mixed. The factors that keep the norm are applied with the signs. On a CPU, `x` is dense.
LW_INLINE void Rotate(const Codes& codes, Column x) {
  constexpr int kRounds = 4;
  const int64_t depth = codes.depth;
  int64_t length = 64;
  while (2 * length <= depth) length *= 2;
  const float outside = length == depth ? 1 : 0x1.6a09e6p-1f,
              inside = static_cast<float>(
                  __builtin_sqrt((length == depth ? 1 : 0.5) / static_cast<double>(length)));
  for (int round = 0; round < kRounds; ++round) {
    const int64_t start = round % 2 == 0 ? 0 : depth - length;
    for (int64_t first = 0; first < depth; first += 64) {
      const uint64_t signs = RandomBits(codes.seed, (round * depth + first) / 64);
      const bool is_inside = first >= start && first < start + length;
      for (int64_t i = 0; i < 64; i += LanesAlong()) {
        const F32 value = Negated(Mul(Get(x, first + i), is_inside ? inside : outside), signs >> i);
        Put(is_inside ? TransformLanes(value) : value, x, first + i);
      }
    }
    for (int64_t half = LanesAlong(); half < length; half *= 2) {
      for (int64_t first = start; first < start + length; first += 2 * half)
        Butterflies(x, first, half);
    }
    if (length != depth) Butterflies(x, 0, depth / 2);
  }
}

}  // namespace lw_internal::rabitq::inline LW_ISA
