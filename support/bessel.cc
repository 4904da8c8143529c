#include "support/bessel.h"

namespace lanewise::support {
namespace {

constexpr long double kNegligible = 1e-20L;

/// The power series, outwards from its largest term.
long double LogI(long double v, long double x) {
  const long double q = x * x / 4, peak = std::floor((std::hypot(v, x) - v) / 2);
  long double sum = 1;
  const auto ratio = [&](int64_t k) { return q / (static_cast<long double>(k) * (k + v)); };
  long double term = 1;
  for (auto k = static_cast<int64_t>(peak) + 1; term > kNegligible; ++k) sum += term *= ratio(k);
  term = 1;
  for (auto k = static_cast<int64_t>(peak); k > 0 && term > kNegligible; --k)
    sum += term /= ratio(k);
  return (2 * peak + v) * std::log(x / 2) - std::lgamma(peak + 1) - std::lgamma(peak + v + 1) +
         std::log(sum);
}

/// Half the integral of e^(v t - x cosh t) over all t, by the trapezoid rule, outwards from its
/// peak.
long double LogK(long double v, long double x) {
  const long double s = std::hypot(v, x), peak = std::asinh(v / x), step = 0.4L / std::sqrt(s + 4);
  long double sum = 1;
  for (const long double direction : {-step, step}) {
    long double term = 1;
    for (int i = 1; term > kNegligible; ++i) {
      const long double half = i * direction / 2;
      sum += term = std::exp(2 * (v * half - x * std::sinh(peak + half) * std::sinh(half)));
    }
  }
  return v * peak - s + std::log(sum * step / 2);
}

constexpr BesselFunction kFunctions[] = {{"log_bessel_i", log_bessel_i, LogI},
                                         {"log_bessel_k", log_bessel_k, LogK}};

}  // namespace

double BesselFunction::ErrorOf(double got, double order, double x) const {
  const long double exact = reference(order, x);
  return std::isnan(got)
             ? HUGE_VAL
             : static_cast<double>(std::abs(got - exact) / std::max(std::abs(exact), 1.0L));
}

std::span<const BesselFunction> BesselFunctions() { return kFunctions; }

const BesselFunction& FindBesselFunction(std::string_view name) {
  return kFunctions[name == kFunctions[0].name ? 0 : 1];
}

Arguments<double> BesselArguments(uint64_t seed, int64_t count) {
  Random random(seed);
  Arguments<double> in;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t kind = random.Int(0, 5);
    const double order = kind == 0   ? static_cast<double>(random.Int(0, 44)) / 2
                         : kind == 1 ? random.Double(0, 22)
                                     : random.InBinades(kind == 2 ? -30 : 0, 16);
    // Both results cross zero near this ratio.
    constexpr double kLaplaceLimit = 0.6627434193;
    const int64_t place = random.Int(0, 3);
    in.a.push_back(order);
    in.b.push_back(place == 0   ? order * kLaplaceLimit + random.InBinades(-3, 2)
                   : place == 1 ? random.InBinades(-5, 4)
                                : random.InBinades(-27, 19));
  }
  return in;
}

}  // namespace lanewise::support
