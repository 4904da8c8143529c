#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

#include "ops/memory_orders.h"
#include "support/machine.h"

namespace lanewise::test {
namespace {

using Function = Status (*)(DeviceRef, const Tensor&, const Tensor&, const SoftmaxOptions&);

struct Problem {
  Typed x;
  SoftmaxOptions options = {};
  std::optional<Typed> mask = std::nullopt;
  uint64_t seed = 0;
  Typed (*run)(const Case&) = RunEverywhere;

  size_t axis() const { return (options.axis + std::ssize(x.shape)) % std::ssize(x.shape); }
  Shape Reduced() const {
    Shape shape = x.shape;
    shape[axis()] = 1;
    return shape;
  }
};

Typed Apply(Function function, const Problem& p) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    SoftmaxOptions options = p.options;
    if (p.mask) options.mask = &in[1];
    return function(device, in[0], y, options);
  };
  const bool reduces = function == logsumexp;
  const Typed y(Array::Filled(reduces ? p.Reduced() : p.x.shape, -123), p.x.dtype);
  return p.run({{p.x, p.mask.value_or(Array::Filled({}, 0))}, y, op, !reduces, p.seed});
}

std::vector<float> Softmax(const Array& x, const SoftmaxOptions& options = {}) {
  return Apply(softmax, {x, options}).Floats().values;
}

std::vector<float> Logits(const Problem& p) {
  std::vector<float> logits = p.x.Floats().values;
  for (float& logit : logits) logit *= p.options.scale;
  if (p.mask) {
    const Array mask = p.mask->BroadcastTo(p.x.shape).Floats();
    for (size_t i = 0; i < logits.size(); ++i) {
      if (p.mask->dtype != LW_BOOL) logits[i] += mask.values[i];
      if (p.mask->dtype == LW_BOOL && mask.values[i] == 0) logits[i] = -INFINITY;
    }
  }
  if (p.options.causal != 0) {
    const int64_t keys = p.x.shape.back(), queries = p.x.shape.end()[-2];
    const int64_t given = p.options.causal_offset;
    const int64_t offset = given == LW_ALIGN_ENDS ? keys - queries : given;
    for (int64_t i = 0; i < std::ssize(logits); ++i) {
      if (i % keys - i / keys % queries > offset) logits[i] = -INFINITY;
    }
  }
  return logits;
}

bool Near(double got, double want, double bound) {
  return std::isfinite(want) ? std::abs(got - want) <= bound
                             : got == want || (std::isnan(got) && std::isnan(want));
}

void ExpectNearReference(Function function, const Problem& p) {
  const std::vector<double> y = Apply(function, p).values;
  const std::vector<float> logits = Logits(p);
  const Shape strides = DenseStrides(p.x.shape);
  const int64_t length = p.x.shape[p.axis()], step = strides[p.axis()];
  size_t row = 0;
  for (const int64_t start : Offsets(p.Reduced(), strides)) {
    double max = -FLT_MAX, sum = 0;
    for (int64_t i = 0; i < length; ++i) max = std::max<double>(max, logits[start + i * step]);
    for (int64_t i = 0; i < length; ++i) sum += std::exp(logits[start + i * step] - max);
    if (function == logsumexp) {
      const double want = max + std::log(sum);
      ASSERT_PRED3(Near, y[row++], want, 1e-5 + 1e-7 * std::abs(want));
      continue;
    }
    const double log_sum = sum == 0 && p.options.zero_masked_rows != 0 ? 0 : std::log(sum);
    for (int64_t i = start; i < start + length * step; i += step) {
      const double log = logits[i] - max - log_sum;
      const double want = function == softmax ? std::exp(log) : log;
      const double bound = function != softmax ? 5e-6 + 3e-7 * std::abs(want)
                           : want < FLT_MIN    ? 1.00001 * want
                                               : 1e-5 * want;
      if (!Near(y[i], want, bound)) FAIL() << "element " << i << " is " << y[i] << ", not " << want;
    }
  }
}

void ExpectNearReference(const Array& x, const SoftmaxOptions& options = {}, uint64_t seed = 0) {
  ExpectNearReference(softmax, {x, options, std::nullopt, seed});
}

constexpr Function kFunctions[] = {softmax, log_softmax, logsumexp};

Typed RandomMask(Random& random, const Shape& shape) {
  Array mask = Array::Uniform(random, RandomBroadcastSource(random, shape), -9, 9);
  const bool flags = random.Coin();
  for (float& value : mask.values) {
    if (flags) value = value < -3 ? 0 : value + 4;  // Any byte but zero is true.
    if (value < -6) value = -INFINITY;
  }
  return {mask, flags ? LW_BOOL : kFloatTypes[random.Int(0, 2)]};
}

Problem RandomProblem(Random& random, uint64_t seed, Shape shape, int64_t length) {
  const int64_t rank = std::ssize(shape), axis = random.Int(0, rank - 1);
  shape[axis] = length;
  Problem p = {Array::Uniform(random, shape, -15, 15)};
  p.seed = seed;
  p.options.axis = static_cast<int32_t>(random.Coin() ? axis : axis - rank);
  if (random.Coin()) p.options.scale = random.Float(-4, 4);
  p.options.zero_masked_rows = random.Coin();
  if (random.Coin()) p.mask = RandomMask(random, shape);
  if (rank > 1 && axis == rank - 1 && random.Coin()) {
    p.options.causal = 1;
    if (random.Coin()) p.options.causal_offset = random.Int(-3, length + 1);
  }
  return p;
}

TEST(Softmax, MatchesDoublePrecisionWithAnyAxisAndMask) {
  ForEachSeed(90, [](Random& random, uint64_t seed) {
    const Shape shape =
        seed % 4 == 0 ? RandomShape(random, 2, 2, 70) : RandomShape(random, 1, 4, 4);
    ExpectNearReference(kFunctions[seed % 3],
                        RandomProblem(random, seed, shape, random.Int(1, 90)));
  });
}

TEST(Softmax, MatchesDoublePrecisionInRowsOfSeveralPieces) {
  ForEachSeed(12, [](Random& random, uint64_t seed) {
    const Shape shape = RandomShape(random, 2, 2, 5);
    ExpectNearReference(kFunctions[seed % 3],
                        RandomProblem(random, seed, shape, random.Int(4097, 9000)));
  });
}

TEST(Softmax, RoundsHalfTypesOnce) {
  ForEachSeed(30, [](Random& random, uint64_t seed) {
    const int64_t length = seed < 4 ? 4500 : random.Int(1, 70);
    Problem narrow = RandomProblem(random, seed, RandomShape(random, 1, 2, 5), length);
    narrow.x = {narrow.x.Floats(), kFloatTypes[1 + seed % 2]};
    Problem wide = narrow;
    wide.x.dtype = LW_F32;
    const Function function = kFunctions[seed % 3];
    EXPECT_TRUE(
        SameValues(Apply(function, narrow), {Apply(function, wide).Floats(), narrow.x.dtype}));
  });
}

TEST(Softmax, WorksAcrossManyColumns) {
  Random random(5);
  ExpectNearReference(Array::Uniform(random, {21, 1700}, -9, 9), {.axis = 0});
  ExpectNearReference(Array::Uniform(random, {1100, 19}, -9, 9), {.axis = 0});
}

TEST(Softmax, KeepsEveryNormalResultAndNoSlowOne) {
  for (const int64_t length : {200, 4000, 9000}) {
    Array x = Array::Filled({length}, 0);
    for (int64_t i = 3; i < length; ++i)
      x.values[i] = -85 - 4.0f * static_cast<float>(i) / static_cast<float>(length);
    ExpectNearReference(x);
    for (const float y : Softmax(x)) ASSERT_TRUE(y == 0 || y > 0.998f * FLT_MIN) << y;
  }
}

TEST(Softmax, SharesOneRowBetweenThreads) {
  Random random(6);
  Array x = Array::Uniform(random, {40001}, -3, 3);
  // A maximum that rises in every piece.
  for (size_t i = 0; i < x.values.size(); ++i) x.values[i] += static_cast<float>(i) / 1000;
  for (const Function function : kFunctions) ExpectNearReference(function, {x});
}

TEST(Softmax, GivesHiddenRowsWhatTheCallerChose) {
  for (const int64_t length : {5, 5000}) {
    const Array x = Array::Filled({length}, NAN);
    const Typed hidden(Array::Filled({}, 0), LW_BOOL);
    const auto gives = [&](Function function, int32_t zeros, float value) {
      const Typed y = Apply(function, {x, {.zero_masked_rows = zeros}, hidden});
      return SameValues(y, Array::Filled(y.shape, value));
    };
    EXPECT_TRUE(gives(softmax, 0, NAN));
    EXPECT_TRUE(gives(softmax, 1, 0));
    EXPECT_TRUE(gives(log_softmax, 0, NAN));
    EXPECT_TRUE(gives(log_softmax, 1, -INFINITY));
    EXPECT_TRUE(gives(logsumexp, 0, -INFINITY));
  }
}

TEST(Softmax, TakesAnyCausalOffset) {
  const Array x = Array::Filled({2, 2}, 0);
  EXPECT_TRUE(SameBits(Softmax(x, {.causal = 1}), {1, 0, 0.5f, 0.5f}));
  EXPECT_TRUE(SameBits(Softmax(x, {.causal = 1, .causal_offset = -1}), {NAN, NAN, 1, 0}));
  EXPECT_TRUE(SameBits(Softmax(x, {.causal = 1, .causal_offset = INT64_MAX}), Softmax(x)));
  EXPECT_TRUE(
      SameBits(Softmax(x, {.causal = 1, .causal_offset = -INT64_MAX}), {NAN, NAN, NAN, NAN}));
}

TEST(LogSoftmax, IsSafeForHugeLogits) {
  const Array x = {{2, 2}, {1e8f, 1e8f, -FLT_MAX, 0}};
  EXPECT_TRUE(
      SameValues(Apply(log_softmax, {x}), Array{{4}, {-0.6931472f, -0.6931472f, -FLT_MAX, 0}}));
}

TEST(LogSumExp, FollowsInfinitiesAndNan) {
  for (const int64_t length : {2, 67, 5000}) {
    Array x = Array::Filled({4, length}, -INFINITY);
    x.values[0] = x.values[2 * length - 1] = x.values[2 * length] = INFINITY;
    x.values[length] = x.values[3 * length - 1] = NAN;
    EXPECT_TRUE(SameValues(Apply(logsumexp, {x}), Array{{4}, {INFINITY, NAN, NAN, -INFINITY}}));
  }
  EXPECT_TRUE(SameValues(Apply(logsumexp, {Array{{3, 0}, {}}}), Array::Filled({3}, -INFINITY)));
}

TEST(LogSumExp, MayLeaveTheAxisOut) {
  Random random(7);
  const Array x = Array::Uniform(random, {3, 4, 5});
  const Op op = [](DeviceRef device, Inputs in, const Tensor& y) {
    return logsumexp(device, in[0], y, {.axis = 1});
  };
  EXPECT_TRUE(SameValues(RunEverywhere({{x}, Array::Filled({3, 5}, 0), op}),
                         Apply(logsumexp, {x, {.axis = 1}})));
}

TEST(Softmax, HandlesEveryTailAndBlockBoundary) {
  Random random(1);
  for (int64_t length = 1; length <= 66; ++length) {
    ExpectNearReference(Array::Uniform(random, {length <= 33 ? 21 : 2, length}, -3, 3), {}, length);
  }
  for (const int64_t length : {1023, 1024, 1025, 2079, 4096, 4097}) {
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
  for (const auto& [length, position] :
       {std::pair{67, 0}, {67, 17}, {67, 66}, {7, 3}, {4200, 4199}}) {
    Array x = Array::Filled({4, length}, 1);
    x.values[position] = NAN;
    x.values[length + position] = INFINITY;
    std::fill_n(&x.values[3 * length], length, -INFINITY);
    Array want = Array::Filled(x.shape, NAN);
    std::fill_n(&want.values[2 * length], length, 1.0f / static_cast<float>(length));
    EXPECT_TRUE(SameBits(Softmax(x), want.values));
  }
}

/// Side by side, as rows and as columns, whose neighbours share a vector.
void ExpectSpecialRows(int64_t length) {
  // Most of a row, and then its first, middle and last logits.
  constexpr float kInf = INFINITY;
  constexpr float kRows[][4] = {{-kInf, -kInf, -kInf, -kInf}, {-kInf, 0, -kInf, -kInf},
                                {-kInf, -kInf, 0, 0},         {1, 1, NAN, 1},
                                {-FLT_MAX, 0, -FLT_MAX, 0},   {1, 1, 1, kInf},
                                {1e8f, 1e8f, 1e8f, 1e8f},     {-3e38f, -3e38f, -3e38f, -3e38f}};
  constexpr int64_t kCount = std::size(kRows);
  for (const int32_t axis : {0, 1}) {
    Array x = Array::Filled(axis == 0 ? Shape{length, kCount} : Shape{kCount, length}, 0);
    for (int64_t row = 0; row < kCount; ++row) {
      for (int64_t i = 0; i < length; ++i) {
        const int place = i == 0 ? 1 : i == length / 2 ? 2 : i == length - 1 ? 3 : 0;
        x.values[axis == 0 ? i * kCount + row : row * length + i] = kRows[row][place];
      }
    }
    for (const int32_t zeros : {0, 1}) {
      for (const Function function : {softmax, log_softmax})
        ExpectNearReference(function, {x, {.axis = axis, .zero_masked_rows = zeros}});
    }
  }
}

TEST(Softmax, KeepsSpecialRowsApart) {
  for (const int64_t length : {3, 13, 67}) ExpectSpecialRows(length);
}
TEST(SoftmaxAtScale, KeepsSpecialRowsApart) { ExpectSpecialRows(4100); }

TEST(Softmax, GivesAFewElementsTheBitsThatTheyHaveAmongMany) {
  ForEachSeed(30, [](Random& random, uint64_t seed) {
    const int64_t length = random.Int(1, 40);
    Array x = Array::Uniform(random, {3, length}, -30, 30);
    constexpr float kSpecial[] = {0, INFINITY, -INFINITY, NAN, FLT_MAX};
    x.values[random.Int(0, length - 1)] = kSpecial[seed % 5];
    const SoftmaxOptions options = {.scale = random.Coin() ? 1 : random.Float(-2, 2)};
    const Typed few = Apply(kFunctions[seed % 3], {x, options});
    const Typed many = Apply(kFunctions[seed % 3], {x.BroadcastTo({90, 3, length}), options});
    EXPECT_TRUE(SameValues(many, few.BroadcastTo(many.shape)));
  });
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
  EXPECT_TRUE(Refused(softmax({}, x, y, {.axis = 0, .causal = 1}), "causal needs the last axis"));
  EXPECT_TRUE(Refused(softmax({}, x, y, {.causal_offset = 0}), "but causal is not"));
  const Untouchable row({8}), column({4}), integers({8}, LW_I32), half({4, 8}, LW_F16);
  EXPECT_TRUE(Refused(softmax({}, row, row, {.causal = 1}), "causal needs two axes"));
  EXPECT_TRUE(Refused(log_softmax({}, x, y, {.mask = column.get()}),
                      "log_softmax: mask is 4, which does not broadcast to 4x8"));
  EXPECT_TRUE(Refused(softmax({}, x, y, {.mask = y.get()}), "y overlaps mask"));
  EXPECT_TRUE(Refused(softmax({}, x, y, {.mask = integers.get()}), "mask is i32", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(softmax({}, x, half), "y is f16 but must be f32", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(logsumexp({}, x, y), "logsumexp: y is 4x8 but must be 4x1"));
  EXPECT_TRUE(Refused(logsumexp({}, x, row), "y is 8 but must be 4"));
}

TEST(SoftmaxAtScale, SumsMoreTermsThanAFloatCanCount) {
  ForEachIsa(1, [](DeviceRef device) {
    Array x = Array::Filled({1 << 25}, 3);
    ASSERT_TRUE(Ok(softmax(device, x.tensor(), x.tensor())));
    EXPECT_EQ(std::ranges::count(x.values, 0x1p-25f), 1 << 25);
  });
}

// Dense f32 rows this long are streamed, and strided ones found again. Shorter ones are stored.
TEST(SoftmaxAtScale, GivesTheSameBitsInTwoPassesAsInThree) {
  Random random(8);
  const Array start = Array::Uniform(random, {100003}, -20, 20);
  Array want = {start.shape, Softmax(start)};
  constexpr int64_t kLength = 9'000'001;
  want.values.resize(kLength, 0);
  const bool flag = true;
  const Tensor keep(&flag, {1});
  ForEachIsa(3, [&](DeviceRef device) {
    for (const int64_t step : {1, -1}) {
      for (const bool masked : {false, true}) {
        std::vector<float> x = start.values;
        x.resize(kLength, -INFINITY);
        if (step < 0) std::ranges::reverse(x);
        const Tensor row(step < 0 ? &x.back() : x.data(), {kLength}, {step});
        ASSERT_TRUE(Ok(softmax(device, row, row, {.mask = masked ? &keep : nullptr})));
        if (step < 0) std::ranges::reverse(x);
        EXPECT_TRUE(SameBits(x, want.values));
      }
    }
  });
}

TEST(SoftmaxAtScale, SharesLongColumnsBetweenThreads) {
  Random random(9);
  for (const Function function : kFunctions) {
    ExpectNearReference(function, {Array::Uniform(random, {9000, 37}, -30, 30), {.axis = 0}});
  }
}

TEST(SoftmaxAtScale, GivesFewRowsTheSameBitsInAnyOrderAndOnManyTasks) {
  const Shape shapes[] = {{19, 2100}, {9, 9000}, {5, 9000}, {70, 300}, {2, 11, 2050}};
  ForEachSeed(3 * std::size(shapes), [&](Random& random, uint64_t seed) {
    const Shape& shape = shapes[seed / 3];
    Problem p = {Array::Uniform(random, shape, -15, 15), {}, std::nullopt, seed, RunInEveryOrder};
    if (seed % 2 == 1) p.mask = RandomMask(random, shape);
    p.options.causal = seed % 4 == 2;
    ExpectNearReference(kFunctions[seed % 3], p);
  });
}

TEST(SoftmaxAtScale, CountsBeyond32Bits) {
#if defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "it takes a minute here, and the default build runs it";
#endif
  constexpr int64_t kLength = (int64_t{1} << 32) + (1 << 30);
  // Pages that are never written all read as one page of zeros.
  const GuardedBytes memory(kLength * 2);
  memory.data<uint16_t>()[kLength - 1] = 0x41B8;  // 23.
  uint16_t y = 0;
  Device device;
  ASSERT_TRUE(Ok(device.create({.parallel_for = support::FreshThreads(2)})));
  ASSERT_TRUE(Ok(logsumexp(device, lw_dense_tensor(memory.data(), LW_BF16, 1, &kLength),
                           lw_dense_tensor(&y, LW_BF16, 0, nullptr))));
  EXPECT_EQ(Decode(LW_BF16, &y), RoundTo(LW_BF16, std::log(kLength - 1 + std::exp(23))));
}

TEST(Softmax, NeedsUnderOneMebibyteForEachThread) {
  for (const int64_t length : {4096LL, 48 * 4096LL, 1LL << 23, 1LL << 40}) {
    for (const lw_dtype dtype : kFloatTypes) {
      for (const int32_t axis : {0, 1}) {
        const int64_t shape[] = {axis == 0 ? length : 999, axis == 0 ? 999 : length};
        const Tensor x = lw_dense_tensor(nullptr, dtype, 2, shape);
        const Tensor mask = lw_dense_tensor(nullptr, LW_F32, 0, nullptr);
        Report report;
        BorrowedDevice planner;
        ASSERT_TRUE(Ok(planner.borrow({}, {.report = &report, .dry_run = 1})));
        ASSERT_TRUE(Ok(softmax(planner, x, x, {.axis = axis, .mask = &mask})));
        EXPECT_LT(report.workspace_bytes, 1 << 20);
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::test
