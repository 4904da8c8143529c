// In integers: the product is exact in 128 bits, so only the sum is rounded.
#include "os/fma.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace lw_internal::os {
namespace {

using Wide = __uint128_t;

/// Its magnitude is `digits` times two to the `exponent`.
struct Number {
  bool negative;
  Wide digits;
  int exponent;
};

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <class T>
constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;

/// That of the smallest subnormal.
template <class T>
constexpr int kLeastExponent = std::numeric_limits<T>::min_exponent - 1 - kFractionBits<T>;

/// `x` must not be zero.
int TopBit(Wide x) {
  const auto high = static_cast<uint64_t>(x >> 64);
  return high != 0 ? 127 - std::countl_zero(high) : 63 - std::countl_zero(static_cast<uint64_t>(x));
}

template <class T>
Number Split(T x) {
  constexpr uint64_t kLeadingOne = uint64_t{1} << kFractionBits<T>;
  const uint64_t bits = std::bit_cast<Bits<T>>(std::abs(x));
  if (bits < kLeadingOne) return {x < 0, bits, kLeastExponent<T>};
  return {x < 0, kLeadingOne + bits % kLeadingOne,
          kLeastExponent<T> + static_cast<int>(bits / kLeadingOne) - 1};
}

/// Leaves room above for a carry. A product has at most 106 bits, so 20 zeros lie below.
Number Normalize(const Number& x) {
  const int shift = 125 - TopBit(x.digits);
  return {x.negative, x.digits << shift, x.exponent - shift};
}

/// Bits that fall off the smaller term set its lowest bit. That happens only beyond the 20 zeros,
/// where at most one leading bit can cancel, so the sum still rounds as the exact one would.
Number Add(Number x, Number y) {
  if (x.exponent != y.exponent ? x.exponent < y.exponent : x.digits < y.digits) std::swap(x, y);
  const int shift = std::min(x.exponent - y.exponent, 127);
  Wide aligned = y.digits >> shift;
  if (aligned << shift != y.digits) aligned |= 1;
  x.digits = x.negative == y.negative ? x.digits + aligned : x.digits - aligned;
  return x;
}

template <class T>
T Round(const Number& x) {
  if (x.digits == 0) return 0;
  const int exponent =
      std::max(x.exponent + TopBit(x.digits) - kFractionBits<T>, kLeastExponent<T>);
  const int shift = exponent - x.exponent;
  Wide digits = 0;
  if (shift <= 0) {
    digits = x.digits << -shift;
  } else if (shift < 128) {
    const Wide odd = (x.digits >> shift) & 1;
    digits = (x.digits + (Wide{1} << (shift - 1)) - 1 + odd) >> shift;
  }
  // The leading one, and any carry from rounding, add themselves to the exponent's field.
  const Wide bits = (static_cast<Wide>(exponent - kLeastExponent<T>) << kFractionBits<T>)+digits;
  const Wide infinity = std::bit_cast<Bits<T>>(std::numeric_limits<T>::infinity());
  const T magnitude = std::bit_cast<T>(static_cast<Bits<T>>(std::min(bits, infinity)));
  return x.negative ? -magnitude : magnitude;
}

template <class T>
T RoundOnce(T a, T b, T c) {
  if (a == 0 || b == 0 || !std::isfinite(a) || !std::isfinite(b)) return a * b + c;
  // Here the product may overflow or underflow, and then adding `c` would be wrong.
  if (!std::isfinite(c)) return c;
  if (c == 0) return a * b;
  const Number x = Split(a), y = Split(b);
  const Number product = {x.negative != y.negative, x.digits * y.digits, x.exponent + y.exponent};
  return Round<T>(Add(Normalize(product), Normalize(Split(c))));
}

}  // namespace

float Fma(float a, float b, float c) { return RoundOnce(a, b, c); }
double Fma(double a, double b, double c) { return RoundOnce(a, b, c); }

}  // namespace lw_internal::os
