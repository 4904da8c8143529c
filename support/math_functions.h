// The elementwise functions, each with its reference, its promised bound and its hard inputs.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "lanewise/lanewise.hpp"
#include "support/random.h"

namespace lanewise::support {

/// Here every function takes two arguments. Those of one ignore the second.
struct MathFunction {
  std::string_view name;
  int arguments;
  Status (*entry)(DeviceRef device, const Tensor& a, const Tensor& b, const Tensor& y,
                  const ElementwiseOptions&);
  /// From the C library, in a type wider than f32 and in one wider than f64.
  double (*for_f32)(double, double);
  long double (*for_f64)(long double, long double);
  double max_ulp;  ///< 0.5 is correctly rounded.
  bool has_f64;
  double low, high;  ///< Where its first argument usually lies.
  double tier = 1;   ///< The option `ulp`.

  Status Call(DeviceRef device, const Tensor& a, const Tensor& b, const Tensor& y) const {
    return entry(device, a, b, y, {.ulp = tier});
  }
  /// Whether `ulp` of 3.5 changes its results in either type.
  bool HasQuickForm() const;
  MathFunction Quick() const;
  double Reference(float a, float b) const { return for_f32(a, b); }
  long double Reference(double a, double b) const { return for_f64(a, b); }
};

std::span<const MathFunction> MathFunctions();

/// Those, and then each quicker form.
std::vector<MathFunction> BothTiers();

/// Null if there is none.
const MathFunction* FindMathFunction(std::string_view name);

template <class T>
struct Arguments {
  std::vector<T> a, b;
};

/// Seeded, and the same on every platform. After every special value, or pair of them, come `count`
/// more: usual values, any exponent, and neighbours of the places where functions change method,
/// cancel, overflow or underflow.
template <class T>
Arguments<T> HardArguments(const MathFunction& function, uint64_t seed, int64_t count);

/// In units of the spacing of T at `exact`. A wrong NaN or sign, or a missed exact zero or
/// infinity, is infinitely wrong.
template <class T, class Wide>
double UlpError(T got, Wide exact) {
  using Limits = std::numeric_limits<T>;
  if (got == exact) return std::signbit(got) == std::signbit(exact) ? 0 : HUGE_VAL;
  if (std::isnan(got) || std::isnan(exact))
    return std::isnan(got) && std::isnan(exact) ? 0 : HUGE_VAL;
  if (std::signbit(got) != std::signbit(exact) || exact == 0) return HUGE_VAL;
  // Infinity stands for the power of two after the largest finite value, and for all beyond it.
  constexpr Wide kBeyond = Wide{Limits::max()} / (1 - Wide{Limits::epsilon()} / 2);
  const Wide size = std::min(std::abs(exact), kBeyond);
  const auto nearest = static_cast<double>(std::clamp<Wide>(size, Limits::min(), Limits::max()));
  auto power = std::bit_cast<double>(std::bit_cast<uint64_t>(nearest) & 0x7FF0000000000000);
  if (power > size && power > Limits::min()) power /= 2;
  return static_cast<double>(std::abs(std::min<Wide>(std::abs(got), kBeyond) - size) /
                             (Wide{power} * Limits::epsilon()));
}

}  // namespace lanewise::support
