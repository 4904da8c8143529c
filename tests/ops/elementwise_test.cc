#include <cfloat>
#include <cmath>

#include "harness/harness.h"
#include "support/math_functions.h"

namespace lanewise::test {
namespace {

using support::MathFunction;

std::vector<float> Apply(decltype(MathFunction::call) call, const Array& x, uint64_t seed = 0) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    return call(device, in[0], y, {});
  };
  return MapEverywhere(x, op, seed);
}

void ExpectWithinBound(const Array& x, uint64_t seed = 0) {
  for (const MathFunction& function : support::kMathFunctions) {
    const std::vector<float> y = Apply(function.call, x, seed);
    for (size_t i = 0; i < y.size(); ++i) {
      ASSERT_LE(support::UlpError(y[i], function.reference(x.values[i])), function.max_ulp)
          << function.name << "(" << x.values[i] << ") gave " << y[i];
    }
  }
}

TEST(Elementwise, MeetsItsBoundOnAnyShape) {
  ForEachSeed(20, [](Random& random, uint64_t seed) {
    ExpectWithinBound(Array::Uniform(random, RandomShape(random, 0, 8, 3), -5, 5), seed);
  });
}

TEST(Elementwise, HandlesEveryTail) {
  ForEachSeed(35, [](Random& random, uint64_t seed) {
    ExpectWithinBound(Array::Uniform(random, {static_cast<int64_t>(seed)}, -5, 5), seed);
  });
}

TEST(Elementwise, MeetsItsBoundOverTheWholeDomain) {
  Random random(1);
  Array x = Array::Uniform(random, {3, 22001}, -15, 15);
  for (int i = 0; i < 8000; ++i) x.values[i] = random.AnyFloat();
  for (int i = 8000; i < 16000; ++i) x.values[i] = random.Float(-105, 90);
  ExpectWithinBound(x);
}

TEST(Elementwise, MeetsItsBoundAtSpecialValuesAndSeams) {
  std::vector<float> x = {NAN};
  for (const float edge : {0.0f, FLT_MIN, 0.5f, 1.0f, 1.5f, 2.0f, 2.5f, 3.0f, 3.5f, 3.96875f, 5.0f,
                           7.0f, 11.0f, 14.5f, 87.0f, 88.72284f, 103.97208f, FLT_MAX}) {
    for (const float value : {std::nextafter(edge, 0.0f), edge, std::nextafter(edge, INFINITY)}) {
      x.insert(x.end(), {value, -value});
    }
  }
  ExpectWithinBound({{std::ssize(x)}, x});
}

TEST(Elementwise, GivesKnownAnswers) {
  const std::vector<float> e = Apply(exp, {{5}, {0, -100, 88.5f, -INFINITY, 200}});
  EXPECT_EQ(e[0], 1);
  EXPECT_EQ(e[1], 27 * FLT_TRUE_MIN);
  EXPECT_FLOAT_EQ(e[2], 2.7230878e38f);
  EXPECT_EQ(e[3], 0);
  EXPECT_EQ(e[4], INFINITY);
  EXPECT_TRUE(SameBits(Apply(erf, {{3}, {1e-7f, INFINITY, -10}}), {1.1283792e-7f, 1, -1}));
  const std::vector<float> g = Apply(gelu, {{3}, {-5.5f, -INFINITY, INFINITY}});
  EXPECT_FLOAT_EQ(g[0], -1.0444259e-7f);
  EXPECT_TRUE(SameBits({g[1], g[2]}, {-0.0f, INFINITY}));
}

TEST(Elementwise, IgnoresPositionAndNeighbours) {
  Random random(2);
  const Array plain = Array::Uniform(random, {999}, -20, 20);
  Array mixed = {{3 * 999}, {}};
  for (const float value : plain.values)
    mixed.values.insert(mixed.values.end(), {NAN, value, -1e3f});
  for (const MathFunction& function : support::kMathFunctions) {
    const std::vector<float> all = Apply(function.call, mixed);
    std::vector<float> picked;
    for (size_t i = 1; i < all.size(); i += 3) picked.push_back(all[i]);
    EXPECT_TRUE(SameBits(picked, Apply(function.call, plain))) << function.name;
  }
}

TEST(Elementwise, ReadsBroadcastInput) {
  const float x[] = {0, -INFINITY};
  Array y = Array::Filled({2, 3}, 5);
  ASSERT_TRUE(Ok(exp({}, Tensor(x, {2, 3}, {1, 0}), y.tensor())));
  EXPECT_TRUE(SameBits(y.values, {1, 1, 1, 0, 0, 0}));
}

}  // namespace
}  // namespace lanewise::test
