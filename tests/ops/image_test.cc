// Pooling and resizing.
#include <algorithm>
#include <cfloat>

#include "ops/gemm_cases.h"
#include "ops/memory_orders.h"

namespace lanewise::test {
namespace {

double At(const Typed& x, int64_t image, int64_t row, int64_t col, int64_t channel) {
  return x.values[((image * x.shape[1] + row) * x.shape[2] + col) * x.shape[3] + channel];
}

/// Calls `body(i, image, row, col, channel)` for each element.
template <class Body>
void ForEachElement(const Shape& s, const Body& body) {
  for (int64_t i = 0; i < Count(s) && !::testing::Test::HasFailure(); ++i)
    body(i, i / s[3] / s[2] / s[1], i / s[3] / s[2] % s[1], i / s[3] % s[2], i % s[3]);
}

/// For each output along an axis, the inputs of its window that lie within x or its padding.
std::vector<Shape> Windows(const Pool2dOptions& o, int i, int64_t inputs) {
  const int64_t taps = o.window[i] == 0 ? inputs : o.window[i], end = inputs + o.padding[i + 2];
  const int64_t stride = o.stride[i] == 0 ? taps : o.stride[i],
                span = (taps - 1) * o.dilation[i] + 1;
  std::vector<Shape> windows;
  for (int64_t start = -o.padding[i];
       o.ceil_mode != 0 ? start < inputs && start + span - stride < end : start + span <= end;
       start += stride) {
    Shape& window = windows.emplace_back();
    for (int64_t at = start; at < std::min(start + span, end); at += o.dilation[i])
      window.push_back(at);
  }
  return windows;
}

/// Each result must be `max` or `sum` of its window's elements alone, to the bit.
void ExpectPooling(const Typed& x, const Pool2dOptions& o, bool averages, uint64_t seed,
                   Typed (*run)(const Case&) = RunEverywhere) {
  const std::vector<Shape> rows = Windows(o, 0, x.shape[1]), cols = Windows(o, 1, x.shape[2]);
  const Shape shape = {x.shape[0], std::ssize(rows), std::ssize(cols), x.shape[3]};
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    return (averages ? avg_pool2d : max_pool2d)(device, in[0], y, o);
  };
  const Typed got = run({{x}, {Array::Filled(shape, 7), x.dtype}, op, false, seed});
  std::vector<double> want(Count(shape));
  ForEachElement(shape, [&](int64_t i, int64_t image, int64_t row, int64_t col, int64_t channel) {
    std::vector<float> window;
    for (const int64_t down : rows[row]) {
      for (const int64_t across : cols[col]) {
        if (down >= 0 && down < x.shape[1] && across >= 0 && across < x.shape[2])
          window.push_back(static_cast<float>(At(x, image, down, across, channel)));
      }
    }
    want[i] = window.empty() ? -HUGE_VAL : std::ranges::max(window);
    if (!averages) return;
    float total = 0;
    ASSERT_TRUE(Ok(sum({}, Tensor(window.data(), {std::ssize(window)}), Tensor(&total, Shape()))));
    want[i] =
        total / static_cast<float>(o.count_include_pad != 0 ? rows[row].size() * cols[col].size()
                                                            : window.size());
  });
  EXPECT_TRUE(SameValues(got, {shape, x.dtype, want}));
}

TEST(Pool, ReducesEachWindow) {
  ForEachSeed(48, [](Random& random, uint64_t seed) {
    Shape shape = {random.Int(1, 2), 0, 0, random.Int(1, seed % 4 < 2 ? 4 : 70)};
    Pool2dOptions o = {.ceil_mode = random.Coin(), .count_include_pad = random.Coin()};
    for (int i = 0; i < 2; ++i) {
      o.window[i] = seed % 8 < 2 ? random.Int(8, 10) : random.Int(0, 3);
      o.stride[i] = random.Int(0, 3);
      if (o.window[i] > 0 && seed % 5 == 0) o.dilation[i] = random.Int(1, 3);
      const int64_t span = std::max<int64_t>((o.window[i] - 1) * o.dilation[i] + 1, 1);
      for (const int side : {i, i + 2}) o.padding[side] = random.Int(0, span - 1);
      shape[i + 1] = std::max<int64_t>(span - o.padding[i], 1) + random.Int(0, 8);
    }
    ExpectPooling(RandomValues(random, shape, kFloatTypes[seed % 3]), o, seed % 2 == 0, seed);
  });
}

TEST(Pool, TakesAWindowThatHasOnlyPadding) {
  const Pool2dOptions o = {.window = {1, 2}, .dilation = {1, 2}, .padding = {0, 1, 0, 1}};
  for (const bool averages : {false, true})
    ExpectPooling(Array::Filled({1, 1, 1, 2}, 3), o, averages, 0);
}

TEST(PoolAtScale, GivesTheSameBitsInEveryOrderAndOnAnyThreads) {
  Random random(1);
  const Typed x = RandomValues(random, {2, 31, 30, 40}, LW_F32);
  ExpectPooling(x, {.window = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}}, false, 0,
                RunInEveryOrder);
  ExpectPooling(x, {}, true, 0, RunInEveryOrder);
}

TEST(Pool, RefusesWhatItCannotDo) {
  const Array values = Array::Filled({1, 4, 4, 2}, 1);
  const Tensor x = values.tensor();
  const Untouchable y({1, 2, 2, 2});
  EXPECT_TRUE(Refused(max_pool2d({}, x, y), "y is 1x2x2x2 but must be 1x1x1x2"));
  EXPECT_TRUE(Refused(max_pool2d({}, x, y, {.window = {-1, 2}}), "window is -1"));
  EXPECT_TRUE(Refused(max_pool2d({}, x, y, {.window = {2, 5}}), "spans 5 columns"));
  EXPECT_TRUE(Refused(avg_pool2d({}, x, y, {.window = {2, 2}, .padding = {2, 0, 0, 0}}),
                      "padding is 2, outside 0 to 1"));
  EXPECT_TRUE(Refused(avg_pool2d({}, x, x, {.window = {1, 1}}), "overlap"));
}

Typed Resize(const Typed& x, int64_t height, int64_t width, const Resize2dOptions& o,
             uint64_t seed = 0) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    return resize2d(device, in[0], y, o);
  };
  return RunEverywhere(
      {{x}, Array::Filled({x.shape[0], height, width, x.shape[3]}, 7), op, false, seed});
}

double Coordinate(const Resize2dOptions& o, int64_t output, int64_t inputs, int64_t outputs) {
  const auto i = static_cast<double>(output), n = static_cast<double>(inputs),
             m = static_cast<double>(outputs);
  const double exact = o.coordinates == LW_HALF_PIXEL      ? ((2 * i + 1) * n - m) / (2 * m)
                       : o.coordinates == LW_ALIGN_CORNERS ? i * (n - 1) / std::max(m - 1, 1.0)
                                                           : i * n / m;
  const double nearest = std::floor(exact + (o.coordinates == LW_ASYMMETRIC ? 0 : 0.5));
  return std::clamp(o.mode == LW_NEAREST ? nearest : exact, 0.0, n - 1);
}

TEST(Resize, MatchesDoublePrecision) {
  ForEachSeed(36, [](Random& random, uint64_t seed) {
    const Resize2dOptions o = {.mode = static_cast<int32_t>(seed % 2),
                               .coordinates = static_cast<int32_t>(seed / 2 % 3)};
    const int64_t channels = seed % 7 == 0 ? 270 : random.Int(1, 20);
    const Typed x =
        RandomValues(random, {random.Int(1, 2), random.Int(1, 6), random.Int(1, 9), channels},
                     kFloatTypes[seed / 6 % 3]);
    const Typed y = Resize(x, random.Int(1, 7), seed % 7 == 1 ? 270 : random.Int(1, 12), o, seed);
    ForEachElement(
        y.shape, [&](int64_t i, int64_t image, int64_t row, int64_t col, int64_t channel) {
          const double down = Coordinate(o, row, x.shape[1], y.shape[1]),
                       across = Coordinate(o, col, x.shape[2], y.shape[2]);
          const auto along = [&](double line) {
            const auto at = [&](double place) {
              return At(x, image, std::lround(line), std::lround(place), channel);
            };
            return std::lerp(at(std::floor(across)), at(std::ceil(across)),
                             across - std::floor(across));
          };
          ASSERT_NEAR(
              y.values[i],
              std::lerp(along(std::floor(down)), along(std::ceil(down)), down - std::floor(down)),
              o.mode == LW_NEAREST ? 0 : 0x1p-21);
        });
  });
}

TEST(Resize, KeepsFlatImagesFlatAndInfinitiesInTheirPlace) {
  const Resize2dOptions o = {.mode = LW_LINEAR, .coordinates = LW_ALIGN_CORNERS};
  for (const float value : {FLT_MAX, 0.1f, FLT_TRUE_MIN, -0.0f, -INFINITY})
    EXPECT_TRUE(SameValues(Resize(Array::Filled({1, 3, 4, 1}, value), 10, 23, o),
                           Array::Filled({1, 10, 23, 1}, value)));
  EXPECT_TRUE(SameBits(Resize(Array{{1, 1, 3, 1}, {1, INFINITY, 3}}, 1, 5, o).Floats().values,
                       {1, INFINITY, INFINITY, INFINITY, 3}));
}

TEST(Resize, RefusesWhatItCannotDo) {
  const Array x = Array::Filled({1, 4, 4, 2}, 1);
  const Untouchable y({1, 2, 2, 2});
  EXPECT_TRUE(Refused(resize2d({}, x.tensor(), y, {.mode = 2}), "mode is 2"));
  EXPECT_TRUE(Refused(resize2d({}, x.tensor(), Untouchable({1, 2, 2, 3})), "must be 1x2x2x2"));
  EXPECT_TRUE(Refused(resize2d({}, Array::Filled({1, 0, 4, 2}, 1).tensor(), y), "x's height is 0"));
}

}  // namespace
}  // namespace lanewise::test
