// What the elementwise functions share: layouts, broadcasting, element types and refusals.
#include <algorithm>
#include <cmath>
#include <deque>

#include "ops/memory_orders.h"
#include "support/digest.h"
#include "support/math_functions.h"

namespace lanewise::test {
namespace {

Tensor Typed(const void* data, lw_dtype dtype, int64_t count) {
  return lw_dense_tensor(data, dtype, 1, &count);
}

/// A 16-bit format, worked out from its definition.
struct HalfFormat {
  lw_dtype dtype;
  int fraction_bits;

  int infinity() const { return 0x7FFF >> fraction_bits << fraction_bits; }

  /// Of a magnitude's bits, taking infinity's as the next power of two.
  double Magnitude(int bits) const {
    const int field = bits >> fraction_bits, fraction = bits - (field << fraction_bits);
    const int bias = (1 << (14 - fraction_bits)) - 1;
    return std::ldexp(fraction + (field > 0 ? 1 << fraction_bits : 0),
                      std::max(field, 1) - bias - fraction_bits);
  }

  double Value(uint16_t word) const {
    const int bits = word & 0x7FFF;
    const double magnitude = bits > infinity()    ? NAN
                             : bits == infinity() ? INFINITY
                                                  : Magnitude(bits);
    return word > 0x7FFF ? -magnitude : magnitude;
  }

  std::vector<float> Values(const std::vector<uint16_t>& words) const {
    std::vector<float> values(words.size());
    std::ranges::transform(words, values.begin(),
                           [&](uint16_t w) { return static_cast<float>(Value(w)); });
    return values;
  }
};

constexpr HalfFormat kHalves[] = {{LW_F16, 10}, {LW_BF16, 7}};

std::vector<uint16_t> EveryWord() {
  std::vector<uint16_t> words(1 << 16);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

void ExpectExp(const Array& x, uint64_t seed) {
  const Op op = [](DeviceRef device, Inputs in, const Tensor& y) { return exp(device, in[0], y); };
  const std::vector<float> y = MapEverywhere(x, op, seed);
  for (size_t i = 0; i < y.size(); ++i) {
    ASSERT_LE(support::UlpError(y[i], std::exp(double{x.values[i]})), 1) << "element " << i;
  }
}

TEST(Elementwise, TakesAnyShapeAndLayout) {
  ForEachSeed(20, [](Random& random, uint64_t seed) {
    ExpectExp(Array::Uniform(random, RandomShape(random, 0, 8, 3), -5, 5), seed);
    ExpectExp(Array::Uniform(random, {3, random.Int(30, 600)}, -5, 5), seed);
  });
}

TEST(Elementwise, HandlesEveryHeadAndTail) {
  ForEachSeed(35, [](Random& random, uint64_t seed) {
    for (const int64_t base : {0, 256})
      ExpectExp(Array::Uniform(random, {base + static_cast<int64_t>(seed)}), seed);
  });
}

TEST(Elementwise, SplitsBetweenThreads) {
  Random random(1);
  ExpectExp(Array::Uniform(random, {3, 17001}, -100, 90), 0);
}

TEST(Elementwise, BroadcastsBothArguments) {
  ForEachSeed(40, [](Random& random, uint64_t seed) {
    Shape shape = RandomShape(random, 0, 3, 4);
    shape.push_back(random.Int(1, seed % 2 == 0 ? 9 : 300));
    const bool in_place = random.Coin();
    const Array a =
        Array::Uniform(random, in_place ? shape : RandomBroadcastSource(random, shape), -99, 99);
    const Array b = Array::Uniform(random, RandomBroadcastSource(random, shape));
    const Op op = [](DeviceRef device, Inputs in, const Tensor& y) {
      return fmod(device, in[0], in[1], y);
    };
    std::vector<float> want = a.BroadcastTo(shape).values;
    std::ranges::transform(want, b.BroadcastTo(shape).values, want.begin(),
                           [](float x, float y) { return std::fmod(x, y); });
    EXPECT_TRUE(SameBits(
        RunEverywhere({{a, b}, Array::Filled(shape, 7), op, in_place, seed}).Floats().values,
        want));
  });
}

void ExpectConversion(Random& random, const Shape& shape, lw_dtype from, lw_dtype to) {
  SCOPED_TRACE(::testing::PrintToString(shape));
  const Op op = [](DeviceRef device, Inputs in, const Tensor& y) {
    return convert(device, in[0], y);
  };
  const test::Typed x(Array::Uniform(random, shape, -99, 99), from);
  EXPECT_TRUE(
      SameValues(RunInEveryOrder({{x}, {Array::Filled(shape, 7), to}, op}), {shape, to, x.values}));
}

TEST(Convert, TransposesEveryWidthOfElementWithAnyTail) {
  constexpr lw_dtype kTypes[] = {LW_F32, LW_F64, LW_F16};
  ForEachSeed(18, [&](Random& random, uint64_t seed) {
    const int64_t most = seed < 9 ? 12 : 70;
    ExpectConversion(random, {random.Int(1, most), random.Int(1, most)}, kTypes[seed % 3],
                     kTypes[seed / 3 % 3]);
  });
}

TEST(ElementwiseAtScale, CoversEachTileOnce) {
  Random random(2);
  for (const Shape& shape : {Shape{131, 260}, Shape{7001, 3}, Shape{3, 7001}, Shape{2, 37, 9, 41}})
    ExpectConversion(random, shape, LW_F32, shape[0] == 3 ? LW_F64 : LW_BF16);
  const Op op = [](DeviceRef device, Inputs in, const Tensor& y) {
    return fmod(device, in[0], in[1], y);
  };
  for (const auto& [shape, own] : {std::pair<Shape, Shape>{{5000, 3}, {3}},
                                   {{5000, 3}, {5000, 1}},
                                   {{31, 600}, {600}},
                                   {{31, 600}, {}},
                                   {{3, 40, 9, 17}, {40, 1, 1}}}) {
    const Array a = Array::Uniform(random, shape, -99, 99), b = Array::Uniform(random, own, 1, 2);
    Array want = b.BroadcastTo(shape);
    std::ranges::transform(a.values, want.values, want.values.begin(),
                           [](float x, float y) { return std::fmod(x, y); });
    EXPECT_TRUE(SameValues(RunInEveryOrder({{a, b}, Array::Filled(shape, 7), op, true}), want));
  }
}

TEST(Elementwise, StaysInsideTensorsOfEveryType) {
  constexpr std::pair<lw_dtype, int64_t> kTypes[] = {
      {LW_F32, 4}, {LW_F64, 8}, {LW_F16, 2}, {LW_BF16, 2}};
  ForEachSeed(100, [&](Random& random, uint64_t) {
    const int64_t count = random.Int(1, 300);
    const auto against =
        random.Coin() ? GuardedBytes::Against::kStart : GuardedBytes::Against::kEnd;
    std::deque<GuardedBytes> memory;
    const auto make = [&](std::pair<lw_dtype, int64_t> type) {
      const int64_t stride = random.Coin() ? 1 : random.Coin() ? -1 : 3;
      const int64_t last = (count - 1) * std::abs(stride) * type.second;
      std::byte* start = memory.emplace_back(last + type.second, against).data();
      Tensor tensor = Typed(start + (stride < 0 ? last : 0), type.first, count);
      tensor.strides[0] = stride;
      return tensor;
    };
    const auto type = kTypes[random.Int(0, 3)];
    const Tensor a = make(type), b = make(type), y = make(type),
                 other = make(kTypes[random.Int(0, 3)]);
    // Multiples of a 3-4-5 triangle are exact in every type.
    Array sides[3] = {Array::Filled({count}, 3), Array::Filled({count}, 4),
                      Array::Filled({count}, 5)};
    for (int64_t i = 0; i < count; ++i) {
      for (Array& side : sides) side.values[i] *= static_cast<float>(i % 47);
    }
    ForEachIsa(1, [&](DeviceRef device) {
      Array got = Array::Filled({count}, NAN);
      for (const Status& status :
           {convert(device, sides[0].tensor(), a), convert(device, sides[1].tensor(), b),
            convert(device, got.tensor(), y), hypot(device, a, b, y), convert(device, y, other),
            convert(device, other, got.tensor())}) {
        ASSERT_TRUE(Ok(status));
      }
      EXPECT_TRUE(SameBits(got.values, sides[2].values));
    });
  });
}

TEST(Elementwise, ComputesHalvesInF32AndRoundsOnce) {
  const std::vector<uint16_t> x = EveryWord();
  const int64_t count = std::ssize(x);
  for (const HalfFormat& format : kHalves) {
    std::vector<float> wide = format.Values(x);
    std::vector<uint16_t> want(x.size());
    ASSERT_TRUE(Ok(tanh({}, Typed(wide.data(), LW_F32, count), Typed(wide.data(), LW_F32, count))));
    ASSERT_TRUE(Ok(
        convert({}, Typed(wide.data(), LW_F32, count), Typed(want.data(), format.dtype, count))));
    ForEachIsa(3, [&](DeviceRef device) {
      std::vector<uint16_t> y = x;
      const Tensor tensor = Typed(y.data(), format.dtype, count);
      ASSERT_TRUE(Ok(tanh(device, tensor, tensor)));
      EXPECT_TRUE(SameBits(format.Values(y), format.Values(want)));
    });
  }
}

TEST(Convert, WidensEveryHalfExactly) {
  const std::vector<uint16_t> x = EveryWord();
  for (const HalfFormat& format : kHalves) {
    ForEachIsa(1, [&](DeviceRef device) {
      Array y = Array::Filled({std::ssize(x)}, 0);
      ASSERT_TRUE(Ok(convert(device, Typed(x.data(), format.dtype, std::ssize(x)), y.tensor())));
      EXPECT_TRUE(SameBits(y.values, format.Values(x)));
    });
  }
}

template <class T>
void ExpectNearestEven(const HalfFormat& format) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> x = {Limits::quiet_NaN(),
                      std::bit_cast<T>(~decltype(support::CanonicalBits(T{})){0}),
                      Limits::infinity(), Limits::max(), -Limits::denorm_min()};
  std::vector<float> want = {NAN, NAN, INFINITY, INFINITY, -0.0f};
  // Each midpoint, and the closest values on either side of it.
  for (int below = 0; below < format.infinity(); ++below) {
    const auto middle = static_cast<T>((format.Magnitude(below) + format.Magnitude(below + 1)) / 2);
    const T sign = below % 3 == 0 ? -1 : 1;
    x.insert(x.end(), {sign * std::nextafter(middle, T{0}), sign * middle,
                       sign * std::nextafter(middle, Limits::infinity())});
    for (const int bits : {below, below + below % 2, below + 1})
      want.push_back(static_cast<float>(sign * format.Value(bits)));
  }
  ForEachIsa(1, [&](DeviceRef device) {
    std::vector<uint16_t> y(x.size());
    ASSERT_TRUE(Ok(convert(device, Tensor(x.data(), {std::ssize(x)}),
                           Typed(y.data(), format.dtype, std::ssize(x)))));
    EXPECT_TRUE(SameBits(format.Values(y), want));
  });
}

TEST(Convert, RoundsOnceToNearestEven) {
  for (const HalfFormat& format : kHalves) {
    ExpectNearestEven<float>(format);
    ExpectNearestEven<double>(format);
  }
}

TEST(Elementwise, RefusesWrongTypesShapesAndOverlaps) {
  const Untouchable x({4, 8}), y({4, 8}), row({7});
  const auto as = [](Tensor tensor, lw_dtype dtype) {
    tensor.dtype = dtype;
    return tensor;
  };
  EXPECT_TRUE(Refused(log({}, as(x, LW_I32), y), "log: x is i32 but must be f32, f64, f16 or bf16",
                      LW_UNSUPPORTED));
  EXPECT_TRUE(
      Refused(silu({}, as(x, LW_F64), y), "x is f64 but must be f32, f16 or bf16", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(pow({}, x, as(x, LW_F16), y), "b is f16 but must be f32", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(convert({}, x, as(y, LW_U8)), "y is u8", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(pow({}, x, row, y), "pow: b is 7, which does not broadcast to 4x8"));
  EXPECT_TRUE(Refused(pow({}, x, Typed(Tensor(y).data, LW_F32, 8), y), "y overlaps b"));
  EXPECT_TRUE(Refused(convert({}, x, Untouchable({8, 4})), "y is 8x4 but x is 4x8"));
  EXPECT_TRUE(Refused(pow({}, x, Untouchable({8, 4}), y), "b is 8x4, which does not broadcast"));
  EXPECT_TRUE(Refused(convert({}, x, as(x, LW_F16)), "y overlaps x"));
  EXPECT_TRUE(Refused(sincos({}, x, y, y), "cosine overlaps sine"));
}

TEST(ElementwiseAtScale, StreamsALargeUnalignedOutput) {
  constexpr int64_t kCount = (1 << 23) + 37;
  Random random(1);
  const Array x = Array::Uniform(random, {kCount}, 0, 9);
  std::vector<float> want = x.values;
  for (float& value : want) value = std::sqrt(value);
  ForEachIsa(3, [&](DeviceRef device) {
    const GuardedBytes y(kCount * sizeof(float));
    ASSERT_TRUE(Ok(sqrt(device, x.tensor(), Tensor(y.data<float>(), {kCount}))));
    EXPECT_TRUE(std::equal(want.begin(), want.end(), y.data<float>()));
  });
}

}  // namespace
}  // namespace lanewise::test
