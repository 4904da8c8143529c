// The elementwise functions, each with its reference and its promised bound.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <string_view>

#include "lanewise/lanewise.hpp"

namespace lanewise::support {

struct MathFunction {
  std::string_view name;
  Status (*call)(DeviceRef, const Tensor&, const Tensor&, const ElementwiseOptions&);
  double (*reference)(double);
  double max_ulp;
};

inline double ReferenceGelu(double x) {
  return x == -HUGE_VAL ? -0.0 : x * std::erfc(-x / std::numbers::sqrt2) / 2;
}

inline constexpr MathFunction kMathFunctions[] = {
    {"exp", lanewise::exp, [](double x) { return std::exp(x); }, 1},
    {"erf", lanewise::erf, [](double x) { return std::erf(x); }, 1},
    {"gelu", lanewise::gelu, ReferenceGelu, 2},
};

/// In units of the spacing of floats at `exact`. A wrong NaN, infinity or sign is infinitely wrong.
inline double UlpError(float got, double exact) {
  if (std::isnan(got) || std::isnan(exact))
    return std::isnan(got) && std::isnan(exact) ? 0 : HUGE_VAL;
  if (std::signbit(got) != std::signbit(exact)) return HUGE_VAL;
  const auto rounded = static_cast<float>(exact);
  if (std::isinf(got) || std::isinf(rounded) || exact == 0) return got == rounded ? 0 : HUGE_VAL;
  const int exponent = std::max(std::ilogb(exact), FLT_MIN_EXP - 1);
  return std::ldexp(std::abs(got - exact), FLT_MANT_DIG - 1 - exponent);
}

}  // namespace lanewise::support
