// The logarithms of the Bessel functions, with their references and their hard inputs.
#pragma once

#include "support/math_functions.h"

namespace lanewise::support {

inline constexpr double kBesselBound = 1e-12;

struct BesselFunction {
  std::string_view name;
  decltype(&log_bessel_i) call;
  /// By the definition, in long double, for a positive and finite `x`.
  long double (*reference)(long double order, long double x);

  /// Over max(1, |exact|).
  double ErrorOf(double got, double order, double x) const;
};

std::span<const BesselFunction> BesselFunctions();
const BesselFunction& FindBesselFunction(std::string_view name);

/// Seeded, and the same on every platform: orders to 2^17 in `a`, and arguments from 2^-27 to 2^20
/// in `b`. Many lie where the methods meet, or where the result is near zero.
Arguments<double> BesselArguments(uint64_t seed, int64_t count);

}  // namespace lanewise::support
