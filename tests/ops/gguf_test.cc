#include <cfloat>

#include "ops/gguf_cases.h"

namespace lanewise::test {
namespace {

void ForEachFormat(const std::function<void(Random&, const GgufFormat&)>& body) {
  ForEachSeed(kGgufFormats.size(), [&](Random& random, uint64_t seed) {
    SCOPED_TRACE(kGgufFormats[seed].name);
    body(random, kGgufFormats[seed]);
  });
}

TEST(Gguf, HoldsEachWeightExactlyAtItsOwnSize) {
  ForEachFormat([](Random& random, const GgufFormat& format) {
    const Gguf w(random, format, 2 * format.length, 19);
    const Packed packed = w.Pack();
    EXPECT_EQ(packed.Copy().size(), 64 + 32 * 2 * format.bytes);
    EXPECT_EQ(lw_gguf_block_of(format.bits).length, format.length);
    EXPECT_EQ(lw_gguf_block_of(format.bits).bytes, format.bytes);
    EXPECT_TRUE(SameValues(Dequantized(packed.tensor()), w.Weights()));
  });
}

TEST(Gguf, PacksTheSameBytesEverywhereAndGivesThemBack) {
  ForEachFormat([](Random& random, const GgufFormat& format) {
    const Gguf w(random, format, 2 * format.length, 19);
    const std::vector<uint8_t> want = w.Pack().Copy();
    const Op round_trip = [&](DeviceRef device, Inputs in, const Tensor& y) {
      std::vector<int64_t> buffer(want.size() / 8, -1);
      size_t bytes = want.size();
      Tensor packed;
      Mirror on(device);
      const Status status =
          from_gguf(device, in[0], format.bits, on(buffer.data(), buffer.size()), bytes, packed);
      const Status finished = on.Finish(status.ok() ? to_gguf(device, packed, y) : status);
      if (buffer[0] != -1) {  // A dry run writes nothing.
        EXPECT_EQ(std::memcmp(buffer.data(), want.data(), bytes), 0);
      }
      return finished;
    };
    const Typed y(Array::Filled(w.Bytes().shape, 7), LW_U8);
    const Case plain = {
        .inputs = {w.Bytes()}, .output = y, .op = round_trip, .levels = Levels::kNone};
    EXPECT_TRUE(SameValues(RunEverywhere(plain), w.Bytes()));
  });
}

TEST(GgufGemm, MatchesTheSpecifiedArithmetic) {
  ForEachFormat([](Random& random, const GgufFormat& format) {
    const int64_t k = format.length == 32 ? 288 : 512;
    const Gguf w(random, format, k, random.Int(1, 20));
    for (const int64_t m : {int64_t{1}, random.Int(2, 3)}) {
      Typed a = RandomValues(random, {m, k}, m == 1 ? LW_F32 : LW_F16);
      for (int i = 0; i < 5; ++i) a.values[random.Int(0, m * k - 1)] = 300;
      EXPECT_TRUE(SameValues(Multiplied(a, w.Pack().tensor(), {}, m), w.Times(a)));
    }
  });
}

TEST(GgufGemmAtScale, MatchesItOnEveryTileAndStream) {
  ForEachFormat([](Random& random, const GgufFormat& format) {
    const int64_t m = format.bits == LW_Q4_0 ? 131 : 15;
    for (const auto [rows, k, n] :
         {std::array<int64_t, 3>{m, 768, 33}, {1, 256, random.Int(65, 160)}}) {
      const Gguf w(random, format, k, n);
      const Typed a = RandomValues(random, {rows, k}, LW_F32);
      EXPECT_TRUE(SameValues(Multiplied(a, w.Pack().tensor()), w.Times(a)));
    }
  });
}

TEST(Gguf, SumsNothingToZero) {
  Random random(1);
  const Packed packed = Gguf(random, kGgufFormats[7], 0, 19).Pack();
  for (const int64_t m : {1, 5})
    EXPECT_TRUE(SameValues(Multiplied(Array::Filled({m, 0}, 0), packed.tensor()),
                           Array::Filled({m, 19}, 0)));
}

TEST(Gguf, SumsTheLargestCodesWithoutWrapping) {
  ForEachFormat([](Random& random, const GgufFormat& format) {
    // Each column repeats one byte, and each row's signs favour one half of an accumulator.
    const Gguf w(random, format, format.length, 5);
    constexpr uint8_t kBytes[] = {0x00, 0xFF, 0x80, 0x7F, 0x77};
    for (int64_t i = 0; i < 5 * format.bytes; ++i) {
      const int64_t at = i % format.bytes - format.first_scale;
      if (at < 0 || at >= std::max<int64_t>(2 * format.scales, 1))
        w.data.as<uint8_t>()[i] = kBytes[i / format.bytes];
    }
    if (format.bits == LW_Q6_K) std::fill_n(w.data.as<uint8_t>().begin() + 192, 16, 0x80);
    Typed a = Array::Filled({3, format.length}, 1);
    for (int64_t i = format.length; i < 3 * format.length; ++i)
      a.values[i] = i < 2 * format.length || i % 4 < 2 ? -1 : 1;
    const Packed packed = w.Pack();
    EXPECT_TRUE(SameValues(Multiplied(a, packed.tensor()), w.Times(a)));
    a.shape[0] = 1;
    a.values.resize(format.length);
    EXPECT_TRUE(SameValues(Multiplied(a, packed.tensor()), w.Times(a)));
  });
}

TEST(Gguf, TakesFloatActivationsAsItsWeightsWould) {
  ForEachFormat([](Random& random, const GgufFormat& format) {
    const Gguf w(random, format, format.length == 32 ? 288 : 256, 9);
    const Product p = {RandomValues(random, {random.Int(1, 3), w.k()}, LW_F32), w.Weights(),
                       Array::Filled({}, 0)};
    const Typed got = Multiplied(p.a, w.Pack().tensor(), {.float_activations = 1});
    EXPECT_TRUE(SameValues(got, Reference({p.a, p.b, got})));
  });
}

TEST(Gguf, ReadsEveryExponentAndMendsSumsThatOverflow) {
  Random random(1);
  const Gguf w(random, kGgufFormats.back(), 32, 253);
  for (int64_t i = 0; i < w.n(); ++i) w.data.as<uint8_t>()[17 * i] = static_cast<uint8_t>(i);
  EXPECT_TRUE(SameValues(Dequantized(w.Pack().tensor()), w.Weights()));

  // Two blocks cancel but for one weight, and each alone is beyond f32.
  const Gguf twice(random, kGgufFormats.back(), 64, 1);
  const std::span<uint8_t> bytes = twice.data.as<uint8_t>();
  std::ranges::fill(bytes, 0x77);
  std::fill(bytes.begin() + 18, bytes.end(), 0xFF);
  bytes[0] = bytes[17] = 250;
  bytes[18] = 0xF0;
  const Typed y = Multiplied(Array::Filled({1, 64}, 2), twice.Pack().tensor());
  EXPECT_EQ(y.values[0], 24 * 0x1p122);
}

TEST(Gguf, RefusesShortAndDamagedData) {
  ForEachFormat([](Random& random, const GgufFormat& format) {
    const Gguf w(random, format, 2 * format.length, 18);
    const auto attempt = [&](const Tensor& data, lw_bits bits) {
      return Packed::Attempt([&](auto&&... to) { return from_gguf({}, data, bits, to...); });
    };
    Tensor cut = w.data;
    --cut.shape[1];
    EXPECT_TRUE(Refused(attempt(cut, format.bits),
                        "'s blocks have " + std::to_string(format.bytes) + " each"));
    EXPECT_TRUE(Refused(attempt(w.data, LW_GGUF + 16), "names none"));
    // The last scale of the last block becomes infinite, or for MXFP4 NaN.
    w.data.as<uint8_t>()
        .end()[format.first_scale + std::max<int64_t>(2 * format.scales - 1, 0) - format.bytes] =
        format.scales == 0 ? 255 : 0xFC;
    EXPECT_TRUE(Refused(attempt(w.data, format.bits), "in block 1 of row 17, a scale is not finite",
                        LW_INVALID_DATA));
  });
  const Untouchable x({4, 32}), y({32, 18}, LW_U8);
  EXPECT_TRUE(Refused(to_gguf({}, Packed({}, x).tensor(), y), "that from_gguf did not make"));
  EXPECT_TRUE(Refused(quantize_q8_0({}, x, y), "y is 32x18 but must be 4x34"));
  EXPECT_EQ(lw_gguf_block_of(LW_GGUF + 9).bytes, 0);
  EXPECT_TRUE(Refused(quantize_q8_0({}, Untouchable({4, 33}), y), "whole blocks of 32"));
}

Typed RoundedToBlocks(const Typed& x, uint64_t seed = 0) {
  Shape shape = x.shape;
  shape.back() = shape.back() / 32 * 34;
  const Op op = [](DeviceRef device, Inputs in, const Tensor& y) {
    return quantize_q8_0(device, in[0], y);
  };
  return RunEverywhere({{x}, {Array::Filled(shape, 7), LW_U8}, op, false, seed});
}

TEST(Gguf, RoundsRowsToBlocksWithTiesAwayFromZero) {
  ForEachSeed(6, [](Random& random, uint64_t seed) {
    Typed x =
        RandomValues(random, {2, random.Int(1, 3), 32 * random.Int(1, 11)}, kFloatTypes[seed % 3]);
    for (int i = 0; i < 32; ++i) x.values[i] = i == 0 ? -127 : i - 16.5;
    for (int i = 0; seed == 3 && i < 31; ++i)
      x.values[i + 1] = std::nextafter(static_cast<float>(x.values[i + 1]), 0.0f);
    const Typed y = RoundedToBlocks(x, seed);
    for (size_t block = 0; block < x.values.size() / 32; ++block) {
      const std::span values(&x.values[32 * block], 32);
      const float d = static_cast<float>(std::abs(
                          std::ranges::max(values, {}, [](double v) { return std::abs(v); }))) /
                      127;
      uint8_t half[2];
      Encode(LW_F16, RoundTo(LW_F16, d), half);
      for (size_t i = 0; i < 34; ++i) {
        const int want =
            i < 2 ? half[i]
                  : static_cast<int>(std::round(static_cast<float>(values[i - 2]) * (1 / d))) & 255;
        ASSERT_EQ(y.values[34 * block + i], want) << block << " " << i;
      }
    }
  });
}

TEST(Gguf, MarksBlocksThatHaveNoScale) {
  for (const float extreme : {0.0f, FLT_TRUE_MIN, 1e7f, INFINITY, NAN}) {
    Array x = Array::Filled({32}, extreme > 1 ? 1 : 0);
    x.values[9] = extreme;
    std::vector<double> want(34, 0);
    want[1] = extreme < 1 ? 0 : 0x7E;
    EXPECT_EQ(RoundedToBlocks(x).values, want) << extreme;
  }
}

}  // namespace
}  // namespace lanewise::test
