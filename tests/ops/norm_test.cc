#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

#include "ops/memory_orders.h"

namespace lanewise::test {
namespace {

std::vector<float> LayerNorm(const Array& x, const LayerNormOptions& options = {},
                             uint64_t seed = 0) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    return layer_norm(device, in[0], y, options);
  };
  return MapEverywhere(x, op, seed);
}

std::vector<double> Reference(const Array& x, int64_t length, double eps, bool centres = true) {
  std::vector<double> z;
  for (auto row = x.values.begin(); row != x.values.end(); row += length) {
    const double mean =
        centres ? std::accumulate(row, row + length, 0.0) / static_cast<double>(length) : 0;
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

struct Problem {
  bool centres;
  Typed x;
  std::optional<Typed> weight, bias;
  int32_t axis;
  Typed (*run)(const Case&) = RunEverywhere;
};

Problem RandomProblem(Random& random, int64_t last_extent) {
  Shape shape = RandomShape(random, 0, last_extent > 1000 ? 1 : 3, 3);
  shape.push_back(last_extent);
  const auto axis = static_cast<int32_t>(random.Int(0, std::ssize(shape) - 1));
  const auto parameter = [&]() -> std::optional<Typed> {
    if (random.Int(0, 3) == 0) return std::nullopt;
    const Shape row(shape.begin() + axis, shape.end());
    const Shape own = random.Coin() ? row : RandomBroadcastSource(random, shape);
    const Array values = Array::Uniform(random, own);
    return Typed(values, random.Coin() ? LW_F32 : kFloatTypes[random.Int(1, 2)]);
  };
  return {random.Coin(), Array::Uniform(random, shape, -2, 6), parameter(), parameter(), axis};
}

std::vector<float> Normalise(const Problem& p, uint64_t seed) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    const Tensor *weight = p.weight ? &in[1] : nullptr, *bias = p.bias ? &in[2] : nullptr;
    return p.centres ? layer_norm(device, in[0], y,
                                  {.weight = weight, .bias = bias, .axis = p.axis, .eps = 0.01f})
                     : rms_norm(device, in[0], y,
                                {.weight = weight, .bias = bias, .axis = p.axis, .eps = 0.01f});
  };
  const Typed none = Array::Filled({}, 0);
  const Typed y(Array::Filled(p.x.shape, -12345), p.x.dtype);
  return p.run({{p.x, p.weight.value_or(none), p.bias.value_or(none)}, y, op, true, seed})
      .Floats()
      .values;
}

void ExpectNearReference(const Problem& p, uint64_t seed) {
  const Shape& shape = p.x.shape;
  const std::vector<float> y = Normalise(p, seed);
  const int64_t length = Count({shape.begin() + p.axis, shape.end()});
  const std::vector<double> z = Reference(p.x.Floats(), length, 0.01f, p.centres);
  const Typed w = p.weight.value_or(Array::Filled({}, 1)).BroadcastTo(shape);
  const Typed b = p.bias.value_or(Array::Filled({}, 0)).BroadcastTo(shape);
  for (size_t i = 0; i < y.size(); ++i) {
    const double want = z[i] * w.values[i] + b.values[i];
    const double bound = p.centres ? Bound(z[i]) : 1.5e-6 * std::abs(z[i]);
    ASSERT_NEAR(y[i], want, bound * std::abs(w.values[i]) + 0x1p-24 * std::abs(want));
  }
}

TEST(Norms, MatchDoublePrecisionWithAnyAxisWeightAndBias) {
  ForEachSeed(70, [](Random& random, uint64_t seed) {
    ExpectNearReference(RandomProblem(random, random.Int(1, 70)), seed);
  });
}

/// Half the cases have a large mean, which takes a second pass.
Problem InEveryOrder(Random& random, uint64_t seed, const Shape& shape, const Shape& own,
                     int32_t axis) {
  const auto parameter = [&](bool absent) -> std::optional<Typed> {
    if (absent) return std::nullopt;
    return Typed(Array::Uniform(random, own), kFloatTypes[seed % 3]);
  };
  return {seed % 5 != 4,
          Array::Uniform(random, shape, -2, seed % 2 == 0 ? 2 : 60),
          parameter(seed % 7 == 5),
          parameter(seed % 7 == 3),
          axis,
          RunInEveryOrder};
}

TEST(Norms, TakeRowsThatLieSideBySide) {
  ForEachSeed(21, [](Random& random, uint64_t seed) {
    const int64_t rows = random.Int(7, 40), length = random.Int(2, seed < 7 ? 17 : 260);
    const Shape own = seed % 4 == 0 ? Shape{rows, 1} : Shape{length};
    ExpectNearReference(InEveryOrder(random, seed, {rows, length}, own, 1), seed);
  });
}

TEST(NormsAtScale, TakeTransposesAndImagesWithWeightsForEachChannel) {
  const std::tuple<Shape, Shape, int32_t> cases[] = {
      {{523, 70}, {70}, 1},              // Several strips.
      {{19, 3100}, {3100}, 1},           // Tasks share the blocks of a strip.
      {{3, 21000}, {21000}, 1},          // Too few rows for a strip.
      {{2, 21, 33, 35}, {21, 1, 1}, 2},  // Instance norm.
      {{3, 37, 9, 11}, {37, 1, 1}, 2},
      {{2, 19, 33, 35}, {19, 1, 1}, 1},  // Group norm, with one group.
      {{2, 3, 5, 23, 29}, {3, 5, 1, 1}, 2},
      {{2, 3, 40, 5, 7}, {3, 40, 1, 1}, 2}};
  ForEachSeed(2 * std::size(cases), [&](Random& random, uint64_t seed) {
    const auto& [shape, own, axis] = cases[seed / 2];
    ExpectNearReference(InEveryOrder(random, seed, shape, own, axis), seed);
  });
}

TEST(Norms, RescueRowsThatLieBesideOthers) {
  constexpr float kSizes[] = {1e30f, 1, 1, 3e38f, 1e19f, 1, 1, NAN, 1, 1, 1};
  ForEachSeed(4, [&](Random& random, uint64_t seed) {
    const int64_t rows = 23, length = seed < 2 ? 37 : 1100;
    Array x = Array::Uniform(random, {rows, length});
    for (int64_t i = 0; i < rows * length; ++i)
      x.values[i] *= kSizes[i / length % std::ssize(kSizes)];
    const Typed typed(x, seed % 2 == 0 ? LW_F32 : LW_BF16);
    const std::vector<float> y = Normalise({true, typed, {}, {}, 1, RunInEveryOrder}, seed);
    const std::vector<double> z = Reference(typed.Floats(), length, 0.01f);
    for (size_t i = 0; i < y.size(); ++i) {
      ASSERT_EQ(std::isnan(y[i]), std::isnan(z[i])) << i;
      if (std::isnan(z[i])) continue;
      ASSERT_NEAR(y[i], z[i], Bound(z[i]) + (seed % 2 == 0 ? 0 : 0x1p-8 * std::abs(z[i]))) << i;
    }
  });
}

TEST(Norms, ReturnTheStatisticsOfRowsThatLieSideBySide) {
  constexpr int64_t kRows = 270;
  Array x = Array::Filled({2, kRows}, 0), y = x, mean = Array::Filled({kRows}, 0), inv_std = mean;
  std::iota(x.values.begin(), x.values.begin() + kRows, -4.0f);
  std::iota(x.values.begin() + kRows, x.values.end(), 4.0f);
  const Tensor means = mean.tensor(), scales = inv_std.tensor();
  ASSERT_TRUE(Ok(layer_norm({}, x.tensor().transposed(), y.tensor().transposed(),
                            {.eps = 0, .mean = &means, .inv_std = &scales})));
  for (int64_t row = 0; row < kRows; ++row) {
    ASSERT_EQ(mean.values[row], row);
    ASSERT_EQ(inv_std.values[row], 0.25f);
  }
}

TEST(Norms, NeedUnderOneMebibyteForEachThread) {
  const auto expect = [](const Shape& shape, Order from, Order to, const Shape& own,
                         size_t threads) {
    const auto view = [](const Shape& extents, lw_dtype dtype, Order order) {
      Tensor tensor =
          lw_dense_tensor(nullptr, dtype, static_cast<int32_t>(extents.size()), extents.data());
      std::ranges::copy(StridesIn(order, extents), tensor.strides);
      return tensor;
    };
    const Tensor weight = view(own, LW_F16, Order::kRowMajor);
    Report report;
    BorrowedDevice planner;
    ASSERT_TRUE(Ok(planner.borrow(
        {}, {.parallel_for = SerialPool(threads), .report = &report, .dry_run = 1})));
    ASSERT_TRUE(Ok(layer_norm(planner, view(shape, LW_F32, from), view(shape, LW_F32, to),
                              {.weight = &weight, .bias = &weight})));
    EXPECT_LT(report.workspace_bytes, threads << 20) << ::testing::PrintToString(shape);
  };
  for (const int64_t length : {1024LL, 4096LL, 32768LL, 1LL << 20, 1LL << 40}) {
    for (const int64_t rows : {3, 100, 999}) {
      for (const Order to : {Order::kRowMajor, Order::kColumnMajor}) {
        for (const size_t threads : {1, 2, 64}) {
          expect({rows, length}, Order::kColumnMajor, to, {length}, threads);
          expect({rows, length}, Order::kColumnMajor, to, {rows, length}, threads);
        }
      }
    }
  }
}

TEST(NormsAtScale, ShareLongRowsBetweenThreads) {
  ForEachSeed(12, [](Random& random, uint64_t seed) {
    ExpectNearReference(RandomProblem(random, random.Int(16000, 70000)), seed);
  });
}

TEST(NormsAtScale, GiveAVeryLongRowTheSameBitsAloneAndShared) {
  Random random(5);
  const Array x = Array::Uniform(random, {9'000'001}, 5, 7);
  Array alone = x;
  ASSERT_TRUE(Ok(layer_norm({}, alone.tensor(), alone.tensor())));
  const auto count = static_cast<double>(x.values.size());
  double mean = 0, variance = 0;
  for (const double value : x.values) mean += value / count;
  for (const double value : x.values) variance += (value - mean) * (value - mean) / count;
  for (size_t i = 0; i < x.values.size(); i += 1000) {
    const double z = (x.values[i] - mean) / std::sqrt(variance + 1e-5);
    ASSERT_NEAR(alone.values[i], z, 3e-6 * (1 + std::abs(z))) << i;
  }
  ForEachIsa(3, [&](DeviceRef device) {
    Array shared = Array::Filled(x.shape, 0);
    ASSERT_TRUE(Ok(layer_norm(device, x.tensor(), shared.tensor())));
    EXPECT_TRUE(SameBits(shared.values, alone.values));
  });
}

TEST(NormsAtScale, StreamALargeOutputWithTheSameBits) {
  Random random(6);
  for (const int64_t length : {77, 20001}) {
    Array x = Array::Uniform(random, {9'000'000 / length, length});
    ForEachIsa(2, [&](DeviceRef device) {
      const Array y = Array::Filled(x.shape, 0);
      ASSERT_TRUE(Ok(rms_norm(device, x.tensor(), y.tensor())));
      ASSERT_TRUE(Ok(rms_norm(device, x.tensor(), x.tensor())));
      EXPECT_TRUE(SameBits(y.values, x.values));
    });
  }
}

TEST(RmsNorm, KeepsTheSignOfZero) {
  const Op op = [](DeviceRef device, Inputs in, const Tensor& y) {
    return rms_norm(device, in[0], y, {.eps = 0});
  };
  for (const Shape& shape : {Shape{1, 4}, Shape{9, 4}, Shape{9, 40}}) {
    Array x = Array{{4}, {-0.0f, 0.0f, -0.0f, 2}}.BroadcastTo({Count(shape) / 4, 4});
    x.shape = shape;
    EXPECT_TRUE(SameBits(RunInEveryOrder({{x}, x, op}).Floats().values, x.values));
  }
}

TEST(Norms, GiveARowTheSameBitsAloneAsInABatch) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    const int64_t length = random.Int(1, seed % 2 == 0 ? 40 : 1030), rows = 7;
    const auto parameter = [&]() -> std::optional<Typed> {
      return random.Coin() ? std::optional<Typed>(Array::Uniform(random, {length})) : std::nullopt;
    };
    const float mean = seed % 3 == 0 ? 3000 : 0;
    Array x = Array::Uniform(random, {rows, length}, mean - 1, mean + 1);
    Problem p = {seed % 4 != 0, x, parameter(), parameter(), 1};
    std::vector<float> batch = Normalise(p, seed);
    x.shape[0] = random.Int(1, 4);
    x.values.resize(x.shape[0] * length);
    batch.resize(x.values.size());
    p.x = x;
    EXPECT_EQ(Normalise(p, seed), batch);
  });
}

TEST(LayerNorm, RefusesAWeightInsideItsOutput) {
  float x[16] = {}, y[20] = {};
  for (const int at : {0, 12, 15}) {
    const Tensor weight(y + at, {4});
    EXPECT_TRUE(Refused(layer_norm({}, Tensor(x, {4, 4}), Tensor(y, {4, 4}), {.weight = &weight}),
                        "y overlaps weight"));
  }
}

TEST(Norms, RoundHalfTypesOnce) {
  ForEachSeed(20, [](Random& random, uint64_t seed) {
    Problem narrow = RandomProblem(random, random.Int(1, 70));
    narrow.x = {narrow.x.Floats(), kFloatTypes[1 + seed % 2]};
    Problem wide = narrow;
    wide.x.dtype = LW_F32;
    const Typed want(Array{wide.x.shape, Normalise(wide, seed)}, narrow.x.dtype);
    EXPECT_TRUE(SameBits(Normalise(narrow, seed), want.Floats().values));
  });
}

/// Statistic 0 is the mean, 1 is inv_std, and 2 is inv_rms.
Typed Statistic(int which, const Array& x, const Shape& shape) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& out) {
    Array y = Array::Filled(x.shape, 0);
    Mirror on(device);
    if (which == 2)
      return on.Finish(
          rms_norm(device, in[0], on(y.tensor()), {.axis = 2, .eps = 0, .inv_rms = &out}));
    return on.Finish(layer_norm(device, in[0], on(y.tensor()),
                                {.axis = 2,
                                 .eps = 0,
                                 .mean = which == 0 ? &out : nullptr,
                                 .inv_std = which == 1 ? &out : nullptr}));
  };
  return RunEverywhere({{x}, Array::Filled(shape, 9), op});
}

TEST(Norms, ReturnTheirStatistics) {
  const Array x = {{1, 2, 2, 2}, {-1, 7, 7, -1, 2, -2, -2, 2}};
  for (const Shape& shape : {Shape{1, 2}, Shape{1, 2, 1, 1}}) {
    EXPECT_TRUE(SameValues(Statistic(0, x, shape), Array{{2}, {3, 0}}));
    EXPECT_TRUE(SameValues(Statistic(1, x, shape), Array{{2}, {0.25f, 0.5f}}));
    EXPECT_TRUE(SameValues(Statistic(2, x, shape), Array{{2}, {0.2f, 0.5f}}));
  }
}

TEST(Norms, GiveEmptyRowsNanStatistics) {
  float mean[2] = {};
  const Tensor x(static_cast<float*>(nullptr), {2, 0}), means(mean, {2});
  ASSERT_TRUE(Ok(layer_norm({}, x, x, {.mean = &means})));
  EXPECT_TRUE(SameBits({mean[0], mean[1]}, {NAN, NAN}));
}

TEST(RmsNorm, SpoilsOnlyRowsWithoutAnAnswer) {
  const Op op = [](DeviceRef device, Inputs in, const Tensor& y) {
    return rms_norm(device, in[0], y, {.eps = 0});
  };
  EXPECT_TRUE(SameBits(MapEverywhere(Array{{4, 2}, {1, NAN, -3, 3, INFINITY, 1, 0, 0}}, op),
                       {NAN, NAN, -1, 1, NAN, NAN, NAN, NAN}));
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

TEST(Norms, AreAccurateAtEveryMagnitude) {
  // Neighbouring rows differ, so batches mix those that need a rescue with those that do not.
  constexpr float kSizes[] = {1,      3e38f, 1e-44f, 1e17f,  1e-19f, 1e19f,
                              3e-20f, 1e30f, 1e-21f, 1e-30f, 1e-38f};
  ForEachSeed(12, [&](Random& random, uint64_t seed) {
    const int64_t rows = seed % 4 == 0 ? 3 : std::ssize(kSizes),
                  length = seed == 5 ? 2100 : random.Int(8, 70);
    Array x = Array::Uniform(random, {rows, length}, seed % 3 == 0 ? 0.5f : -1, 1);
    for (int64_t i = 0; i < rows * length; ++i) x.values[i] *= kSizes[i / length];
    const Typed typed(x, seed == 7 ? LW_BF16 : LW_F32);
    const bool centres = seed % 2 == 0 || seed == 5;
    const float eps = seed < 6 ? 0 : seed < 10 ? 1e-5f : 3.4e38f;
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
      return centres ? layer_norm(device, in[0], y, {.eps = eps})
                     : rms_norm(device, in[0], y, {.eps = eps});
    };
    const std::vector<float> y = MapEverywhere(typed, op, seed);
    const std::vector<double> z = Reference(typed.Floats(), length, eps, centres);
    for (size_t i = 0; i < y.size(); ++i) {
      const double relative = typed.dtype == LW_BF16 ? 0x1p-8 : 1.5e-6;
      ASSERT_NEAR(y[i], z[i], centres ? Bound(z[i]) : relative * std::abs(z[i]) + FLT_MIN) << i;
    }
  });
}

TEST(Norms, RescueARowWithItsWeightsAndStatistics) {
  for (const lw_dtype dtype : {LW_F32, LW_BF16}) {
    const Typed x(Array{{2, 2}, {0x1p100f, -0x1p100f, -0x3p90f, 0x3p90f}}, dtype);
    for (const bool centres : {false, true})
      EXPECT_TRUE(SameBits(
          Normalise({centres, x, Typed(Array{{2}, {2, 3}}, LW_F16), Array{{2, 1}, {10, 20}}, 1}, 0),
          {12, 7, 18, 23}));
  }
  const Array x = {{1, 2, 2}, {-0x1p100f, 0x7p100f, 0x1p-100f, -0x7p-100f}};
  EXPECT_TRUE(SameValues(Statistic(0, x, {1, 2}), Array{{2}, {0x3p100f, -0x3p-100f}}));
  EXPECT_TRUE(SameValues(Statistic(1, x, {1, 2}), Array{{2}, {0x1p-102f, 0x1p98f}}));
  EXPECT_TRUE(SameValues(Statistic(2, x, {1, 2}), Array{{2}, {0.2f * 0x1p-100f, 0.2f * 0x1p100f}}));
}

TEST(LayerNorm, TurnsAConstantRowIntoZeros) {
  const Array x = Array::Filled({777}, 1234.567f);
  EXPECT_TRUE(SameBits(LayerNorm(x), Array::Filled(x.shape, 0).values));
  EXPECT_TRUE(SameBits(LayerNorm(Array::Filled(x.shape, 1e18f)), Array::Filled(x.shape, 0).values));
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
                      "layer_norm: weight is 7, which does not broadcast to 4x8"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.mean = &whole}), "mean is 4x8 but must be 4x1"));
  EXPECT_TRUE(
      Refused(rms_norm({}, x, y, {.inv_rms = &seven}), "rms_norm: inv_rms is 7 but must be 4"));
  const Untouchable column({4}), doubles({8}, LW_F64);
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.mean = column.get(), .inv_std = column.get()}),
                      "inv_std overlaps mean"));
  EXPECT_TRUE(
      Refused(rms_norm({}, x, y, {.weight = doubles.get()}), "weight is f64", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.bias = &inside_y}), "y overlaps bias"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.axis = 2}), "axis is 2"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.eps = -1e-45f}), "eps is negative"));
  EXPECT_TRUE(Refused(layer_norm({}, x, y, {.eps = INFINITY}), "eps is not finite"));
}

}  // namespace
}  // namespace lanewise::test
