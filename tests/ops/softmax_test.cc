#include <algorithm>
#include <cfloat>
#include <cmath>

#include "harness/harness.h"

namespace lanewise::test {
namespace {

std::vector<float> Softmax(const Array& x, const SoftmaxOptions& options = {}, uint64_t seed = 0) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    return softmax(device, in[0], y, options);
  };
  return MapEverywhere(x, op, seed);
}

void ExpectNearReference(const Array& x, const SoftmaxOptions& options = {}, uint64_t seed = 0) {
  const std::vector<float> y = Softmax(x, options, seed);
  const size_t axis = (options.axis + std::ssize(x.shape)) % std::ssize(x.shape);
  const Shape strides = DenseStrides(x.shape);
  Shape rows = x.shape;
  rows[axis] = 1;
  for (const int64_t start : Offsets(rows, strides)) {
    std::vector<double> exact(x.shape[axis]);
    for (int64_t i = 0; i < std::ssize(exact); ++i) {
      exact[i] = x.values[start + i * strides[axis]] * options.scale;
    }
    const double max = std::ranges::max(exact);
    double sum = 0;
    for (double& value : exact) sum += value = std::exp(value - max);
    for (int64_t i = 0; i < std::ssize(exact); ++i) {
      const double want = exact[i] / sum;
      ASSERT_NEAR(y[start + i * strides[axis]], want, want < FLT_MIN ? FLT_MIN : 1e-5 * want);
    }
  }
}

TEST(Softmax, MatchesDoublePrecisionAlongAnyAxis) {
  ForEachSeed(30, [](Random& random, uint64_t seed) {
    Shape shape = RandomShape(random, 1, 4, 3);
    const int64_t axis = random.Int(0, std::ssize(shape) - 1);
    shape[axis] = random.Int(1, 150);
    const auto given = static_cast<int32_t>(random.Coin() ? axis : axis - std::ssize(shape));
    const float scale = random.Float(-4, 4);
    ExpectNearReference(Array::Uniform(random, shape, -15, 15), {.axis = given, .scale = scale},
                        seed);
  });
}

TEST(Softmax, HandlesEveryTailAndBlockBoundary) {
  Random random(1);
  for (int64_t length = 1; length <= 66; ++length) {
    ExpectNearReference(Array::Uniform(random, {2, length}, -3, 3), {}, length);
  }
  for (const int64_t length : {1023, 1024, 1025, 2079}) {
    ExpectNearReference(Array::Uniform(random, {2, length}, -3, 3), {}, length);
  }
}

TEST(Softmax, SplitsRowsBetweenThreads) {
  Random random(2);
  ExpectNearReference(Array::Uniform(random, {5, 67, 197}, -50, 50));
}

TEST(Softmax, IsSafeForHugeLogits) {
  EXPECT_TRUE(SameBits(Softmax({{3, 2}, {-FLT_MAX, 0, 1e8f, 1e8f, FLT_MAX, -FLT_MAX}}),
                       {0, 1, 0.5f, 0.5f, 1, 0}));
}

TEST(Softmax, FindsLogitsAfterALongMaskedRun) {
  Array x = Array::Filled({32768}, -INFINITY);
  Array want = Array::Filled({32768}, 0);
  x.values[32766] = x.values[32767] = 0;
  want.values[32766] = want.values[32767] = 0.5f;
  EXPECT_TRUE(SameBits(Softmax(x), want.values));
}

TEST(Softmax, SpoilsOnlyRowsWithoutAnAnswer) {
  constexpr int64_t kLength = 67;
  for (const int64_t position : {0, 17, 66}) {
    Array x = Array::Filled({4, kLength}, 1);
    x.values[position] = NAN;
    x.values[kLength + position] = INFINITY;
    std::fill_n(&x.values[3 * kLength], kLength, -INFINITY);
    Array want = Array::Filled(x.shape, NAN);
    std::fill_n(&want.values[2 * kLength], kLength, 1.0f / kLength);
    EXPECT_TRUE(SameBits(Softmax(x), want.values));
  }
}

TEST(Softmax, StaysInsideManyShortRows) {
  Random random(3);
  ExpectNearReference(Array::Uniform(random, {4096, 3}));
}

TEST(Softmax, GivesARowTheSameBitsInAnyBatch) {
  Random random(4);
  const Array row = Array::Uniform(random, {197}, -9, 9);
  const Array alone = {row.shape, Softmax(row)};
  EXPECT_TRUE(SameBits(Softmax(row.BroadcastTo({9, 197})), alone.BroadcastTo({9, 197}).values));
}

TEST(Softmax, AcceptsEmptyTensors) {
  EXPECT_TRUE(Softmax({{0, 5}, {}}).empty());
  EXPECT_TRUE(Softmax({{5, 0}, {}}).empty());
}

TEST(Softmax, RefusesBadOptions) {
  const Untouchable x({4, 8}), y({4, 8}), scalar({});
  EXPECT_TRUE(Refused(softmax({}, x, y, {.axis = 2}), "softmax: axis is 2 but x has rank 2"));
  EXPECT_TRUE(Refused(softmax({}, x, y, {.axis = -3}), "axis is -3"));
  EXPECT_TRUE(Refused(softmax({}, scalar, scalar), "x has rank 0"));
  EXPECT_TRUE(Refused(softmax({}, x, y, {.scale = NAN}), "scale is not finite"));
}

TEST(SoftmaxAtScale, SumsMoreTermsThanAFloatCanCount) {
  ForEachIsa(1, [](DeviceRef device) {
    Array x = Array::Filled({1 << 25}, 3);
    ASSERT_TRUE(Ok(softmax(device, x.tensor(), x.tensor())));
    EXPECT_EQ(std::ranges::count(x.values, 0x1p-25f), 1 << 25);
  });
}

}  // namespace
}  // namespace lanewise::test
