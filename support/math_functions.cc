#include "support/math_functions.h"

#include <numbers>

namespace lanewise::support {
namespace {

/// The reduction is exact, so zeros are too. `kQuarters` shifts the phase by quarter turns.
template <int kQuarters, class T>
T SinOfHalfTurns(T x) {
  if (!std::isfinite(x)) return NAN;
  const T turn = std::abs(x) > 0x1p60 ? 0 : std::abs(x) - 2 * std::rint(std::abs(x) / 2);
  const T n = std::rint(2 * turn);
  const T r = (turn - n / 2) * std::numbers::pi_v<T>;
  const int quadrant = static_cast<int>(n) + kQuarters + 4;
  const T y = quadrant % 2 == 0 ? std::sin(r) : std::cos(r);
  return (quadrant % 4 < 2 ? y : -y) + 0;
}

template <class T>
T Sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

/// x times a weight that vanishes at -inf.
template <class T>
T Gated(T x, T weight) {
  return weight == 0 ? -T{0} : x * weight;
}

template <class T>
T GeluTanh(T x) {
  return Gated(
      x, Sigmoid(2 * std::sqrt(2 / std::numbers::pi_v<T>) * x * (1 + T{44715} / 1000000 * x * x)));
}

#define LW_FUNCTION(name, arguments, operands, formula, ...)                                \
  {#name,                                                                                   \
   arguments,                                                                               \
   [](DeviceRef device, const Tensor& a, [[maybe_unused]] const Tensor& b, const Tensor& y, \
      const ElementwiseOptions& options) { return lanewise::name operands; },               \
   [](double a, [[maybe_unused]] double b) { return formula; },                             \
   [](long double a, [[maybe_unused]] long double b) { return formula; },                   \
   __VA_ARGS__}
#define LW_FORMULA(name, formula, ulp, ...) \
  LW_FUNCTION(name, 1, (device, a, y, options), formula, ulp, true, __VA_ARGS__)
#define LW_UNARY(name, ...) LW_FORMULA(name, std::name(a), __VA_ARGS__)
#define LW_BINARY(name, ulp, ...) \
  LW_FUNCTION(name, 2, (device, a, b, y, options), std::name(a, b), ulp, true, __VA_ARGS__)
#define LW_ACTIVATION(name, formula) \
  LW_FUNCTION(name, 1, (device, a, y, options), formula, 2, false, -8, 8)

constexpr MathFunction kFunctions[] = {
    LW_UNARY(exp, 1, -20, 20),
    LW_UNARY(exp2, 1, -20, 20),
    LW_FORMULA(exp10, std::pow(10, a), 1, -10, 10),
    LW_UNARY(expm1, 1, -5, 5),
    LW_UNARY(log, 1, 0, 100),
    LW_UNARY(log2, 1, 0, 100),
    LW_UNARY(log10, 1, 0, 100),
    LW_UNARY(log1p, 1, -1, 10),
    LW_UNARY(sin, 1, -10, 10),
    LW_UNARY(cos, 1, -10, 10),
    LW_UNARY(tan, 1, -10, 10),
    LW_FORMULA(sinpi, SinOfHalfTurns<0>(a) * (std::signbit(a) ? -1 : 1), 0.51, -4, 4),
    LW_FORMULA(cospi, SinOfHalfTurns<1>(a), 0.51, -4, 4),
    LW_UNARY(asin, 1, -1, 1),
    LW_UNARY(acos, 1, -1, 1),
    LW_UNARY(atan, 1, -5, 5),
    LW_UNARY(sinh, 1, -10, 10),
    LW_UNARY(cosh, 1, -10, 10),
    LW_UNARY(tanh, 1, -5, 5),
    LW_UNARY(asinh, 1, -10, 10),
    LW_UNARY(acosh, 1, 1, 10),
    LW_UNARY(atanh, 1, -1, 1),
    LW_UNARY(sqrt, 0.5, 0, 100),
    LW_UNARY(cbrt, 1, -100, 100),
    LW_UNARY(erf, 1, -4, 4),
    LW_UNARY(erfc, 1.5, -2, 9),
    LW_FORMULA(gamma, std::tgamma(a), 1, -10, 30),
    LW_UNARY(lgamma, 1, -10, 100),
    LW_BINARY(pow, 1, 0, 10),
    LW_BINARY(atan2, 1, -10, 10),
    LW_BINARY(hypot, 0.51, -10, 10),
    LW_BINARY(fmod, 0, -100, 100),
    LW_BINARY(remainder, 0, -100, 100),
    LW_ACTIVATION(sigmoid, Sigmoid(a)),
    LW_ACTIVATION(silu, Gated(a, Sigmoid(a))),
    LW_ACTIVATION(softplus, (a > 0 ? a : 0) + std::log1p(std::exp(-std::abs(a)))),
    LW_ACTIVATION(gelu, Gated(a, std::erfc(-a / std::numbers::sqrt2_v<decltype(a)>) / 2)),
    LW_ACTIVATION(gelu_tanh, GeluTanh(a)),
};

/// Only exactly rounded operations, so that every platform draws the same values.
template <class T>
class Sampler {
 public:
  Sampler(const MathFunction& function, uint64_t seed) : function_(function), random_(seed) {}

  T First() { return Signed(Magnitude()); }

  T Second(T first) {
    const int kind = Int(0, 3);
    if (kind == 0 || !std::isfinite(first) || first == 0) return First();
    if (function_.name != "pow") {
      const auto whole = static_cast<T>(Int(1, 9));
      return Signed(first * (kind == 1   ? Near(2 / whole)
                             : kind == 2 ? InBinades(-3, 2)
                                         : InBinades(-60, 60)));
    }
    // An exponent that takes the result anywhere in its range, from a rough log2.
    const T a = std::abs(first);
    const T log2 = a > 0.5 && a < 2 ? 3 * (a - 1) / (a + 1) : static_cast<T>(std::ilogb(a));
    const T y = Signed(Uniform(0, 1.1 * Limits::max_exponent)) / log2;
    return kind == 1 ? std::rint(y) : y;
  }

 private:
  using Limits = std::numeric_limits<T>;
  static constexpr int kLowest = Limits::min_exponent - Limits::digits;
  static constexpr int kHighest = Limits::max_exponent - 1;

  // The order in which arguments are evaluated varies, so no expression draws twice.
  T Magnitude() {
    using std::numbers::ln2, std::numbers::pi, std::numbers::sqrt2;
    constexpr double kEdges[] = {0.25, 0.5, 1, 1, 2, sqrt2, sqrt2 / 2, sqrt2 - 1, ln2 / 2};
    constexpr double kPeriods[] = {pi / 2, pi / 4, 0.25, ln2 / 2};
    switch (Int(0, 9)) {
      case 0:
        return InBinades(kLowest, kHighest);
      case 1:
        return InBinades(-Limits::digits - 4, Limits::digits + 8);
      case 2:
        return random_.Coin() ? InBinades(kHighest - 5, kHighest)
                              : InBinades(kLowest, Limits::min_exponent + 4);
      case 3:
        return Near(static_cast<T>(kEdges[Int(0, std::ssize(kEdges) - 1)]));
      case 4: {
        const int64_t most = int64_t{1} << Int(1, Limits::digits);
        const auto multiple = static_cast<double>(random_.Int(1, most));
        return Near(static_cast<T>(multiple * kPeriods[Int(0, 3)]));
      }
      case 5:  // As far as any exponential stays in range.
        return Uniform(0, 1.2 * Limits::max_exponent);
      case 6:
        return InBinades(-3, 4);
      default:
        return Uniform(function_.low, function_.high);
    }
  }

  int Int(int64_t low, int64_t high) { return static_cast<int>(random_.Int(low, high)); }
  T Uniform(double low, double high) { return static_cast<T>(random_.Double(low, high)); }
  T Signed(T x) { return random_.Int(0, function_.low < 0 ? 1 : 7) == 0 ? -x : x; }
  T InBinades(int lowest, int highest) { return random_.InBinades<T>(lowest, highest); }
  T Near(T x) {
    const T offset = InBinades(-Limits::digits - 4, -4);
    return x * (random_.Coin() ? 1 + offset : 1 - offset);
  }

  const MathFunction& function_;
  Random random_;
};

}  // namespace

std::span<const MathFunction> MathFunctions() { return kFunctions; }

bool MathFunction::HasQuickForm() const {
  constexpr std::string_view kWithout[] = {"exp",       "exp2",  "exp10",    "sqrt",
                                           "erf",       "gamma", "lgamma",   "fmod",
                                           "remainder", "gelu",  "gelu_tanh"};
  return std::ranges::find(kWithout, name) == std::end(kWithout);
}

MathFunction MathFunction::Quick() const {
  MathFunction quick = *this;
  quick.tier = 3.5;
  if (HasQuickForm()) quick.max_ulp = 3.5;
  return quick;
}

std::vector<MathFunction> BothTiers() {
  std::vector<MathFunction> all(std::begin(kFunctions), std::end(kFunctions));
  for (const MathFunction& function : kFunctions) {
    if (function.HasQuickForm()) all.push_back(function.Quick());
  }
  return all;
}

const MathFunction* FindMathFunction(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &MathFunction::name);
  return found == std::end(kFunctions) ? nullptr : found;
}

template <class T>
Arguments<T> HardArguments(const MathFunction& function, uint64_t seed, int64_t count) {
  using Limits = std::numeric_limits<T>;
  // The closest that the type comes to a multiple of pi/2.
  const auto worst_angle =
      static_cast<T>(sizeof(T) == 4 ? 16367173 * 0x1p72 : 6381956970095103 * 0x1p797);
  std::vector<T> special = {Limits::quiet_NaN()};
  for (const T x : {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, T{1}, T{1.5}, T{2}, T{3},
                    1 / Limits::epsilon() + 1, worst_angle, Limits::max(), Limits::infinity()}) {
    special.insert(special.end(), {x, -x});
  }
  Arguments<T> arguments;
  for (const T b : function.arguments == 2 ? special : std::vector<T>{0}) {
    arguments.a.insert(arguments.a.end(), special.begin(), special.end());
    arguments.b.insert(arguments.b.end(), special.size(), b);
  }
  Sampler<T> sampler(function, seed);
  for (int64_t i = 0; i < count; ++i) {
    arguments.a.push_back(sampler.First());
    arguments.b.push_back(function.arguments == 2 ? sampler.Second(arguments.a.back()) : 0);
  }
  return arguments;
}

template Arguments<float> HardArguments(const MathFunction&, uint64_t, int64_t);
template Arguments<double> HardArguments(const MathFunction&, uint64_t, int64_t);

}  // namespace lanewise::support
