#include "support/bessel.h"

#include <numbers>

#include "harness/harness.h"
#include "support/digest.h"

namespace lanewise::test {
namespace {

using support::BesselFunction;

template <class T>
std::vector<T> Apply(const BesselFunction& function, const std::vector<T>& order,
                     const std::vector<T>& x, DeviceRef device = {}) {
  std::vector<T> y(x.size());
  const int64_t count = std::ssize(x);
  EXPECT_TRUE(Ok(function.call(device, Tensor(order.data(), {count}), Tensor(x.data(), {count}),
                               Tensor(y.data(), {count}), {})));
  return y;
}

double LogI(double order, double x) {
  return Apply<double>(support::BesselFunctions()[0], {order}, {x})[0];
}
double LogK(double order, double x) {
  return Apply<double>(support::BesselFunctions()[1], {order}, {x})[0];
}

TEST(Bessel, MeetsItsBoundWithTheSameBitsAnywhere) {
  const auto [order, x] = support::BesselArguments(3, 400);
  for (const BesselFunction& function : support::BesselFunctions()) {
    const std::vector<double> y = Apply(function, order, x);
    for (size_t i = 0; i < y.size(); ++i)
      ASSERT_LT(function.ErrorOf(y[i], order[i], x[i]), support::kBesselBound)
          << function.name << " " << order[i] << " " << x[i];
    ForEachIsa(1, [&](DeviceRef device) {
      EXPECT_EQ(Apply(function, order, x, device), y);
      for (size_t i = 0; i < y.size(); ++i)
        ASSERT_EQ(Apply<double>(function, {order[i]}, {x[i]}, device)[0], y[i]);
    });
  }
}

TEST(Bessel, RoundsItsF64ResultForF32) {
  Random random(1);
  const std::vector<float> order = random.Floats(333, 0, 50), x = random.Floats(333, 0, 50);
  for (const BesselFunction& function : support::BesselFunctions()) {
    const std::vector<double> wide =
        Apply<double>(function, {order.begin(), order.end()}, {x.begin(), x.end()});
    const std::vector<float> want(wide.begin(), wide.end());
    ForEachIsa(1, [&](DeviceRef device) { EXPECT_EQ(Apply(function, order, x, device), want); });
  }
}

TEST(Bessel, HasTheClosedFormsOfOrderOneHalfAtAnyScale) {
  for (const double x : {0x1p-1074, 1e-300, 1e-9, 0.7, 19.0, 1e4, 1e200, 1.7e308}) {
    const double k = (std::log(std::numbers::pi / 2) - std::log(x)) / 2 - x;
    const double i =
        x + std::log(-std::expm1(-2 * x)) - (std::log(2 * std::numbers::pi) + std::log(x)) / 2;
    EXPECT_NEAR(LogK(0.5, x), k, 1e-12 * std::max(1.0, std::abs(k))) << x;
    EXPECT_NEAR(LogI(0.5, x), i, 1e-12 * std::max(1.0, std::abs(i))) << x;
  }
}

TEST(Bessel, IsTheFirstTermOfItsSeriesWhereTheOrderDwarfsTheArgument) {
  for (int high = 70; high < 1000; high += 22) {
    for (int low = -1074; low < 0; low += 11) {
      const double order = std::ldexp(1.7, high), x = std::ldexp(1.3, low);
      // Stirling's formula, less terms that are under 1e-18 of the result.
      const double i = order * (1 + std::log(x) - std::log(2 * order));
      ASSERT_NEAR(LogI(order, x), i, -1e-12 * i) << order << " " << x;
      ASSERT_NEAR(LogK(order, x), -i, -1e-12 * i) << order << " " << x;
    }
  }
}

TEST(Bessel, GivesItsLimitsAndNanOutsideItsDomain) {
  EXPECT_EQ(LogI(0, 0), 0);
  for (const double y : {LogI(2, HUGE_VAL), LogK(0, 0), LogK(2, -0.0), LogK(HUGE_VAL, 1)})
    EXPECT_EQ(y, HUGE_VAL);
  for (const double y : {LogI(2, 0), LogI(HUGE_VAL, 1), LogK(2, HUGE_VAL)}) EXPECT_EQ(y, -HUGE_VAL);
  for (const auto function : {LogI, LogK}) {
    for (const double bad : {-1.0, -1e-300, -HUGE_VAL, double{NAN}}) {
      EXPECT_TRUE(std::isnan(function(bad, 1)));
      EXPECT_TRUE(std::isnan(function(1, bad)));
    }
  }
}

}  // namespace
}  // namespace lanewise::test
