#include <algorithm>
#include <cmath>

#include "ops/conv_cases.h"

namespace lanewise::test {
namespace {

double CodeOf(float v, const Conv2dOptions& o, lw_dtype dtype) {
  const float quotient = std::isnan(v) ? 0 : v / o.code_scale;
  const int count = 1 << o.code_bits;
  if (o.code_levels == nullptr) {
    const double lowest = dtype == LW_U8 ? 0 : -count / 2.0;
    return std::clamp<double>(std::rint(quotient) + static_cast<float>(o.code_zero_point), lowest,
                              lowest + count - 1) +
           0.0;
  }
  const float value = quotient + static_cast<float>(o.code_zero_point);
  const auto distance = [&](int32_t level) { return std::abs(value - static_cast<float>(level)); };
  return static_cast<double>(
      std::ranges::min_element(o.code_levels, o.code_levels + count, {}, distance) - o.code_levels);
}

TEST(ConvEnding, FollowsItsFormula) {
  constexpr lw_dtype kTypes[] = {LW_F32, LW_F16, LW_BF16, LW_U8, LW_I8, LW_I32};
  constexpr int32_t kLevels[] = {-2, 0, 7, 1};
  ForEachSeed(40, [&](Random& random, uint64_t seed) {
    const bool few = seed >= 24;  // Outputs, so that neighbouring pixels share the lanes.
    const int64_t outputs = random.Int(1, few ? 5 : seed % 4 == 0 ? 140 : 40);
    const Layer layer = RandomLayer(
        random, 2, 2, {2, 3, few ? random.Int(43, 90) : random.Int(1, 7), 6}, {outputs, 1, 1, 6});
    const Packed filter = layer.Filter();
    const Typed sums = layer.Sums();
    const auto channels = [&] { return random.Coin() ? Shape{outputs} : Shape{}; };
    const Typed scale = RandomValues(random, channels(), kTypes[seed % 3]);
    const Typed bias = RandomValues(random, channels(), seed % 4 == 1 ? LW_I32 : LW_F32);
    const Typed residual =
        RandomValues(random, seed % 5 == 0 ? RandomBroadcastSource(random, sums.shape) : sums.shape,
                     kTypes[seed % 6]);
    const Typed residual_scale(Array::Uniform(random, channels(), 0, 0.1f));
    const bool has_residual = seed % 7 != 0, has_levels = seed % 8 == 5;
    const lw_bits bits = has_levels ? 2 : 1 << seed % 4;
    const lw_dtype y_type = kTypes[random.Int(0, 2)],
                   code_type = bits > 1 && !has_levels && random.Coin() ? LW_I8 : LW_U8;
    const Conv2dOptions numbers = {.activation = random.Coin() ? LW_RELU : LW_NO_ACTIVATION,
                                   .residual_zero_point = has_residual ? 3 : 0,
                                   .code_bits = bits,
                                   .code_levels = has_levels ? kLevels : nullptr,
                                   .code_scale = 0.7f,
                                   .code_zero_point = 1};

    std::vector<double> values, codes;
    const Typed spread[] = {scale.BroadcastTo(sums.shape), bias.BroadcastTo(sums.shape),
                            residual.BroadcastTo(sums.shape),
                            residual_scale.BroadcastTo(sums.shape)};
    for (size_t i = 0; i < sums.values.size(); ++i) {
      const auto of = [&](int which) { return static_cast<float>(spread[which].values[i]); };
      const auto sum = static_cast<float>(sums.values[i]);
      float v = bias.dtype == LW_I32 ? (sum + of(1)) * of(0) : std::fma(sum, of(0), of(1));
      if (has_residual) v = std::fma(of(2) - 3, of(3), v);
      if (numbers.activation == LW_RELU && v < 0) v = 0;
      values.push_back(v);
      codes.push_back(CodeOf(v, numbers, code_type));
    }

    // The harness watches one output, so each takes a turn, with or without the other.
    const Typed y(Array::Filled(sums.shape, 7), y_type),
        next(Array::Filled(sums.shape, 7), code_type);
    for (const bool watches_y : {true, false}) {
      const GuardedTensor other = Place(watches_y ? next : y);
      const Op op = [&](DeviceRef device, Inputs in, const Tensor& out) {
        Conv2dOptions o = numbers;
        o.scale = &in[1];
        o.bias = &in[2];
        o.residual = has_residual ? &in[3] : nullptr;
        o.residual_scale = has_residual ? &in[4] : nullptr;
        Mirror on(device);
        o.codes = watches_y ? on(&other.tensor()) : &out;
        if (!watches_y && seed % 2 == 0)
          return on.Finish(conv2d(device, in[0], on(filter.tensor()), o));
        return on.Finish(
            conv2d(device, in[0], on(filter.tensor()), watches_y ? out : on(other.tensor()), o));
      };
      EXPECT_TRUE(SameValues(
          RunEverywhere({{layer.x, scale, bias, residual, residual_scale},
                         watches_y ? y : next,
                         op,
                         false,
                         seed,
                         Levels::kBytes}),
          watches_y ? Typed(sums.shape, y_type, values) : Typed(sums.shape, code_type, codes)));
    }
  });
}

TEST(ConvEnding, RequantisesWholeVectorsToTheNearestCode) {
  constexpr double kScales[] = {0.5, -0.25, 0.01, 1e30, INFINITY, NAN};
  ForEachSeed(8, [&](Random& random, uint64_t seed) {
    const int64_t outputs = seed % 2 == 0 ? 96 : 16;
    const Layer layer = RandomLayer(random, 4, 4, {1, 6, 14, 16}, {outputs, 3, 3, 16});
    const Packed filter = layer.Filter();
    const Typed sums = layer.Sums();
    const lw_dtype type = seed % 4 < 2 ? LW_I8 : LW_U8;
    const Conv2dOptions numbers = {.activation = seed < 4 ? LW_RELU : LW_NO_ACTIVATION,
                                   .code_bits = seed % 3 == 0 ? 4 : 8,
                                   .code_zero_point = 3};
    std::vector<double> scales, codes;
    for (int64_t i = 0; i < outputs; ++i) scales.push_back(static_cast<float>(kScales[i % 6]));
    for (size_t i = 0; i < sums.values.size(); ++i) {
      const float v = static_cast<float>(sums.values[i]) * static_cast<float>(scales[i % outputs]);
      codes.push_back(CodeOf(seed < 4 && v < 0 ? 0 : v, numbers, type));
    }
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& out) {
      Conv2dOptions o = numbers;
      o.scale = &in[1];
      o.codes = &out;
      Mirror on(device);
      return on.Finish(conv2d(device, in[0], on(filter.tensor()), o));
    };
    const Typed out(Array::Filled(sums.shape, 7), type);
    EXPECT_TRUE(SameValues(
        RunEverywhere(
            {{layer.x, Typed({outputs}, LW_F32, scales)}, out, op, false, seed, Levels::kBytes}),
        Typed(sums.shape, type, codes)));
  });
}

TEST(ConvEnding, AddsToAResidualInPlace) {
  Random random(1);
  const Layer layer = RandomLayer(random, 2, 2, {1, 5, 7, 8}, {70, 1, 1, 8});
  const Packed filter = layer.Filter();
  Typed want = layer.Sums();
  const Typed residual = RandomIntegers(random, want.shape, LW_F32, -9, 9);
  for (size_t i = 0; i < want.values.size(); ++i) want.values[i] += residual.values[i];
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    Mirror on(device);
    return on.Finish(conv2d(device, in[1], on(filter.tensor()), y, {.residual = in.data()}));
  };
  EXPECT_TRUE(SameValues(
      RunEverywhere({{residual, layer.x}, residual, op, true, 0, Levels::kBytes}), want));
}

TEST(ConvEnding, GivesIntegersABiasAndRelu) {
  Random random(2);
  const Layer layer = RandomLayer(random, 4, 4, {1, 3, 3, 8}, {64, 1, 1, 8});
  const Packed filter = layer.Filter();
  const Typed bias = RandomValues(random, {64}, LW_I32);
  Typed want = layer.Sums();
  for (size_t i = 0; i < want.values.size(); ++i)
    want.values[i] = std::max(want.values[i] + bias.values[i % 64], 0.0);
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    Mirror on(device);
    return on.Finish(
        conv2d(device, in[0], on(filter.tensor()), y, {.activation = LW_RELU, .bias = &in[1]}));
  };
  EXPECT_TRUE(SameValues(
      RunEverywhere(
          {{layer.x, bias}, {Array::Filled(want.shape, 7), LW_I32}, op, false, 0, Levels::kBytes}),
      want));
}

struct Quantized {
  Typed codes, scales;
};
Quantized QuantizeFilter(const Typed& weights, const FilterOptions& options) {
  Random random(0);
  const GuardedTensor codes = Place({Array::Filled(weights.shape, 0), LW_I8}, random);
  const GuardedTensor scales = Place(Array::Filled({weights.shape[0]}, 0), random);
  EXPECT_TRUE(Ok(quantize_filter({}, Place(weights, random).tensor(), codes.tensor(),
                                 scales.tensor(), options)));
  return {codes.Read(), scales.Read()};
}

TEST(Filter, QuantisesNearlyAsWellAsEachWidthAllows) {
  Random random(3);
  Array weights = Array::Filled({3, 3, 3, 300}, 0);
  for (float& weight : weights.values) {
    for (int i = 0; i < 12; ++i) weight += random.Float(-0.5f, 0.5f);  // Nearly normal.
  }
  constexpr int32_t kLevels[] = {10, -3, 3, -10};
  // The best root-mean-square errors for a normal distribution are 0.60, 0.44, 0.39, 0.11 and 0.34.
  const std::pair<FilterOptions, double> cases[] = {
      {{.weight_bits = 1}, 0.62}, {{.weight_bits = LW_TERNARY}, 0.45},
      {{.weight_bits = 2}, 0.41}, {{.weight_bits = 4}, 0.12},
      {{.weight_bits = 8}, 0.01}, {{.weight_levels = kLevels}, 0.36}};
  for (const auto& [options, bound] : cases) {
    const auto [codes, scales] = QuantizeFilter(weights, options);
    double error = 0;
    for (size_t i = 0; i < codes.values.size(); ++i) {
      const double code = codes.values[i],
                   value = options.weight_levels ? kLevels[static_cast<int>(code) + 2] : code;
      error += std::pow(value * scales.values[i / 2700] - weights.values[i], 2);
    }
    EXPECT_LT(std::sqrt(error / 8100), bound) << options.weight_bits;
    EXPECT_TRUE(Ok(Packed::Attempt(
        Layer{weights, codes, options.weight_bits, 2}.Packer(Place(codes).tensor()))));
  }
}

TEST(Filter, RecoversWeightsThatLieOnAGrid) {
  Random random(4);
  for (const lw_bits bits : {1, int{LW_TERNARY}, 2, 4}) {
    const Typed want = RandomLayer(random, bits, 2, {1, 1, 1, 50}, {2, 2, 2, 50}).weights;
    Array weights = want.Floats();
    for (float& weight : weights.values) weight *= 0.375f;
    const auto [codes, scales] = QuantizeFilter({weights, LW_F16}, {.weight_bits = bits});
    EXPECT_TRUE(SameValues(codes, want));
    EXPECT_TRUE(SameValues(scales, Array::Filled({2}, 0.375f)));
  }
  EXPECT_TRUE(
      SameValues(QuantizeFilter(Array::Filled({1, 1, 1, 3}, 0), {}).codes, Array::Filled({3}, 0)));
}

TEST(Filter, RefusesBadWidthsCodesAndWeights) {
  const auto attempt = [](const Typed& codes, const FilterOptions& options) {
    const GuardedTensor placed = Place(codes);
    return Packed::Attempt([&](void* buffer, size_t& bytes, Tensor& filter) {
      return pack_filter({}, placed.tensor(), buffer, bytes, filter, options);
    });
  };
  const Typed codes({1, 1, 2, 2}, LW_I8, {-1, 0, -2, 2});
  EXPECT_TRUE(Refused(attempt(codes, {}),
                      "codes[0, 0, 1, 1] is 2, but codes for 2 bits are -2 to 1", LW_INVALID_DATA));
  EXPECT_TRUE(
      Refused(attempt(codes, {.weight_bits = 1}), "codes[0, 0, 0, 1] is 0", LW_INVALID_DATA));
  EXPECT_TRUE(Refused(attempt(codes, {.weight_bits = LW_TERNARY}), "codes[0, 0, 1, 0] is -2",
                      LW_INVALID_DATA));
  EXPECT_TRUE(
      Refused(attempt({{1, 1, 1, 1}, LW_I8, {-9}}, {.weight_bits = 4}), "is -9", LW_INVALID_DATA));
  EXPECT_TRUE(Refused(attempt(codes, {.weight_bits = 3}),
                      "weight_bits is 3 but must be 1, 2, 4, 8 or ternary"));
  EXPECT_TRUE(Refused(attempt(codes, {.activation_bits = 0}), "activation_bits is 0"));
  constexpr int32_t kLevels[] = {-1, 0, 1, 200};
  EXPECT_TRUE(Refused(attempt(codes, {.weight_levels = kLevels}), "weight_levels[3] is 200"));
  EXPECT_TRUE(Refused(attempt(codes, {.activation_levels = kLevels}),
                      "activation_levels run from -1 to 200"));
  EXPECT_TRUE(Refused(attempt(codes, {.weight_bits = 4, .weight_levels = kLevels}),
                      "need weights of 2 bits"));
  EXPECT_TRUE(Refused(attempt({{1, 0, 1, 1}, LW_I8, {}}, {}), "a kernel cannot be empty"));
  EXPECT_TRUE(Refused(attempt({{1, 1, 1, 1}, LW_U8, {0}}, {}), "codes is u8 but must be i8",
                      LW_UNSUPPORTED));

  const Array weights = {{2, 1, 1, 2}, {1, 2, INFINITY, NAN}};
  const GuardedTensor out = Place({Array::Filled(weights.shape, 0), LW_I8}),
                      scales = Place(Array::Filled({2}, 0));
  EXPECT_TRUE(Refused(quantize_filter({}, weights.tensor(), out.tensor(), scales.tensor()),
                      "weights[1, 0, 0, 0] is not finite", LW_INVALID_DATA));
}

/// The sum and its bias, scaled by a power of two, as floats and as codes.
void ExpectExactWithBias(const Layer& layer, const Typed& bias, uint64_t seed) {
  const Typed sums = layer.Sums(LW_F64), scale = Array::Filled({1}, 0x1p-26f);
  std::vector<double> floats, codes;
  for (size_t i = 0; i < sums.values.size(); ++i) {
    floats.push_back(static_cast<float>(sums.values[i] + bias.values[i % bias.values.size()]) *
                     0x1p-26f);
    codes.push_back(std::clamp(std::rint(floats.back()), -128.0, 127.0) + 0.0);
  }
  const Packed filter = layer.Filter(seed);
  for (const Typed& want : {Typed(sums.shape, LW_F32, floats), Typed(sums.shape, LW_I8, codes)}) {
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& out) {
      Conv2dOptions options = layer.options;
      options.bias = &in[1];
      options.scale = &in[2];
      if (out.dtype == LW_I8) options.codes = &out;
      Mirror on(device);
      return on.Finish(out.dtype == LW_I8
                           ? conv2d(device, in[0], on(filter.tensor()), options)
                           : conv2d(device, in[0], on(filter.tensor()), out, options));
    };
    EXPECT_TRUE(SameValues(RunEverywhere({{layer.x, bias, scale},
                                          {Array::Filled(sums.shape, 7), want.dtype},
                                          op,
                                          false,
                                          seed,
                                          Levels::kBytes}),
                           want));
  }
}

TEST(Conv, AddsAnyIntegerBiasExactlyOnTheWayToAFloatOrACode) {
  ForEachSeed(6, [](Random& random, uint64_t seed) {
    const lw_bits bits = seed == 0 ? 2 : 8;
    const int64_t n = seed < 4 ? 20 : 3;
    Layer layer =
        RandomLayer(random, bits, bits, {2, 4, seed < 4 ? 5 : 50, n}, {n, 2, 2, seed == 1 ? 1 : n});
    if (seed % 2) layer.weight_zero = RandomIntegers(random, {n}, LW_I8, -9, 9);
    Typed bias = RandomIntegers(random, {n}, LW_I32, INT32_MAX - 9, INT32_MAX);
    for (int i = 0; i < n; i += 2) bias.values[i] = -bias.values[i] - 1;
    ExpectExactWithBias(layer, bias, seed);
  });
}

TEST(ConvAtScale, KeepsSumsOverHugeWindowsExactOnTheWayToAFloat) {
  ForEachSeed(2, [](Random& random, uint64_t seed) {
    Layer layer = RandomLayer(random, 8, 8, {1, 2, 3, 24000}, {4, 2, 2, seed == 0 ? 24000 : 12000});
    layer.x = RandomIntegers(random, layer.x.shape, LW_U8, 250, 255);
    layer.weights = RandomIntegers(random, layer.weights.shape, LW_I8, 120, 127);
    layer.weight_zero = RandomIntegers(random, {4}, LW_I8, -128, -120);
    layer.options.zero_point = 3;
    layer.options.padding[1] = 1;
    EXPECT_GT(layer.Sums(LW_F64).values.back(), 0x1p31);
    ExpectExactWithBias(layer, RandomIntegers(random, {4}, LW_I32, -999, 999), seed);
  });
}

}  // namespace
}  // namespace lanewise::test
