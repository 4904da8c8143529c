#include <algorithm>
#include <cfloat>
#include <fstream>

#include "ops/gemm_cases.h"
#include "ops/memory_orders.h"

namespace lanewise::test {
namespace {

enum class Form { kPlain, kPacked, kWinograd, kSmallTiles };

struct Layer {
  Typed x, w;
  Conv2dOptions options = {};
  bool transposed = false;
  lw_dtype dtype = LW_F32;
  Extra scale = std::nullopt, bias = std::nullopt, residual = std::nullopt,
        residual_scale = std::nullopt;

  Shape OutputShape() const {
    Shape shape = {x.shape[0], 0, 0, w.shape[0]};
    for (int i = 0; i < 2; ++i) {
      const int64_t span = (w.shape[i + 1] - 1) * options.dilation[i] + 1, n = x.shape[i + 1];
      const int64_t padding = options.padding[i] + options.padding[i + 2];
      shape[i + 1] = transposed
                         ? (n - 1) * options.stride[i] + span - padding + options.output_padding[i]
                         : (n + padding - span) / options.stride[i] + 1;
    }
    return shape;
  }

  Packed Filter(Form form) const {
    const GuardedTensor weights = Place(w);
    return Packed([&](auto&&... to) {
      return pack_filter({}, weights.tensor(), to...,
                         {.algorithm = form == Form::kWinograd     ? LW_WINOGRAD
                                       : form == Form::kSmallTiles ? LW_WINOGRAD_2X2
                                                                   : LW_DIRECT});
    });
  }

  Typed Run(Form form, uint64_t seed = 0, Typed (*run)(const Case&) = RunEverywhere) const {
    const Packed filter = Filter(form);
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
      Conv2dOptions o = options;
      o.scale = scale ? &in[2] : nullptr;
      o.bias = bias ? &in[3] : nullptr;
      o.residual = residual ? &in[4] : nullptr;
      o.residual_scale = residual_scale ? &in[5] : nullptr;
      Mirror on(device);
      const Tensor& f = form == Form::kPlain ? in[1] : on(filter.tensor());
      return on.Finish(transposed ? conv_transpose2d(device, in[0], f, y, o)
                                  : conv2d(device, in[0], f, y, o));
    };
    const Typed none = Array::Filled({}, 0);
    return run({{x, w, scale.value_or(none), bias.value_or(none), residual.value_or(none),
                 residual_scale.value_or(none)},
                {Array::Filled(OutputShape(), 7), dtype},
                op,
                false,
                seed});
  }

  /// The input that a tap reads along an axis, or nothing if the tap is not in the window.
  std::optional<int64_t> InputOf(int axis, int64_t output, int64_t tap) const {
    const int64_t stride = options.stride[axis],
                  offset = tap * options.dilation[axis] - options.padding[axis];
    if (!transposed) return output * stride + offset;
    return (output - offset) % stride == 0 ? std::optional((output - offset) / stride)
                                           : std::nullopt;
  }

  double X(int64_t image, int64_t row, int64_t col, int64_t channel) const {
    if (row < 0 || row >= x.shape[1] || col < 0 || col >= x.shape[2]) return 0;
    return x.values[((image * x.shape[1] + row) * x.shape[2] + col) * x.shape[3] + channel];
  }

  /// Calls `body(x, w)` through the window of element `index` of y.
  template <class Body>
  void ForEachProduct(const Shape& y, int64_t index, const Body& body) const {
    const int64_t output = index % y[3], pixel = index / y[3], inputs = w.shape[3];
    const int64_t first = output / (y[3] / options.groups) * inputs, taps = w.shape[1] * w.shape[2];
    for (int64_t tap = 0; tap < taps; ++tap) {
      const auto row = InputOf(0, pixel / y[2] % y[1], tap / w.shape[2]);
      const auto col = InputOf(1, pixel % y[2], tap % w.shape[2]);
      for (int64_t i = 0; row && col && i < inputs; ++i)
        body(X(pixel / y[2] / y[1], *row, *col, first + i),
             w.values[(output * taps + tap) * inputs + i]);
    }
  }

  /// The header's arithmetic, for any activation but the smooth ones.
  Typed Reference() const {
    const Shape shape = OutputShape();
    const auto spread = [&](const Extra& extra, float absent) {
      return extra.value_or(Array::Filled({}, absent)).BroadcastTo(shape).Floats().values;
    };
    const auto s = spread(scale, 1), b = spread(bias, -0.0f), r = spread(residual, -0.0f),
               rs = spread(residual_scale, 1);
    std::vector<double> values(Count(shape));
    for (int64_t i = 0; i < Count(shape); ++i) {
      float total = -0.0f, chain = 0;
      int k = 0;
      ForEachProduct(shape, i, [&](double a, double weight) {
        if (k > 0 && k % 256 == 0) total += std::exchange(chain, 0);
        chain = std::fma(static_cast<float>(a), static_cast<float>(weight), chain);
        ++k;
      });
      float v = std::fma(r[i], rs[i], std::fma(total + chain, s[i], b[i]));
      if (options.activation == LW_LEAKY_RELU && v < 0) v *= static_cast<float>(options.slope);
      values[i] =
          std::clamp<double>(v, options.activation == LW_RELU ? 0 : options.min, options.max);
    }
    return {shape, dtype, values};
  }
};

Layer RandomLayer(Random& random, const Shape& x, const Shape& w, lw_dtype dtype = LW_F32) {
  return {RandomValues(random, x, dtype),
          RandomValues(random, w, dtype),
          {.groups = x[3] / std::max<int64_t>(w[3], 1)}};
}

Layer AnyLayer(Random& random, uint64_t seed, bool transposed) {
  // Half of the layers have whole vectors of f32, which the fused epilogue takes.
  const bool is_usual = seed % 2 == 0, is_depthwise = seed % 8 >= 6;
  const int64_t groups = is_depthwise    ? (is_usual ? 16 * random.Int(1, 3) : random.Int(2, 20))
                         : seed % 8 >= 4 ? random.Int(2, 3)
                                         : 1;
  const int64_t inputs = is_depthwise ? 1 : random.Int(1, seed % 3 == 0 ? 70 : 6);
  const int64_t outputs = is_depthwise ? (seed % 3 == 2 ? 2 : 1)
                          : is_usual   ? 16 * random.Int(1, groups > 1 ? 1 : 5)
                                       : random.Int(1, 21);
  const auto type = [&] { return is_usual ? LW_F32 : kFloatTypes[random.Int(0, 2)]; };
  Shape x = {random.Int(1, 2), 0, 0, groups * inputs}, w = {groups * outputs, 0, 0, inputs};
  Conv2dOptions o = {.groups = groups};
  for (int i = 0; i < 2; ++i) {
    w[i + 1] = seed % 16 == 6 ? 3 : random.Int(1, 4);
    o.stride[i] = seed % 16 == 6 ? 1 : random.Int(1, 3);
    o.dilation[i] = seed % 5 == 0 ? random.Int(1, 3) : 1;
    const int64_t span = (w[i + 1] - 1) * o.dilation[i] + 1;
    o.padding[i] = random.Int(0, transposed ? (span - 1) / 2 : 2);
    o.padding[i + 2] = random.Int(0, transposed ? span / 2 : 2);
    if (transposed) o.output_padding[i] = random.Int(0, std::max(o.stride[i], o.dilation[i]) - 1);
    x[i + 1] = transposed ? random.Int(1, 4) : span + random.Int(0, 6);
  }
  o.activation = std::array{LW_NO_ACTIVATION, LW_RELU, LW_CLAMP, LW_LEAKY_RELU}[random.Int(0, 3)];
  if (o.activation == LW_CLAMP) o.min = -0.5, o.max = 0.75;
  Layer layer = {RandomValues(random, x, type()), RandomValues(random, w, type()), o, transposed,
                 type()};
  const auto maybe = [&](const Shape& shape) {
    return random.Coin() ? Extra(RandomValues(random, RandomBroadcastSource(random, shape), type()))
                         : std::nullopt;
  };
  layer.scale = maybe({w[0]});
  layer.bias = maybe({w[0]});
  layer.residual = maybe(layer.OutputShape());
  if (layer.residual && !is_usual) layer.residual_scale = maybe({w[0]});
  return layer;
}

void ExpectReference(const Layer& layer, uint64_t seed = 0) {
  const Typed want = layer.Reference();
  EXPECT_TRUE(SameValues(layer.Run(Form::kPlain, seed), want));
  EXPECT_TRUE(SameValues(layer.Run(Form::kPacked, seed + 1), want));
}

TEST(ConvOfFloats, MatchesItsDefinitionPlainOrPacked) {
  ForEachSeed(32, [](Random& random, uint64_t seed) {
    ExpectReference(AnyLayer(random, seed, false), seed);
  });
}

TEST(ConvOfFloats, TransposedMatchesItsDefinition) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    ExpectReference(AnyLayer(random, seed, true), seed);
  });
}

TEST(ConvOfFloats, TakesSignalsEmptyWindowsAndWindowsOfSeveralChains) {
  Random random(1);
  Layer signal = RandomLayer(random, {1, 1, 300, 3}, {5, 1, 7, 3});
  signal.options.dilation[1] = 9;
  ExpectReference(signal);
  ExpectReference(RandomLayer(random, {1, 17, 19, 16}, {16, 17, 17, 1}));
  Layer empty = RandomLayer(random, {1, 4, 4, 0}, {16, 3, 3, 0});
  empty.options.groups = 1;
  empty.bias = RandomValues(random, {16}, LW_F32);
  for (const Form form : {Form::kPlain, Form::kPacked, Form::kWinograd, Form::kSmallTiles})
    EXPECT_TRUE(SameValues(empty.Run(form), empty.Reference()));
}

TEST(ConvOfFloats, TakesWideImagesWithFewOutputs) {
  ForEachSeed(8, [](Random& random, uint64_t seed) {
    const int64_t groups = seed % 3 == 2 ? 2 : 1, inputs = seed % 4 < 2 ? 35 : 2;
    Layer layer =
        RandomLayer(random, {2, random.Int(1, 3), random.Int(17, 40), groups * inputs},
                    {groups * static_cast<int64_t>(seed + 1), 3, 3, inputs}, kFloatTypes[seed % 3]);
    layer.transposed = seed % 2 == 0;
    for (int i = 0; i < 2; ++i) {
      layer.options.stride[i] = seed % 4 == 2 ? 2 : 1;
      layer.options.padding[i] = layer.options.padding[i + 2] = layer.options.dilation[i] =
          seed == 5 ? 7 : 1;
    }
    ExpectReference(layer, seed);
  });
}

TEST(ConvOfFloats, GivesAPixelTheBitsOfGemmOnItsWindow) {
  Random random(2);
  const Layer layer = RandomLayer(random, {2, 5, 5, 40}, {19, 3, 3, 40});
  const std::vector<float> whole = layer.Run(Form::kPacked).Floats().values;
  Layer alone = layer;
  alone.x = {{1, 3, 3, 40}, LW_F32, std::vector<double>(360)};
  for (int64_t i = 0; i < 360; ++i)
    alone.x.values[i] = layer.X(1, 2 + i / 120, 2 + i / 40 % 3, i % 40);
  const std::vector<float> last(whole.end() - 19, whole.end());
  EXPECT_TRUE(SameBits(alone.Run(Form::kPlain).Floats().values, last));
  const Array window = alone.x.Floats(), w = layer.w.Floats(), product = Array::Filled({1, 19}, 0);
  ASSERT_TRUE(Ok(gemm({}, Tensor(window.values.data(), {1, 360}),
                      Tensor(w.values.data(), {19, 360}).transposed(), product.tensor())));
  EXPECT_TRUE(SameBits(product.values, last));
}

TEST(ConvOfFloats, AppliesSmoothActivationsAsTheirOwnOpsDo) {
  Random random(3);
  Layer layer = RandomLayer(random, {1, 6, 7, 3}, {16, 2, 2, 3});
  layer.residual = RandomValues(random, layer.OutputShape(), LW_F32);
  const Array before = layer.Reference().Floats(), want = Array::Filled(before.shape, 0);
  for (const auto& [activation, function] :
       {std::pair{LW_GELU, &gelu}, {LW_GELU_TANH, gelu_tanh}, {LW_SILU, silu}}) {
    ASSERT_TRUE(Ok(function({}, before.tensor(), want.tensor(), {})));
    layer.options.activation = activation;
    EXPECT_TRUE(SameValues(layer.Run(Form::kPlain), want));
  }
}

/// Within the header's bound; and near direct sums in the mean, which that bound alone would miss.
void ExpectWinograd(const Layer& layer, Form form, const Typed& got) {
  const Typed direct = layer.Reference();
  const Shape& y = got.shape;
  const auto k = static_cast<double>(layer.w.shape[3]);
  const bool is_small = form == Form::kSmallTiles;
  const double factor =
      is_small ? 65 * (std::min(k, 64.0) + k / 64 + 8) : 600 * (std::min(k, 256.0) + k / 256 + 24);
  double ours = 0, theirs = 0;
  for (int64_t i = 0; i < Count(y); ++i) {
    double exact = 0;
    layer.ForEachProduct(y, i, [&](double a, double w) { exact += a * w; });
    // No weight or input is above 1.
    ASSERT_LE(std::abs(got.values[i] - exact), factor * 0x1p-24 * k);
    ours += std::abs(got.values[i] - exact);
    theirs += std::abs(direct.values[i] - exact);
  }
  EXPECT_LT(ours, (is_small ? 1.5 : 8) * theirs);
}

TEST(ConvOfFloats, WinogradStaysWithinItsError) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    const Form form = seed < 12 ? Form::kWinograd : Form::kSmallTiles;
    const int64_t inputs = seed % 12 == 1 ? 270 : random.Int(8, 40), side = inputs == 270 ? 5 : 13;
    Layer layer =
        RandomLayer(random, {random.Int(1, 2), random.Int(3, side), random.Int(3, side), inputs},
                    {seed % 2 == 0 ? 16 * random.Int(1, 3) : random.Int(8, 30), 3, 3, inputs},
                    seed % 4 == 3 ? LW_F16 : LW_F32);
    for (int64_t& padding : layer.options.padding) padding = random.Int(0, 2);
    const Typed got = layer.Run(form, seed);
    if (layer.x.dtype == LW_F32) ExpectWinograd(layer, form, got);

    // The last image has the same bits alone, in f32, and before an epilogue.
    const int64_t each = Count(got.shape) / got.shape[0];
    layer.x.shape[0] = 1;
    layer.x.values.erase(layer.x.values.begin(), layer.x.values.end() - Count(layer.x.shape));
    layer.x.dtype = layer.w.dtype = LW_F32;
    layer.residual = RandomValues(random, layer.OutputShape(), LW_F32);
    layer.options.activation = LW_RELU;
    Array want = layer.residual->Floats();
    for (int64_t i = 0; i < each; ++i)
      want.values[i] =
          std::max(want.values[i] + static_cast<float>(got.values.end()[i - each]), 0.0f);
    EXPECT_TRUE(SameValues(layer.Run(form, seed), want));
  });
}

TEST(ConvOfFloats, WinogradKeepsInfinitiesAndOverflowsWithinTheirWindows) {
  Random random(4);
  for (const double value : {double{INFINITY}, double{NAN}, double{FLT_MAX}}) {
    Layer layer = RandomLayer(random, {1, 7, 7, 33}, {20, 3, 3, 33});
    layer.x.values[(2 * 7 + 2) * 33 + 5] = value;
    const Typed want = layer.Reference();
    for (const Form form : {Form::kWinograd, Form::kSmallTiles}) {
      const Typed got = layer.Run(form);
      for (size_t i = 0; i < got.values.size(); ++i) {
        ASSERT_EQ(std::isfinite(got.values[i]), std::isfinite(want.values[i])) << value;
        ASSERT_EQ(std::isnan(got.values[i]), std::isnan(want.values[i])) << value;
      }
    }
  }
}

TEST(ConvOfFloats, OpensFrozenFiltersAndPacksThemAgain) {
  Random random(5);
  Layer layer = RandomLayer(random, {1, 5, 6, 2}, {17, 3, 3, 2}, LW_F16);
  for (const auto& [form, name] : {std::pair{Form::kPacked, "direct"},
                                   {Form::kWinograd, "winograd"},
                                   {Form::kSmallTiles, "winograd-2x2"}}) {
    std::ifstream file(std::string(LW_FROZEN_DIR "/filter-v1-") + name + ".bin", std::ios::binary);
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    for (int i = 0; i < 17 * 18; ++i) layer.w.values[i] = (i * 7 % 251 - 125) / 64.0;
    EXPECT_EQ(layer.Filter(form).Copy(), bytes);
    Tensor filter;
    ASSERT_TRUE(Ok(open_packed({}, bytes.data(), bytes.size(), filter)));
    const Array y = Array::Filled(layer.OutputShape(), 0);
    ASSERT_TRUE(Ok(conv2d({}, Place(layer.x).tensor(), filter, y.tensor())));
    EXPECT_TRUE(SameValues(y, layer.Run(form)));
  }
}

TEST(ConvOfFloats, RefusesWhatItCannotDo) {
  Random random(6);
  const Layer layer = RandomLayer(random, {1, 5, 5, 4}, {6, 3, 3, 4});
  const Array image = layer.x.Floats(), weights = layer.w.Floats();
  const Tensor x = image.tensor(), w = weights.tensor();
  const Untouchable y({1, 3, 3, 6}), larger({1, 7, 7, 6});
  const Packed winograd = layer.Filter(Form::kWinograd);
  EXPECT_TRUE(Refused(conv2d({}, x, w, larger), "y is 1x7x7x6 but must be 1x3x3x6"));
  EXPECT_TRUE(Refused(conv2d({}, x, w, y, {.groups = 2}), "x has 4 channels"));
  EXPECT_TRUE(Refused(conv2d({}, x, w, y, {.dilation = {3, 1}}), "the kernel spans 7 rows"));
  EXPECT_TRUE(Refused(conv2d({}, x, w, y, {.zero_point = 1}), "zero_point is set"));
  EXPECT_TRUE(Refused(conv2d({}, x, w, y, {.activation = 7}), "names none"));
  EXPECT_TRUE(Refused(conv2d({}, x, w, y, {.max = 6}), "not a clamp"));
  EXPECT_TRUE(
      Refused(conv2d({}, x, w, y, {.activation = LW_CLAMP, .min = 1, .max = 0}), "above its max"));
  EXPECT_TRUE(Refused(conv2d({}, x, w, y, {.output_padding = {1, 0}}), "is for conv_transpose2d"));
  EXPECT_TRUE(Refused(conv2d({}, x, winograd.tensor(), y, {.stride = {2, 2}}), "stride must be 1"));
  EXPECT_TRUE(Refused(gemm({}, x, winograd.tensor(), y), "b is a filter, and not a matrix"));
  EXPECT_TRUE(Refused(conv_transpose2d({}, x, winograd.tensor(), larger), "only conv2d takes"));
  EXPECT_TRUE(Refused(conv_transpose2d({}, x, w, larger, {.output_padding = {0, 1}}),
                      "output_padding is 1"));
  EXPECT_TRUE(Refused(conv_transpose2d({}, x, w, y, {.padding = {4, 0, 3, 0}}),
                      "takes all of the output's 7 rows"));
  const auto packing = [&](const Tensor& filter, const FilterOptions& options) {
    return Packed::Attempt([&](auto&&... to) { return pack_filter({}, filter, to..., options); });
  };
  EXPECT_TRUE(Refused(packing(x, {.algorithm = LW_WINOGRAD}), "is for 3x3 kernels"));
  EXPECT_TRUE(Refused(packing(w, {.weight_bits = 4}), "weight_bits is set"));
}

TEST(ConvOfFloatsAtScale, GivesTheSameBitsInEveryOrderAndBlocking) {
  Random random(7);
  for (const auto& [x, w] : {std::pair<Shape, Shape>{{1, 18, 70, 8}, {32, 3, 3, 8}},
                             {{2, 5, 5, 40}, {290, 2, 2, 40}},
                             {{1, 9, 75, 48}, {48, 3, 3, 1}}}) {
    Layer layer = RandomLayer(random, x, w);
    std::ranges::fill(layer.options.padding, 1);
    EXPECT_TRUE(SameValues(layer.Run(Form::kPacked, 0, RunInEveryOrder), layer.Reference()));
    if (w[3] != 8) continue;
    for (const Form form : {Form::kWinograd, Form::kSmallTiles})
      ExpectWinograd(layer, form, layer.Run(form, 0, RunInEveryOrder));
  }
}

TEST(ConvOfFloatsAtScale, NeedsUnder8MiBOfScratchAtAnySize) {
  Report report;
  BorrowedDevice planner;
  ASSERT_TRUE(Ok(planner.borrow({}, {.report = &report, .dry_run = 1})));
  const auto dense = [](const Shape& shape) {
    return Tensor(lw_dense_tensor(nullptr, LW_F16, 4, shape.data()));
  };
  for (const int64_t channels : {3, 256, 4096}) {
    for (const auto& [kernel, groups] :
         {std::pair<int64_t, int64_t>{1, 1}, {3, 1}, {7, 1}, {31, channels}}) {
      const Tensor x = dense({4, 20000, 30000, channels}),
                   w = dense({channels, kernel, kernel, channels / groups});
      const int64_t pad = kernel / 2;
      const Conv2dOptions options = {.padding = {pad, pad, pad, pad}, .groups = groups};
      EXPECT_TRUE(Ok(conv2d(planner, x, w, x, options)));
      EXPECT_TRUE(Ok(conv_transpose2d(planner, x, w, x, options)));
      if (kernel != 3) continue;
      size_t bytes = 0;
      Tensor filter;
      for (const lw_conv_algorithm tiles : {LW_WINOGRAD, LW_WINOGRAD_2X2}) {
        ASSERT_TRUE(Ok(pack_filter(planner, w, nullptr, bytes, filter, {.algorithm = tiles})));
        EXPECT_TRUE(Ok(conv2d(planner, x, filter, x, options)));
      }
    }
  }
  EXPECT_LT(report.workspace_bytes, 8 << 20);
}

}  // namespace
}  // namespace lanewise::test
