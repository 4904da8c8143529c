#include <cfloat>

#include "ops/gemm_cases.h"

namespace lanewise::test {
namespace {

Typed Turned(const Typed& x, const Typed& positions, const RopeOptions& options,
             const Extra& factors = std::nullopt, uint64_t seed = 0) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    RopeOptions all = options;
    all.factors = factors ? &in[2] : nullptr;
    return rope(device, in[0], in[1], y, all);
  };
  return RunEverywhere({{x, positions, factors.value_or(positions)}, x, op, true, seed});
}

TEST(Rope, MatchesTheDefinitionAtAnyPosition) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    constexpr lw_dtype kTypes[] = {LW_F32, LW_F32, LW_F16, LW_BF16};
    const Shape rows = RandomShape(random, 0, 3, 3);
    const int64_t pairs = seed < 2 ? 131 : random.Int(1, 20),
                  rest = random.Coin() ? random.Int(1, 5) : 0, width = 2 * pairs + rest;
    Shape shape = rows;
    shape.push_back(width);
    const Typed x = RandomValues(random, shape, kTypes[seed / 2 % 4]),
                positions =
                    RandomIntegers(random, RandomBroadcastSource(random, rows), LW_I32,
                                   seed % 3 == 0 ? -9 : 999000, seed % 3 == 0 ? 9 : 1000000);
    const RopeOptions options = {.base = random.Coin() ? 1e4 : 5e5,
                                 .interleaved = static_cast<int64_t>(seed % 2),
                                 .rotated = rest == 0 ? 0 : 2 * pairs,
                                 .scale = random.Coin() ? 1 : random.Float(0.5, 1.5)};
    const Extra factors =
        random.Coin()
            ? Extra({Array::Uniform(random, {pairs}, 1, 8), random.Coin() ? LW_F32 : LW_F64})
            : std::nullopt;
    const Typed y = Turned(x, positions, options, factors, seed);
    const std::vector<double> position = positions.BroadcastTo(rows).values;
    for (int64_t row = 0; row < Count(rows); ++row) {
      const double *from = &x.values[row * width], *got = &y.values[row * width];
      ASSERT_TRUE(std::equal(from + 2 * pairs, from + width, got + 2 * pairs));
      for (int64_t pair = 0; pair < pairs; ++pair) {
        const int64_t i = options.interleaved ? 2 * pair : pair,
                      j = i + (options.interleaved ? 1 : pairs);
        const auto angle = static_cast<double>(position[row] *
                                               std::pow(static_cast<long double>(options.base),
                                                        -static_cast<long double>(pair) / pairs) /
                                               (factors ? factors->values[pair] : 1));
        const double bound = (x.dtype == LW_F32   ? 3e-7 + 1e-15 * std::abs(angle)
                              : x.dtype == LW_F16 ? 0x1p-10
                                                  : 0x1p-7) *
                             options.scale * std::hypot(from[i], from[j]);
        ASSERT_NEAR(got[i], options.scale * (from[i] * std::cos(angle) - from[j] * std::sin(angle)),
                    bound);
        ASSERT_NEAR(got[j], options.scale * (from[j] * std::cos(angle) + from[i] * std::sin(angle)),
                    bound);
      }
    }
  });
}

TEST(Rope, OverflowsOnlyWhereTheResultDoes) {
  const Typed one({}, LW_I32, {1});
  const Typed shrunk = Turned(Array::Filled({2}, FLT_MAX), one, {.scale = 0.5});
  EXPECT_NEAR(shrunk.values[1] / FLT_MAX, (std::cos(1) + std::sin(1)) / 2, 1e-6);
  const Typed grown = Turned(Array::Filled({2}, FLT_MAX), one, {.scale = 2});
  EXPECT_NEAR(grown.values[0] / FLT_MAX, 2 * (std::cos(1) - std::sin(1)), 1e-6);
  EXPECT_EQ(grown.values[1], INFINITY);
  EXPECT_TRUE(std::isnan(Turned(Array::Filled({2}, 1), one, {}, Array::Filled({1}, 0)).values[0]));
}

TEST(Rope, RefusesShapesAndOptionsThatDoNotFit) {
  const Untouchable x({2, 3, 8}), y({2, 3, 8}), odd({3, 7}), three({3}, LW_I32), two({2}, LW_I32),
      factors({8});
  EXPECT_TRUE(Refused(rope({}, x, two, y), "does not broadcast to 2x3"));
  EXPECT_TRUE(Refused(rope({}, odd, three, odd), "7 elements, which make no pairs"));
  EXPECT_TRUE(Refused(rope({}, x, three, y, {.rotated = 10}), "at most the width of 8"));
  EXPECT_TRUE(Refused(rope({}, x, three, y, {.base = 0}), "base is 0"));
  EXPECT_TRUE(Refused(rope({}, x, three, y, {.scale = 1e39}), "no finite f32"));
  EXPECT_TRUE(
      Refused(rope({}, x, three, y, {.factors = factors.get()}), "factors is 8 but must be 4"));
}

}  // namespace
}  // namespace lanewise::test
