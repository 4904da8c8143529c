#include <algorithm>
#include <cmath>

#include "harness/harness.h"

namespace lanewise::test {
namespace {

std::vector<float> LayerNorm(const Array& x, const LayerNormOptions& options = {},
                             uint64_t seed = 0) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    return layer_norm(device, in[0], y, options);
  };
  return MapEverywhere(x, op, seed);
}

std::vector<double> Reference(const Array& x, int64_t length, double eps) {
  std::vector<double> z;
  for (auto row = x.values.begin(); row != x.values.end(); row += length) {
    const double mean = std::accumulate(row, row + length, 0.0) / static_cast<double>(length);
    double squares = 0;
    for (int64_t i = 0; i < length; ++i) squares += (row[i] - mean) * (row[i] - mean);
    const double spread = std::sqrt(squares / static_cast<double>(length) + eps);
    for (int64_t i = 0; i < length; ++i) z.push_back((row[i] - mean) / spread);
  }
  return z;
}

double Bound(double z) { return 3e-6 * (1 + std::abs(z)); }

void ExpectNearReference(const Array& x, float eps = 1e-5f, uint64_t seed = 0) {
  const std::vector<float> y = LayerNorm(x, {.eps = eps}, seed);
  const std::vector<double> z = Reference(x, x.shape.back(), eps);
  for (size_t i = 0; i < y.size(); ++i) ASSERT_NEAR(y[i], z[i], Bound(z[i])) << "element " << i;
}

TEST(LayerNorm, MatchesDoublePrecisionWithAnyAxisWeightAndBias) {
  ForEachSeed(40, [](Random& random, uint64_t seed) {
    Shape shape = RandomShape(random, 0, 3, 3);
    shape.push_back(random.Int(1, 70));
    const auto axis = static_cast<int32_t>(random.Int(0, std::ssize(shape) - 1));
    const Shape row(shape.begin() + axis, shape.end());
    const auto parameter = [&] {
      return Array::Uniform(random, random.Coin() ? row : RandomBroadcastSource(random, row));
    };
    const Array x = Array::Uniform(random, shape, -2, 6);
    const Array weight = parameter();
    const Array bias = parameter();
    const bool has_weight = random.Coin();
    const bool has_bias = random.Coin();
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
      return layer_norm(device, in[0], y,
                        {.weight = has_weight ? &in[1] : nullptr,
                         .bias = has_bias ? &in[2] : nullptr,
                         .axis = axis,
                         .eps = 0.01f});
    };
    const std::vector<float> y = MapEverywhere(x, op, seed, {weight, bias});

    const std::vector<double> z = Reference(x, Count(row), 0.01f);
    const Array w = has_weight ? weight.BroadcastTo(shape) : Array::Filled(shape, 1);
    const Array b = has_bias ? bias.BroadcastTo(shape) : Array::Filled(shape, 0);
    for (size_t i = 0; i < y.size(); ++i) {
      const double want = z[i] * w.values[i] + b.values[i];
      ASSERT_NEAR(y[i], want, Bound(z[i]) * std::abs(w.values[i]) + 0x1p-24 * std::abs(want));
    }
  });
}

TEST(LayerNorm, HandlesBlockBoundariesAndThreads) {
  Random random(1);
  for (const int64_t length : {1023, 1024, 1025, 2079}) {
    ExpectNearReference(Array::Uniform(random, {2, length}), 1e-5f, length);
  }
  ExpectNearReference(Array::Uniform(random, {87, 768}));
}

TEST(LayerNorm, IsAccurateWhenTheMeanDwarfsTheSpread) {
  Random random(2);
  for (const float mean : {1e3f, -1e6f, 1.6e7f}) {
    ExpectNearReference(Array::Uniform(random, {3, 1500}, mean - 2, mean + 2));
  }
  // The spread is a small fraction of one ULP.
  Array x = Array::Filled({3000}, 1.2345e12f);
  x.values[1234] = std::nextafter(x.values[0], INFINITY);
  ExpectNearReference(x);
}

TEST(LayerNorm, IsAccurateWithAnOutlierAnywhere) {
  Random random(3);
  for (const int64_t position : {0, 1, 4999}) {
    Array x = Array::Uniform(random, {5000});
    x.values[position] = 1e9f;
    ExpectNearReference(x);
  }
}

TEST(LayerNorm, IsAccurateAtTheEndsOfItsRange) {
  Random random(4);
  ExpectNearReference(Array::Uniform(random, {2000}, -0.99e17f, 0.99e17f));
  ExpectNearReference(Array::Uniform(random, {2000}, -2e-15f, 2e-15f), 0);
}

TEST(LayerNorm, TurnsAConstantRowIntoZeros) {
  const Array x = Array::Filled({777}, 1234.567f);
  EXPECT_TRUE(SameBits(LayerNorm(x), Array::Filled(x.shape, 0).values));
  EXPECT_TRUE(SameBits(LayerNorm(x, {.eps = 0}), Array::Filled(x.shape, NAN).values));
}

TEST(LayerNorm, SpoilsOnlyRowsThatAreNotFinite) {
  EXPECT_TRUE(SameBits(LayerNorm({{4, 2}, {1, NAN, 1, 3, INFINITY, 0, 0, -INFINITY}}, {.eps = 0}),
                       {NAN, NAN, -1, 1, NAN, NAN, NAN, NAN}));
}

TEST(LayerNorm, AcceptsEmptyTensors) {
  EXPECT_TRUE(LayerNorm({{0, 5}, {}}).empty());
  EXPECT_TRUE(LayerNorm({{5, 0}, {}}).empty());
}

TEST(LayerNorm, RefusesBadOptions) {
  const Untouchable x({4, 8}), y({4, 8}), short_row({7});
  const Tensor& whole = x;
  const Tensor& seven = short_row;
  const Tensor inside_y(static_cast<const float*>(Tensor(y).data), {8});
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.weight = &seven}),
                      "layer_norm: weight is 7, which does not broadcast to 8"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.bias = &whole}), "bias is 4x8, which does not"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.bias = &inside_y}), "y overlaps bias"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.axis = 2}), "axis is 2"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.eps = -1e-45f}), "eps is negative"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.eps = INFINITY}), "eps is not finite"));
}

}  // namespace
}  // namespace lanewise::test
