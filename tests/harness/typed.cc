#include "harness/typed.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "support/digest.h"

namespace lanewise::test {
namespace {

/// A 16-bit float.
struct Half {
  explicit Half(lw_dtype dtype)
      : fraction(dtype == LW_F16 ? 10 : 7), bias(dtype == LW_F16 ? 15 : 127) {}
  int ExponentOf(double x) const { return std::max(x == 0 ? -bias : std::ilogb(x), 1 - bias); }
  int infinity() const { return (2 * bias + 1) << fraction; }

  int fraction;
  int bias;
};

template <class T>
void Put(T value, void* to) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
T Get(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

uint16_t EncodeHalf(Half half, double x) {
  int bits = std::isnan(x) ? 0x7FFF : half.infinity();
  if (std::isfinite(x)) {
    const int exponent = half.ExponentOf(x);
    const auto steps =
        static_cast<int>(std::rint(std::ldexp(std::abs(x), half.fraction - exponent)));
    bits = std::min(bits, ((exponent + half.bias - 1) << half.fraction) + steps);
  }
  return static_cast<uint16_t>(std::signbit(x) ? bits | 0x8000 : bits);
}

double DecodeHalf(Half half, uint16_t word) {
  const int bits = word & 0x7FFF;
  const int field = std::max(bits >> half.fraction, 1);
  double x = std::ldexp(bits - ((field - 1) << half.fraction), field - half.bias - half.fraction);
  if (bits >= half.infinity()) x = bits == half.infinity() ? INFINITY : NAN;
  return word == bits ? x : -x;
}

}  // namespace

Typed::Typed(Shape extents, lw_dtype type, std::vector<double> numbers)
    : shape(std::move(extents)), dtype(type), values(std::move(numbers)) {
  for (double& value : values) value = RoundTo(dtype, value);
}

Typed Typed::BroadcastTo(const Shape& target) const {
  std::vector<double> repeated;
  for (const int64_t offset : BroadcastOffsets(shape, target)) repeated.push_back(values[offset]);
  return {target, dtype, repeated};
}

int64_t BytesOf(lw_dtype dtype) {
  if (dtype == LW_F64) return 8;
  if (dtype == LW_F32 || dtype == LW_I32) return 4;
  return dtype == LW_F16 || dtype == LW_BF16 ? 2 : 1;
}

double RoundTo(lw_dtype dtype, double value) {
  std::byte bytes[8];
  Encode(dtype, value, bytes);
  return Decode(dtype, bytes);
}

void Encode(lw_dtype dtype, double value, void* to) {
  if (dtype == LW_F32) return Put(static_cast<float>(value), to);
  if (dtype == LW_F64) return Put(value, to);
  if (dtype == LW_F16 || dtype == LW_BF16) return Put(EncodeHalf(Half(dtype), value), to);
  const auto integer = static_cast<int32_t>(std::rint(value));
  dtype == LW_I32 ? Put(integer, to) : Put(static_cast<uint8_t>(integer), to);
}

double Decode(lw_dtype dtype, const void* from) {
  if (dtype == LW_F32) return Get<float>(from);
  if (dtype == LW_F64) return Get<double>(from);
  if (dtype == LW_F16 || dtype == LW_BF16) return DecodeHalf(Half(dtype), Get<uint16_t>(from));
  if (dtype == LW_I32) return Get<int32_t>(from);
  return dtype == LW_I8 ? Get<int8_t>(from) : Get<uint8_t>(from);
}

::testing::AssertionResult SameValues(const Typed& got, const Typed& want) {
  if (got.values.size() != want.values.size()) {
    return ::testing::AssertionFailure()
           << got.values.size() << " elements, not " << want.values.size();
  }
  for (size_t i = 0; i < got.values.size(); ++i) {
    if (support::CanonicalBits(got.values[i]) != support::CanonicalBits(want.values[i])) {
      return ::testing::AssertionFailure()
             << "element " << i << " is " << got.values[i] << ", not " << want.values[i];
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace lanewise::test
