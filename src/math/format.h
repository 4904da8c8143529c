// The layout of a vector's lanes, and arithmetic on their exponents.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

template <class V>
inline constexpr bool kIsF32 = sizeof(Lane<V>) == 4;
template <class V>
inline constexpr int kFractionBits = kIsF32<V> ? 23 : 52;
template <class V>
inline constexpr int kPrecision = kFractionBits<V> + 1;
template <class V>
inline constexpr int kBias = kIsF32<V> ? 127 : 1023;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <int kExponent>
inline constexpr double kTwoTo = [] {
  double result = 1;
  for (int i = 0; i < kExponent; ++i) result *= 2;
  for (int i = 0; i > kExponent; --i) result /= 2;
  return result;
}();

/// The bits of 2^exponent.
template <class V, int kExponent>
inline constexpr uint64_t kBitsOfTwoTo = uint64_t{kExponent + kBias<V>} << kFractionBits<V>;
template <class V>
inline constexpr uint64_t kExponentMask = kBitsOfTwoTo<V, kBias<V> + 1>;
template <class V>
inline constexpr uint64_t kFractionMask = (uint64_t{1} << kFractionBits<V>)-1;
template <class V>
inline constexpr double kSmallestNormal = kTwoTo<1 - kBias<V>>;

/// Adding this rounds a small value to an integer, and leaves that integer in the sum's low bits.
template <class V>
inline constexpr double kRounder = 1.5 * kTwoTo<kFractionBits<V>>;

/// The table for V's lane type.
template <class V, class ForF32, class ForF64>
LW_INLINE const auto& Pick(const ForF32& f32, const ForF64& f64) {
  if constexpr (kIsF32<V>) {
    return f32;
  } else {
    return f64;
  }
}

/// The low bits of a sum with `kRounder`, moved to the exponent field.
template <class V>
LW_INLINE auto ExponentBits(V rounded) {
  return ShiftLeft<kFractionBits<V>>(Bits(rounded));
}

/// Bit `kBit` of such a sum, as the sign of a value whose other bits mean nothing.
template <int kBit, class V>
LW_INLINE V BitAsSign(V rounded) {
  return FromBits(ShiftLeft<8 * sizeof(Lane<V>) - 1 - kBit>(Bits(rounded)));
}

/// `x`, negated where `sign` is negative.
template <class V>
LW_INLINE V FlipSign(V x, V sign) {
  return FromBits(Xor(Bits(x), And(Bits(sign), uint64_t{1} << (8 * sizeof(Lane<V>) - 1))));
}

/// The unbiased exponent of a positive value.
template <class V>
LW_INLINE V ExponentOf(V x) {
  const auto field = ShiftRight<kFractionBits<V>>(Bits(x));
  return Sub(FromBits(Or(field, kBitsOfTwoTo<V, kFractionBits<V>>)),
             kTwoTo<kFractionBits<V>> + kBias<V>);
}

/// `x`'s fraction, with the exponent of 1.
template <class V>
LW_INLINE V SignificandOf(V x) {
  return FromBits(Or(And(Bits(x), kFractionMask<V>), kBitsOfTwoTo<V, 0>));
}

/// 2^n for an integer n, if that is normal.
template <class V>
LW_INLINE V TwoTo(V n) {
  return FromBits(ExponentBits(Add(n, kRounder<V> + kBias<V>)));
}

/// x 2^n, for n up to twice as large. Only the second step can round, overflow or underflow.
template <class V>
LW_INLINE V Scale(V x, V n) {
  const V half = Fma(n, 0.5, kRounder<V> + kBias<V>);
  return Mul(Mul(x, FromBits(ExponentBits(half))),
             TwoTo(Sub(n, Sub(half, kRounder<V> + kBias<V>))));
}

template <class V>
LW_INLINE V Clamp(V x, double reach) {
  return AtMost(AtLeast(x, -reach), reach);
}

/// Whether every lane is from 2^kLow up to, but not including, 2^kHigh.
template <int kLow, int kHigh, class V>
LW_INLINE bool AllBetween(V x) {
  return AllBelow(Sub(Bits(x), kBitsOfTwoTo<V, kLow>),
                  kBitsOfTwoTo<V, kHigh> - kBitsOfTwoTo<V, kLow>);
}

template <class V>
LW_INLINE bool AllPositiveNormal(V x) {
  return AllBetween<1 - kBias<V>, kBias<V> + 1>(x);
}

/// Within 5.1% of 1 / x, for normal x well short of overflow, and finite at zero. Negating the bits
/// negates the logarithm; unlike the hardware's estimates, that is the same everywhere.
template <class V>
LW_INLINE V RoughReciprocal(V x) {
  constexpr auto kCentring = static_cast<uint64_t>(0.10102 * kTwoTo<kFractionBits<V>>);
  return FromBits(Sub(2 * kBitsOfTwoTo<V, 0> - kCentring, Bits(x)));
}

}  // namespace lw_internal::math::inline LW_ISA
