#include <algorithm>
#include <cmath>

#include "ops/gemm_cases.h"
#include "ops/memory_orders.h"

namespace lanewise::test {
namespace {

Typed Convert(const Typed& x, const Typed& scale, const Extra& zero, lw_dtype dtype,
              int64_t axis = LW_NO_AXIS, uint64_t seed = 0) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    const auto function = BytesOf(dtype) == 1 ? quantize_linear : dequantize_linear;
    return function(device, in[0], in[1], y,
                    {.zero_point = zero ? &in[2] : nullptr, .axis = static_cast<int32_t>(axis)});
  };
  return RunEverywhere(
      {{x, scale, zero.value_or(scale)}, {Array::Filled(x.shape, 7), dtype}, op, false, seed});
}

TEST(Quantize, MatchesTheFormulasPerTensorAndPerChannel) {
  ForEachSeed(40, [&](Random& random, uint64_t seed) {
    Shape shape = RandomShape(random, 0, 2, 3);
    shape.push_back(random.Int(1, seed % 4 == 0 ? 600 : 40));
    // Enough rows for several threads, which then start within one.
    if (seed % 20 == 0) shape = {2, 150, 131};
    const int64_t axis = seed == 0 ? 2 : random.Int(0, std::ssize(shape) - 1);
    const Shape own = seed > 0 && random.Coin() ? Shape{} : Shape{shape[axis]};
    const lw_dtype wide = kFloatTypes[seed % 3], narrow = random.Coin() ? LW_U8 : LW_I8;
    const Typed x = RandomValues(random, shape, wide);
    const Typed scale(Array::Uniform(random, own, 0.003f, 0.03f), kFloatTypes[random.Int(0, 2)]);
    const Extra zero = random.Coin() ? Extra(RandomValues(random, own, narrow)) : std::nullopt;
    const Typed codes = Convert(x, scale, zero, narrow, axis, seed);
    const Typed back = Convert(codes, scale, zero, wide, axis - std::ssize(shape), seed);
    for (int64_t i = 0; i < Count(shape); ++i) {
      const int64_t channel = own.empty() ? 0 : i / DenseStrides(shape)[axis] % shape[axis];
      const auto s = static_cast<float>(scale.values[channel]);
      const double z = zero ? zero->values[channel] : 0, lowest = narrow == LW_U8 ? 0 : -128;
      ASSERT_EQ(codes.values[i], std::clamp(std::rint(static_cast<float>(x.values[i]) / s) + z,
                                            lowest, lowest + 255));
      ASSERT_EQ(back.values[i], RoundTo(wide, static_cast<float>(codes.values[i] - z) * s));
    }
  });
}

/// Quantises, then dequantises, with a scale and a zero point of shape `own`.
void ExpectFormulas(Random& random, const Array& x, const Shape& own, lw_dtype dtype,
                    int32_t bits) {
  SCOPED_TRACE(::testing::PrintToString(x.shape) + " by " + ::testing::PrintToString(own));
  Array scale = Array::Uniform(random, own, -2, 2);
  for (float& s : scale.values) s = std::exp2(std::rint(s));  // So that many quotients are ties.
  const Typed zero = RandomValues(random, own, dtype);
  const auto run = [&](const Typed& from, lw_dtype to) {
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
      return (to == LW_F32 ? dequantize_linear : quantize_linear)(
          device, in[0], in[1], y, {.zero_point = &in[2], .axis = -1, .bits = bits});
    };
    return RunInEveryOrder({{from, scale, zero}, {Array::Filled(x.shape, 7), to}, op});
  };
  const Typed codes = run(x, dtype), back = run(codes, LW_F32), z = zero.BroadcastTo(x.shape);
  const Array s = scale.BroadcastTo(x.shape);
  const double lowest = dtype == LW_U8 ? 0 : -(1 << (bits - 1)), highest = lowest + (1 << bits) - 1;
  for (size_t i = 0; i < x.values.size(); ++i) {
    const double quotient = std::isnan(x.values[i]) ? 0 : x.values[i] / s.values[i];
    ASSERT_EQ(codes.values[i], std::clamp(std::rint(quotient) + z.values[i], lowest, highest))
        << x.values[i];
    ASSERT_EQ(back.values[i], (codes.values[i] - z.values[i]) * s.values[i]);
  }
}

Array TiesAndExtremes(Random& random, const Shape& shape) {
  constexpr float kExtremes[] = {NAN,     INFINITY, 3e38f, 3e9f,   0x1.8p23f,
                                 0x1p22f, 7e4f,     1025,  1e-40f, 0};
  Array x = Array::Uniform(random, shape, -600, 600);
  for (float& value : x.values) {
    value = random.Int(0, 3) == 0 ? std::copysign(kExtremes[random.Int(0, 9)], value)
                                  : std::rint(value) / 2;
  }
  return x;
}

TEST(Quantize, RoundsTiesAndSaturatesExtremesInWholeVectors) {
  ForEachSeed(12, [](Random& random, uint64_t seed) {
    const int64_t length = random.Int(130, 300);
    ExpectFormulas(random, TiesAndExtremes(random, {length}),
                   seed % 4 < 2 ? Shape{} : Shape{length}, seed % 2 == 0 ? LW_U8 : LW_I8,
                   8 >> seed / 4);
  });
}

TEST(QuantizeAtScale, TakesShortRowsAndTransposesWithAnyScales) {
  Random random(1);
  for (const Shape& shape : {Shape{7000, 3}, Shape{1500, 9}, Shape{70, 601}}) {
    for (const Shape& own : {Shape{}, Shape{shape[1]}, Shape{shape[0], 1}})
      ExpectFormulas(random, TiesAndExtremes(random, shape), own, LW_U8, 8);
  }
  ExpectFormulas(random, TiesAndExtremes(random, {2, 37, 9, 41}), {37, 1, 1}, LW_I8, 8);
}

TEST(Quantize, RoundsHalvesToEvenAndGivesNanTheZeroPoint) {
  const Array x = {{6}, {1, 3, -5, INFINITY, -1e30f, NAN}};
  EXPECT_TRUE(SameValues(Convert(x, Array{{}, {2}}, Typed(Array{{}, {3}}, LW_I8), LW_I8),
                         Array{{6}, {3, 5, 1, 127, -128, 3}}));
}

TEST(Quantize, DequantisesSumsWithABroadcastScale) {
  const Typed x({2, 2}, LW_I32, {1 << 30, -3, 5, 7});
  EXPECT_TRUE(SameValues(Convert(x, Array{{2, 1}, {0.5f, 2}}, {}, LW_F32),
                         Array{{4}, {1 << 29, -1.5f, 10, 14}}));
}

TEST(Quantize, SaturatesToAWidthOrPicksTheNearestLevel) {
  const Array x = {{7}, {-INFINITY, -3, NAN, 1.1f, 4, 9, INFINITY}}, scale = {{}, {2}};
  const auto run = [&](const Typed& from, lw_dtype dtype, const QuantizeLinearOptions& options) {
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
      return (dtype == LW_F32 ? dequantize_linear : quantize_linear)(device, in[0], in[1], y,
                                                                     options);
    };
    return RunEverywhere({{from, scale}, {Array::Filled({7}, 7), dtype}, op});
  };
  EXPECT_TRUE(SameValues(run(x, LW_U8, {.bits = 1}), Array{{7}, {0, 0, 0, 1, 1, 1, 1}}));
  EXPECT_TRUE(SameValues(run(x, LW_U8, {.bits = 2}), Array{{7}, {0, 0, 0, 1, 2, 3, 3}}));
  EXPECT_TRUE(SameValues(run(x, LW_I8, {.bits = 4}), Array{{7}, {-8, -2, 0, 1, 2, 4, 7}}));
  constexpr int32_t kLevels[] = {0, 1, 7, -2};
  const Typed codes = run(x, LW_U8, {.bits = 2, .levels = kLevels});
  EXPECT_TRUE(SameValues(codes, Array{{7}, {3, 3, 0, 1, 1, 2, 2}}));
  EXPECT_TRUE(SameValues(run(codes, LW_F32, {.bits = 2, .levels = kLevels}),
                         Array{{7}, {-4, -4, 0, 2, 2, 14, 14}}));
}

TEST(Quantize, AsksForTheAxisWhereAVectorFitsBothTheLastAndAxisOne) {
  const Untouchable x({3, 2, 5, 2}), codes({3, 2, 5, 2}, LW_U8), two({2}), one({});
  const Untouchable zeros({2}, LW_U8);
  const QuantizeLinearOptions from_c = LW_QUANTIZE_LINEAR_OPTIONS_INIT;
  EXPECT_TRUE(
      Refused(quantize_linear({}, x, two, codes),
              "scale is 2, which fits both axis 1 and axis 3 of x, 3x2x5x2; give the axis"));
  EXPECT_TRUE(Refused(dequantize_linear({}, codes, two, x, from_c), "give the axis"));
  EXPECT_TRUE(Refused(quantize_linear({}, x, one, codes, {.zero_point = zeros.get()}),
                      "zero_point is 2, which fits both"));
}

TEST(Quantize, TakesTheGivenAxisOrElseTheLast) {
  const Array cube = Array::Filled({1, 2, 2}, 8), scale = {{2}, {1, 2}};
  const Array along_last = {{4}, {8, 4, 8, 4}};
  EXPECT_TRUE(SameValues(Convert(cube, scale, {}, LW_U8, 1), Array{{4}, {8, 8, 4, 4}}));
  EXPECT_TRUE(SameValues(Convert(cube, scale, {}, LW_U8, -1), along_last));
  for (const Shape& shape : {Shape{2, 2}, Shape{2, 1, 2}})
    EXPECT_TRUE(SameValues(Convert(Array::Filled(shape, 8), scale, {}, LW_U8), along_last));
  EXPECT_TRUE(SameValues(Convert(Array::Filled({2, 1, 1}, 8), Array{{1}, {2}}, {}, LW_U8),
                         Array{{2}, {4, 4}}));
}

TEST(Quantize, RefusesWhatDoesNotFit) {
  const Untouchable x({2, 3}), codes({2, 3}, LW_U8), sums({2, 3}, LW_I32), two({2}), one({});
  EXPECT_TRUE(
      Refused(quantize_linear({}, x, two, codes), "scale is 2, which does not match axis 1 of x"));
  EXPECT_TRUE(Refused(quantize_linear({}, x, two, codes, {.axis = 2}), "axis is 2"));
  EXPECT_TRUE(Refused(quantize_linear({}, x, one, sums), "y is i32", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(quantize_linear({}, x, one, codes, {.zero_point = one.get()}),
                      "zero_point is f32 but must be u8", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(dequantize_linear({}, sums, one, x, {.zero_point = sums.get()}),
                      "takes no zero_point"));
  EXPECT_TRUE(Refused(quantize_linear({}, x, one, codes, {.bits = 3}), "bits is 3"));
  EXPECT_TRUE(Refused(dequantize_linear({}, codes, x, x), "y overlaps scale"));
  for (const Shape& shape : {Shape{3, 2}, Shape{1, 2, 3}, Shape{2, 6}})
    EXPECT_TRUE(Refused(quantize_linear({}, x, one, Untouchable(shape, LW_U8)), "but x is 2x3"));
  const Tensor inside(lw_dense_tensor(Tensor(x).data, LW_F32, 0, nullptr));
  EXPECT_TRUE(Refused(dequantize_linear({}, codes, inside, x), "y overlaps scale"));
}

}  // namespace
}  // namespace lanewise::test
