#include <algorithm>
#include <cfloat>

#include "ops/gemm_cases.h"
#include "ops/memory_orders.h"
#include "support/arithmetic.h"

namespace lanewise::test {
namespace {

constexpr std::string_view kOps[] = {"sum", "mean", "max", "min", "argmax"};
using Axes = std::vector<int32_t>;

Shape Reduced(Shape shape, const Axes& axes) {
  for (const int32_t axis : axes) shape[axis] = 1;
  return shape;
}

std::vector<double> Reduce(std::string_view name, const Typed& x, Axes axes, uint64_t seed = 0,
                           Typed (*run)(const Case&) = RunEverywhere) {
  Shape shape = Reduced(x.shape, axes);
  std::ranges::sort(axes, std::greater());
  for (int32_t& axis : axes) {
    if (seed % 2 == 1) shape.erase(shape.begin() + axis);
    if (seed % 3 == 1) axis -= static_cast<int32_t>(x.shape.size());
  }
  axes.push_back(0);  // So that an empty list is not null.
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    return support::FindReduction(name)(device, in[0], y,
                                        {.axes = axes.data(), .axis_count = axes.size() - 1});
  };
  return run({{x}, {Array::Filled(shape, 7), name == "argmax" ? LW_I32 : LW_F32}, op, false, seed})
      .values;
}

void ExpectReference(std::string_view name, const Typed& x, const Axes& axes, uint64_t seed = 0,
                     Typed (*run)(const Case&) = RunEverywhere) {
  SCOPED_TRACE(name);
  const std::vector<double> got = Reduce(name, x, axes, seed, run);
  std::vector<std::vector<double>> rows(got.size());
  auto value = x.values.begin();
  for (const int64_t result : BroadcastOffsets(Reduced(x.shape, axes), x.shape))
    rows[result].push_back(*value++);
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<double>& row = rows[i];
    if (name == "sum" || name == "mean") {
      double sum = 0, magnitude = 0;
      for (const double v : row) sum += v, magnitude += std::abs(v);
      const double count = name == "mean" ? static_cast<double>(row.size()) : 1;
      ASSERT_NEAR(got[i], sum / count, 0x1p-18 * magnitude / count);
    } else {
      const auto best =
          name == "min" ? std::ranges::min_element(row) : std::ranges::max_element(row);
      ASSERT_EQ(got[i], name == "argmax" ? static_cast<double>(best - row.begin()) : *best);
    }
  }
}

TEST(Reduce, MatchesDoublePrecisionOverAnyAxes) {
  ForEachSeed(60, [](Random& random, uint64_t seed) {
    Shape shape = RandomShape(random, 0, 3, 4);
    shape.insert(shape.begin() + random.Int(0, std::ssize(shape)),
                 random.Int(1, seed % 4 == 0 ? 1200 : 90));
    Axes axes;
    for (int32_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (random.Coin()) axes.push_back(axis);
    }
    ExpectReference(kOps[seed % 5], RandomValues(random, shape, kFloatTypes[seed % 3]), axes, seed);
  });
}

TEST(Reduce, GivesAResultTheSameBitsAloneAndInEitherDirection) {
  Random random(1);
  for (const int64_t length : {64, 65, 300, 1060, 16400}) {
    const Typed x = RandomValues(random, {3, length}, LW_F32);
    const std::vector<double> want = Reduce("sum", x, {1});
    EXPECT_EQ(Reduce("sum", Transposed(x), {0}), want);
    EXPECT_EQ(
        Reduce("sum", {{length}, LW_F32, {x.values.begin(), x.values.begin() + length}}, {0})[0],
        want[0]);
  }
}

TEST(Reduce, TakesSumsThatOverflowOnTheWay) {
  for (const int64_t length : {4, 128, 4096}) {
    Array x = Array::Filled({2, length}, FLT_MAX);
    std::fill_n(x.values.begin(), length / 2, -FLT_MAX);
    for (const int32_t axis : {0, 1}) {
      const Typed given = axis == 1 ? x : Transposed(x);
      EXPECT_EQ(Reduce("sum", given, {axis}), (std::vector<double>{0, INFINITY}));
      EXPECT_EQ(Reduce("mean", given, {axis}), (std::vector<double>{0, FLT_MAX}));
    }
  }
}

TEST(Reduce, PassesNanAndOrdersZeros) {
  for (const int64_t n : {5, 100, 2100}) {
    Array x = Array::Filled({4, n}, -0.0f);
    x.values[n - 2] = 0;
    x.values[n + 1] = INFINITY;
    x.values[2 * n - 2] = x.values[2 * n - 1] = -NAN;
    std::fill_n(&x.values[2 * n], n, -INFINITY);
    for (const int32_t axis : {0, 1}) {
      const auto expect = [&](const char* name, const std::vector<float>& want) {
        const std::vector<double> got = Reduce(name, axis == 1 ? x : Transposed(x), {axis});
        EXPECT_TRUE(SameBits({got.begin(), got.end()}, want)) << name << " of " << n;
      };
      expect("sum", {0, NAN, -INFINITY, 0});
      expect("max", {0, NAN, -INFINITY, -0.0f});
      expect("min", {-0.0f, NAN, -INFINITY, -0.0f});
      expect("argmax", {0, static_cast<float>(n - 2), 0, 0});
    }
  }
}

TEST(Reduce, GivesZeroAndNanForNoElements) {
  EXPECT_EQ(Reduce("sum", Array::Filled({2, 0}, 0), {1}), (std::vector<double>{0, 0}));
  EXPECT_TRUE(std::isnan(Reduce("mean", Array::Filled({0, 1}, 0), {0})[0]));
}

TEST(Reduce, RefusesWhatItCannotDo) {
  const Array values = Array::Filled({2, 3}, 1);
  const Tensor x = values.tensor();
  const Untouchable y({2}), scalar({}), index({}, LW_I32);
  const int32_t axes[] = {1, -1, 2};
  EXPECT_TRUE(Refused(sum({}, x, y, {.axes = axes, .axis_count = 2}), "axes has 1 twice"));
  EXPECT_TRUE(
      Refused(sum({}, x, y, {.axes = axes + 2, .axis_count = 1}), "axis is 2 but x has rank 2"));
  EXPECT_TRUE(Refused(sum({}, x, y, {.axis_count = 1}), "axes is null"));
  EXPECT_TRUE(Refused(mean({}, x, y), "y is 2 but must be"));
  EXPECT_TRUE(Refused(max({}, Array::Filled({0}, 0).tensor(), scalar), "are empty"));
  EXPECT_TRUE(Refused(argmax({}, Tensor(values.values.data(), {int64_t{1} << 31}, {0}), index),
                      "beyond i32"));
}

TEST(ReduceAtScale, GivesTheSameBitsInEveryOrderAndOnAnyThreads) {
  Random random(2);
  for (const auto& [shape, axes] : {std::pair<Shape, Axes>{{140000, 2}, {0}},
                                    {{3, 40, 1100}, {1}},
                                    {{5, 130, 130}, {0, 2}},
                                    {{300, 300}, {0, 1}}}) {
    const Typed x = RandomValues(random, shape, LW_F32);
    for (const char* name : {"mean", "argmax"}) ExpectReference(name, x, axes, 0, RunInEveryOrder);
  }
}

}  // namespace
}  // namespace lanewise::test
