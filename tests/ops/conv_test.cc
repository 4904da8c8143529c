#include <algorithm>
#include <thread>

#include "harness/tasks.h"
#include "ops/conv_cases.h"

namespace lanewise::test {
namespace {

constexpr lw_bits kWeightBits[] = {1, LW_TERNARY, 2, 4, 8}, kActivationBits[] = {1, 2, 4, 8};

/// Any kernel size, stride, dilation, padding and zero point.
Layer RandomGeometry(Random& random, lw_bits weight_bits, lw_bits activation_bits, int64_t groups,
                     int64_t inputs, int64_t outputs) {
  const Shape x = {random.Int(1, 2), random.Int(1, 6), random.Int(1, 6), groups * inputs};
  const Shape w = {groups * outputs, random.Int(1, 3), random.Int(1, 3), inputs};
  Layer layer = RandomLayer(random, weight_bits, activation_bits, x, w);
  Conv2dOptions& o = layer.options;
  for (int i = 0; i < 2; ++i) {
    o.stride[i] = random.Int(1, 3);
    o.dilation[i] = random.Coin() ? 1 : random.Int(2, 5);
    o.padding[i] = random.Int(0, 2);
    o.padding[i + 2] =
        std::max(random.Int(0, 2), o.dilation[i] * (w[i + 1] - 1) + 1 - x[i + 1] - o.padding[i]);
  }
  o.zero_point = static_cast<int32_t>(random.Int(0, (1 << activation_bits) - 1));
  return layer;
}

void ExpectRandomLayers(uint64_t count, int64_t most_inputs, int64_t most_outputs) {
  ForEachSeed(count, [&](Random& random, uint64_t seed) {
    const int64_t groups = random.Int(0, 3) == 0 ? random.Int(2, 3) : 1;
    RandomGeometry(random, kWeightBits[seed % 5], kActivationBits[seed % 4], groups,
                   random.Int(2, most_inputs), random.Int(8, most_outputs))
        .ExpectSums(seed);
  });
}

TEST(Conv, IsExactForEveryPairOfWidths) { ExpectRandomLayers(20, 40, 70); }
TEST(ConvAtScale, IsExactForEveryPairOfWidths) { ExpectRandomLayers(160, 200, 200); }

TEST(Conv, IsExactForDepthwiseAndSmallGroups) {
  ForEachSeed(20, [](Random& random, uint64_t seed) {
    const bool depthwise = seed % 3 != 0;
    RandomGeometry(random, kWeightBits[seed % 5], kActivationBits[seed % 4],
                   depthwise ? random.Int(1, 70) : 9, depthwise ? 1 : random.Int(2, 5),
                   seed % 3 == 1 ? 1 : random.Int(1, 17))
        .ExpectSums(seed);
  });
}

TEST(Conv, IsExactWhereverSmallGroupsFallInTheLanes) {
  ForEachSeed(30, [](Random& random, uint64_t seed) {
    const lw_bits bits = seed % 2 == 0 ? 8 : kWeightBits[seed % 5];
    Layer layer = RandomGeometry(random, bits, seed % 2 == 0 ? 8 : kActivationBits[seed / 2 % 4],
                                 random.Int(2, 36), random.Int(1, seed % 3 == 0 ? 19 : 6),
                                 random.Int(1, seed % 4 == 0 ? 15 : 5));
    // Zero points that are all zero take another method, which a dry run cannot know.
    const int64_t most = seed % 3 == 1 ? 0 : 99;
    if (seed % 4 == 2)
      layer.weight_zero = RandomIntegers(random, {layer.weights.shape[0]}, LW_I8, -most, most);
    layer.ExpectSums(seed);
  });
}

TEST(Conv, IsExactAlongWideImagesWithFewOutputs) {
  ForEachSeed(30, [](Random& random, uint64_t seed) {
    const int64_t groups = seed % 3 == 0 ? random.Int(2, 4) : 1;
    Layer layer =
        RandomGeometry(random, seed % 2 == 0 ? 8 : kWeightBits[seed % 5], 8, groups,
                       random.Int(1, seed % 5 == 0 ? 40 : 3), seed % 4 < 2 ? 1 : random.Int(2, 4));
    Shape shape = layer.x.shape;
    shape[1] += 6;
    shape[2] += random.Int(20, 200);
    layer.x = RandomValues(random, shape, seed % 7 < 2 ? LW_I8 : LW_U8);
    if (layer.x.dtype == LW_I8) layer.options.zero_point -= 128;
    if (seed % 8 == 2) layer.weight_zero = RandomValues(random, {layer.weights.shape[0]}, LW_I8);
    layer.ExpectSums(seed);
  });
}

TEST(Conv, TakesSignedAndUnsignedBytesWithZeroPoints) {
  ForEachSeed(18, [](Random& random, uint64_t seed) {
    const bool depthwise = seed % 3 == 2;
    Layer layer =
        RandomGeometry(random, seed % 6 == 0 ? 2 : 8, 8, depthwise ? 67 : random.Int(1, 2),
                       depthwise ? 1 : random.Int(1, 70), depthwise ? 1 : random.Int(1, 40));
    if (random.Coin()) {
      layer.x = RandomValues(random, layer.x.shape, LW_I8);
      layer.options.zero_point -= 128;
    }
    if (layer.weight_bits == 8 && random.Coin())
      layer.weights = RandomValues(random, layer.weights.shape, LW_U8);
    if (seed % 5 != 4)
      layer.weight_zero = RandomValues(
          random, seed % 5 == 3 ? Shape{} : Shape{layer.weights.shape[0]}, layer.weights.dtype);
    layer.ExpectSums(seed);
  });
}

TEST(Conv, TakesLevelsOfAnySize) {
  ForEachSeed(18, [](Random& random, uint64_t seed) {
    const int64_t reach = seed % 3 == 0 ? 3 : seed % 3 == 1 ? 9 : 127;
    const bool both = seed % 4 != 0;
    Layer layer = RandomGeometry(random, both ? 2 : LW_TERNARY, seed % 5 == 0 ? 1 : 2, 1,
                                 random.Int(1, 30), random.Int(1, 70));
    const auto level = [&](int64_t shift) {
      return static_cast<int32_t>(random.Int(-reach - 1, reach) + shift);
    };
    for (int i = 0; both && i < 4; ++i) layer.weight_levels.push_back(level(0));
    const bool is_signed = random.Coin();
    for (int i = 0; i < 1 << layer.activation_bits; ++i)
      layer.activation_levels.push_back(level(is_signed ? 0 : reach + 1));
    if (is_signed) layer.activation_levels[1] = -1;
    layer.options.zero_point = level(is_signed ? 0 : reach + 1);
    layer.ExpectSums(seed);
  });
}

TEST(Conv, FillerLanesAndPaddingAddNothing) {
  Random random(1);
  for (Layer layer : {RandomLayer(random, 2, 2, {1, 3, 4, 23}, {19, 2, 4, 23}),
                      RandomLayer(random, 1, 1, {1, 2, 2, 65}, {65, 5, 5, 65})}) {
    layer.options = {.padding = {3, 1, 0, 2}, .zero_point = 1};
    layer.ExpectSums();
  }
}

/// The layer's lowest and highest weights, against its lowest and highest activations.
void ExpectExtremes(Layer layer) {
  const int64_t channels = layer.x.shape[3];
  for (std::vector<double>* codes : {&layer.weights.values, &layer.x.values}) {
    const auto [low, high] = std::ranges::minmax(*codes);
    for (int64_t i = 0; i < std::ssize(*codes); ++i)
      (*codes)[i] = i / channels % 3 == 0 ? high : low;
  }
  const Typed want = layer.Sums();
  const GuardedTensor x = Place(layer.x), y = Place({Array::Filled(want.shape, 0), LW_I32});
  const Packed filter(layer.Packer(Place(layer.weights).tensor()));
  ForEachIsa(1, [&](DeviceRef device) {
    ASSERT_TRUE(Ok(conv2d(device, x.tensor(), filter.tensor(), y.tensor(), layer.options)));
    EXPECT_TRUE(SameValues(y.Read(), want)) << layer.weight_bits << " by " << layer.activation_bits;
  });
}

void ExpectExtremeCodes(int64_t channels) {
  Random random(2);
  const auto make = [&](lw_bits weight_bits, lw_bits activation_bits) {
    return RandomLayer(random, weight_bits, activation_bits, {1, 1, 2, channels},
                       {16, 1, 1, channels});
  };
  for (const lw_bits weight_bits : kWeightBits) {
    for (const lw_bits activation_bits : kActivationBits)
      ExpectExtremes(make(weight_bits, activation_bits));
  }
  // The largest products that a table's byte holds, that a pair's 16 bits hold, and that exist.
  Layer layer = make(2, 2);
  for (const auto& [weight, activation] : {std::pair{9, 14}, {64, 255}, {128, 255}}) {
    layer.weight_levels = {-weight, 0, 1, weight - 1};
    layer.activation_levels = {0, 1, 2, activation};
    ExpectExtremes(layer);
  }
  layer = make(8, 8);
  layer.x = RandomValues(random, layer.x.shape, LW_I8);
  layer.weights = RandomValues(random, layer.weights.shape, LW_U8);
  layer.options.zero_point = 127;
  ExpectExtremes(layer);
}

TEST(Conv, NoNarrowSumOverflows) { ExpectExtremeCodes(2048); }
TEST(ConvAtScale, NoNarrowSumOverflows) { ExpectExtremeCodes(16384); }

/// Winograd's tiles take these, where they are large enough to repay their transforms.
void ExpectThreeTapsWide(uint64_t count, int64_t most_inputs, int64_t most_outputs) {
  ForEachSeed(count, [&](Random& random, uint64_t seed) {
    const int64_t groups = random.Int(0, 3) == 0 ? 2 : 1, inputs = random.Int(9, most_inputs);
    const Shape x = {random.Int(1, 2), random.Int(5, 9), random.Int(3, 19), groups * inputs};
    Layer layer = RandomLayer(random, kWeightBits[seed % 5], kActivationBits[seed % 4], x,
                              {groups * random.Int(16, most_outputs), random.Int(1, 3), 3, inputs});
    Conv2dOptions& o = layer.options;
    (random.Coin() ? o.stride : o.dilation)[0] = random.Int(1, 2);
    for (int64_t& side : o.padding) side = random.Int(0, 2);
    o.zero_point = static_cast<int32_t>(random.Int(0, (1 << layer.activation_bits) - 1));
    if (layer.activation_bits == 8 && random.Coin()) {
      layer.x = RandomValues(random, x, LW_I8);
      o.zero_point -= 128;
    }
    layer.ExpectSums(seed);
  });
}

TEST(Conv, IsExactForFiltersThreeTapsWide) { ExpectThreeTapsWide(20, 40, 36); }
TEST(ConvAtScale, IsExactForFiltersThreeTapsWide) { ExpectThreeTapsWide(100, 300, 140); }

// Each point of a tile is largest for one pattern of signs, in the inputs and in the weights.
TEST(ConvAtScale, NoTransformedValueOverflows) {
  Random random(9);
  const std::tuple<lw_bits, lw_bits, int64_t> cases[] = {{2, 2, 128}, {2, 4, 128},  {4, 2, 128},
                                                         {4, 4, 128}, {8, 8, 2741}, {8, 8, 2742}};
  for (const auto& [weight_bits, activation_bits, inputs] : cases) {
    const int64_t width = weight_bits == 8 ? 18 : 8 * 64 + 2, half = 1 << (weight_bits - 1);
    Layer layer = RandomLayer(random, weight_bits, activation_bits, {1, 3, width, inputs},
                              {16, 3, 3, inputs});
    for (int64_t i = 0; i < std::ssize(layer.x.values); ++i) {
      const int64_t col = i / inputs % width;
      layer.x.values[i] =
          static_cast<double>((~(col / 8) >> col % 8 & 1) * ((1 << activation_bits) - 1));
    }
    for (int64_t i = 0; i < std::ssize(layer.weights.values); ++i) {
      const int64_t tap = i / inputs % 3, output = i / inputs / 9;
      layer.weights.values[i] = static_cast<double>((output >> tap & 1) == 0 ? -half : half - 1);
    }
    layer.ExpectSums();
  }
}

TEST(Conv, IsExactWhetherOrNotEveryActivationHasSevenBits) {
  ForEachSeed(6, [](Random& random, uint64_t seed) {
    const int64_t inputs = seed < 2 ? 3 : 50, taps = seed < 2 ? 5 : 1;
    Layer layer = RandomLayer(random, 8, 8, {1, 12, 12, inputs}, {72, taps, taps, inputs});
    layer.x = RandomIntegers(random, layer.x.shape, LW_U8, 120, 127);
    for (double& weight : layer.weights.values) weight = random.Coin() ? -128 : weight;
    if (seed % 2 == 1) std::fill_n(layer.x.values.end() - 2, 2, 255);
    std::fill_n(layer.options.padding, 4, 1);
    layer.options.zero_point = seed == 4 ? 255 : 127;
    layer.ExpectSums(seed);
  });
}

TEST(ConvAtScale, CutsLargeImagesAndBatchesIntoBlocks) {
  Random random(3);
  const Shape cases[][2] = {
      {{1, 29, 31, 64}, {128, 3, 3, 64}},  {{1, 2, 700, 3}, {64, 2, 7, 3}},
      {{70, 1, 2, 300}, {200, 1, 1, 300}}, {{3, 7, 7, 512}, {256, 3, 3, 512}},
      {{2, 30, 30, 128}, {128, 3, 3, 1}},  {{1, 12, 12, 3000}, {64, 1, 1, 3000}},
      {{1, 20, 20, 1}, {40, 19, 19, 1}},   {{1, 20, 20, 2}, {2, 19, 19, 1}},
      {{2, 70, 300, 1}, {1, 3, 3, 1}},     {{1, 1, 20000, 2}, {3, 1, 5, 2}},
      {{1, 30, 30, 96}, {96, 3, 3, 3}}};
  for (const auto& [x, w] : cases) {
    for (const lw_bits bits : {1, 2, 8}) {
      Layer layer = RandomLayer(random, bits, bits, x, w);
      std::fill_n(layer.options.padding, 4, w[2] / 2);
      layer.options.zero_point = 1;
      if (bits == 8) layer.weight_zero = RandomValues(random, {w[0]}, LW_I8);
      layer.ExpectSums(bits);
    }
  }
}

TEST(ConvAtScale, OffersManyCoresSixteenTasks) {
  Random random(7);
  const Shape cases[][2] = {
      {{1, 1, 1, 2048}, {1024, 1, 1, 2048}}, {{1, 9, 9, 256}, {512, 3, 3, 256}},
      {{1, 112, 112, 3}, {32, 1, 1, 3}},     {{1, 30, 30, 256}, {256, 3, 3, 1}},
      {{1, 30, 30, 128}, {128, 3, 3, 4}},    {{1, 400, 400, 1}, {1, 3, 3, 1}}};
  for (const auto& [x, w] : cases) {
    const Layer layer = RandomLayer(random, 8, 8, x, w);
    const Packed filter = layer.Filter();
    const GuardedTensor in = Place(layer.x),
                        y = Place({Array::Filled(layer.OutputShape(), 0), LW_I32});
    const auto convolve = [&](DeviceRef device) {
      return conv2d(device, in.tensor(), filter.tensor(), y.tensor(), layer.options);
    };
    EXPECT_GE(MostTasks(convolve), 16U) << testing::PrintToString(w);
    EXPECT_TRUE(SameValues(y.Read(), layer.Sums()));
  }
}

TEST(ConvAtScale, PacksOnePanelInSixteenTasks) {
  Random random(8);
  const Layer layer = RandomLayer(random, 2, 2, {1, 3, 3, 256}, {40, 3, 3, 256});
  const GuardedTensor codes = Place(layer.weights);
  const std::vector<uint8_t> want = layer.Filter().Copy();
  std::vector<uint8_t> got(want.size(), 0xFF);
  size_t bytes = got.size();
  Tensor filter;
  EXPECT_GE(MostTasks([&](DeviceRef device) {
              return pack_filter(device, codes.tensor(), got.data(), bytes, filter);
            }),
            16U);
  EXPECT_TRUE(got == want);
}

TEST(Conv, TakesHugeStepsAndEmptyTensors) {
  Random random(4);
  Layer layer = RandomLayer(random, 2, 2, {1, 3, 3, 5}, {4, 3, 3, 5});
  constexpr int64_t kFar = INT32_MAX;
  layer.options = {.stride = {1, kFar},
                   .dilation = {kFar, 1},
                   .padding = {kFar, 1, kFar, kFar},
                   .zero_point = 2};
  layer.ExpectSums();
  RandomLayer(random, 2, 2, {0, 3, 3, 5}, {4, 3, 3, 5}).ExpectSums();
  RandomLayer(random, 2, 2, {1, 3, 3, 5}, {0, 3, 3, 5}).ExpectSums();
  RandomLayer(random, 2, 2, {1, 3, 3, 0}, {64, 2, 2, 0}).ExpectSums();
  layer = RandomLayer(random, 2, 2, {1, 0, 3, 5}, {4, 1, 1, 5});
  layer.options = {.padding = {1, 0, 1, 0}, .zero_point = 3};
  layer.ExpectSums();
}

TEST(Conv, NeedsLessScratchThanItsInput) {
  Random random(5);
  const Layer layer = RandomLayer(random, 2, 2, {1, 1, 1, 64}, {64, 3, 3, 64});
  const Packed filter = layer.Filter();
  for (const Shape& shape : {Shape{1, 56, 56, 64}, {8, 2000, 2000, 64}}) {
    ForEachIsa(1, [&](DeviceRef device) {
      Report report;
      BorrowedDevice planner;
      ASSERT_TRUE(Ok(planner.borrow(device, {.report = &report, .dry_run = 1})));
      ASSERT_TRUE(
          Ok(conv2d(planner, Tensor(static_cast<uint8_t*>(nullptr), shape), filter.tensor(),
                    Tensor(static_cast<int32_t*>(nullptr), shape), {.padding = {1, 1, 1, 1}})));
      EXPECT_LT(report.workspace_bytes, 56 * 56 * 64);
    });
  }
}

TEST(Conv, ServesThreadsThatFirstUseOneFilterTogether) {
  Random random(6);
  const Layer layer = RandomLayer(random, 2, 2, {1, 5, 5, 16}, {64, 3, 3, 16});
  const Packed filter = layer.Filter();
  const GuardedTensor x = Place(layer.x);
  const Typed want = layer.Sums();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const GuardedTensor y = Place({Array::Filled(want.shape, 0), LW_I32});
      EXPECT_TRUE(Ok(conv2d({}, x.tensor(), filter.tensor(), y.tensor())));
      EXPECT_TRUE(SameValues(y.Read(), want));
    });
  }
}

TEST(Conv, RefusesACodeOutsideItsWidthWhereverItLies) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    const lw_bits bits = kActivationBits[seed % 3];
    const bool depthwise = seed % 4 == 0;
    Layer layer = RandomGeometry(random, 2, bits, depthwise ? 70 : 1,
                                 depthwise ? 1 : random.Int(1, 70), depthwise ? 1 : 40);
    if (seed % 2 == 0) layer.options = {.padding = {2, 2, 2, 2}, .groups = layer.options.groups};
    const Shape& shape = layer.x.shape;
    const int64_t at = random.Int(0, Count(shape) - 1), code = random.Coin() ? 1 << bits : 255;
    layer.x.values[at] = static_cast<double>(code);
    const std::string cause = std::to_string(at / shape[3] % shape[2]) + ", " +
                              std::to_string(at % shape[3]) + "] is " + std::to_string(code) +
                              ", but codes for";
    const Packed filter = layer.Filter();
    const GuardedTensor x = seed % 5 == 0 ? Place(layer.x, random) : Place(layer.x);
    const GuardedTensor y = Place({Array::Filled(layer.OutputShape(), 0), LW_I32});
    ForEachIsa(2, [&](DeviceRef device) {
      EXPECT_TRUE(Refused(conv2d(device, x.tensor(), filter.tensor(), y.tensor(), layer.options),
                          cause, LW_INVALID_DATA));
    });
  });
}

TEST(Conv, RefusesWhatDoesNotFit) {
  Random random(7);
  const Packed packed = RandomLayer(random, 2, 2, {1, 1, 1, 4}, {6, 3, 3, 4}).Filter();
  const Tensor& f = packed.tensor();
  const Untouchable x({1, 5, 5, 4}, LW_U8), sums({1, 3, 3, 6}, LW_I32), y({1, 3, 3, 6}),
      codes({1, 3, 3, 6}, LW_U8);
  const Untouchable wide({1, 5, 5, 16}, LW_U8), five({5}), one({}), matrix({4, 4});
  EXPECT_TRUE(Refused(conv2d({}, wide, f, sums),
                      "x has 16 channels, but the filter takes 4 and groups is 1"));
  EXPECT_TRUE(
      Refused(conv2d({}, wide, f, sums, {.groups = 4}), "does not divide the filter's 6 outputs"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, sums, {.groups = 0}), "groups is 0"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, sums, {.stride = {1, 0}}), "stride is 0"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, sums, {.padding = {0, 0, -1, 0}}), "padding is -1"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, sums, {.dilation = {1, 3}}),
                      "the kernel spans 7 columns, but x has only 5"));
  EXPECT_TRUE(
      Refused(conv2d({}, x, f, sums, {.stride = {2, 1}}), "y is 1x3x3x6 but must be 1x2x3x6"));
  EXPECT_TRUE(
      Refused(conv2d({}, x, f, sums, {.zero_point = 4}), "zero_point is 4, outside 0 to 3"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, sums, {.scale = one.get()}), "scale needs a float y"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, sums, {.bias = one.get()}), "bias is f32 but must be i32",
                      LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(conv2d({}, x, f, y, {.scale = five.get()}), "scale is 5 but must be 6"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, y, {.activation = LW_GELU}), "must be none or ReLU"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, y, {.residual_scale = one.get()}), "there is no residual"));
  EXPECT_TRUE(
      Refused(conv2d({}, x, f, y, {.code_bits = 2}), "code_bits is set, but codes is null"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, {.code_bits = 3, .codes = codes.get()}), "code_bits is 3"));
  EXPECT_TRUE(
      Refused(conv2d({}, x, f, {.codes = codes.get(), .code_scale = 0}), "code_scale must be"));
  EXPECT_TRUE(
      Refused(conv2d({}, x, f, {.code_bits = 1, .codes = codes.get(), .code_zero_point = 2}),
              "code_zero_point is 2"));
  EXPECT_TRUE(Refused(conv2d({}, x, f, Conv2dOptions{}), "y is null"));
  EXPECT_TRUE(Refused(conv2d({}, y, f, y), "x is f32 but must be u8", LW_UNSUPPORTED));
  const Tensor inside(static_cast<uint8_t*>(Tensor(x).data), {1, 3, 3, 6});
  EXPECT_TRUE(Refused(conv2d({}, x, f, {.codes = &inside}), "codes overlaps x"));
  EXPECT_TRUE(Refused(conv2d({}, x, Packed({}, matrix).tensor(), y), "filter is a packed matrix"));
  EXPECT_TRUE(Refused(gemm({}, matrix, f, matrix), "b is a filter"));
}

}  // namespace
}  // namespace lanewise::test
