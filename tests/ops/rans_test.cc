#include <bit>
#include <cfloat>
#include <cmath>

#include "ops/rans_cases.h"

namespace lanewise::test {
namespace {

Symbols AllSymbols(const Message& message) {
  Symbols all;
  for (const Passage& passage : message)
    all.insert(all.end(), passage.symbols.begin(), passage.symbols.end());
  return all;
}

/// Calls `body(view)` for steps of random sizes.
void ForEachStep(const Message& message, Random& random,
                 const std::function<void(const View&)>& body) {
  const int64_t most = int64_t{1} << random.Int(0, 17);
  for (const Passage& passage : message) {
    for (int64_t first = 0, count = 0; first < passage.count(); first += count) {
      count =
          std::min(passage.count() - first, random.Int(0, std::max(most, passage.count() / 300)));
      body(View(passage, first, count));
    }
  }
}

Bytes EncodedInSteps(DeviceRef device, const Message& message, const rans::Options& options,
                     Random& random) {
  rans::Encoder encoder;
  EXPECT_TRUE(Ok(encoder.create(device)));
  ForEachStep(message, random, [&](const View& view) {
    EXPECT_TRUE(Ok(encoder.add(device, view.symbols, view.model)));
  });
  size_t bytes = 0;
  EXPECT_TRUE(Refused(encoder.finish(device, nullptr, bytes, &bytes, options),
                      "has room for 0 bytes but needs"));
  Bytes stream(bytes);
  EXPECT_TRUE(Ok(encoder.finish(device, stream.data(), bytes, &bytes, options)));
  return stream;
}

Symbols DecodedInSteps(DeviceRef device, const Bytes& bytes, const Message& message,
                       Random& random) {
  const GuardedStream stream(bytes);
  rans::Decoder decoder;
  EXPECT_TRUE(Ok(decoder.create(device, stream.data(), bytes.size())));
  Symbols all;
  ForEachStep(message, random, [&](const View& view) {
    Symbols some(view.symbols.shape[0]);
    EXPECT_TRUE(Ok(decoder.decode(device, view.model, Tensor(some.data(), {std::ssize(some)}))));
    all.insert(all.end(), some.begin(), some.end());
  });
  EXPECT_TRUE(Ok(decoder.finish({})));
  return all;
}

/// One stream on every ISA, thread count and choice of steps, which the plain decoder reads too.
Bytes ExpectRoundTrip(const Message& message, const rans::Options& options = {},
                      uint64_t seed = 0) {
  Random random(seed);
  const Bytes want = EncodedInSteps({}, message, options, random);
  const Symbols symbols = AllSymbols(message);
  EXPECT_EQ(DecodePlainly(want, message), symbols);
  for (const size_t threads : {1, 3}) {
    if (threads > 1 && symbols.size() < 8192) break;  // Too few to share.
    ForEachIsa(threads, [&](DeviceRef device) {
      EXPECT_EQ(EncodedInSteps(device, message, options, random), want);
      EXPECT_EQ(DecodedInSteps(device, want, message, random), symbols);
      if (message.size() != 1) return;
      EXPECT_EQ(Encoded(device, message[0], options), want);
      Symbols decoded;
      EXPECT_TRUE(Ok(Decode(device, want, message[0], decoded)));
      EXPECT_EQ(decoded, symbols);
    });
  }
  return want;
}

rans::Info InfoOf(const Bytes& stream) {
  rans::Info info;
  EXPECT_TRUE(Ok(rans::describe(stream.data(), stream.size(), info)));
  return info;
}

Passage RandomPassage(Random& random, uint64_t kind, int64_t count) {
  if (kind % 3 == 2) return RandomTables(random, count);
  const double low = std::pow(2, random.Double(-5, 8));
  return RandomMixture(random, static_cast<lw_rans_family>(kind % 3),
                       1 + static_cast<int64_t>(kind % 8), count, low,
                       std::min(low * std::pow(2, random.Double(0, 8)), 3000.0));
}

rans::Options RandomOptions(Random& random) {
  return {.states = 1 << random.Int(0, 6) >> 1,
          .chunk = random.Coin() ? 0 : 256 << random.Int(0, 2),
          .tag = random.Int(0, 255)};
}

TEST(Rans, RoundTripsEveryFamilyAndLayout) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    ExpectRoundTrip({RandomPassage(random, seed, random.Int(1, 600))}, RandomOptions(random), seed);
  });
}

TEST(Rans, MixesModelsInOneStream) {
  ForEachSeed(8, [](Random& random, uint64_t seed) {
    Message message;
    for (int i = 0; i < 7; ++i)
      message.push_back(RandomPassage(random, random.Int(0, 23), random.Int(0, 150)));
    ExpectRoundTrip(message, RandomOptions(random), seed);
  });
}

TEST(Rans, CodesOneSymbolAtATimeAcrossChunks) {
  ForEachSeed(3, [](Random& random, uint64_t seed) {
    const Passage p = RandomPassage(random, seed, 261);
    const rans::Options options = {.states = 16, .chunk = 256};
    const Bytes want = Encoded({}, p, options);
    ForEachIsa(1, [&](DeviceRef device) {
      rans::Encoder encoder;
      rans::Decoder decoder;
      ASSERT_TRUE(Ok(encoder.create(device)));
      ASSERT_TRUE(Ok(decoder.create(device, want.data(), want.size())));
      Symbols symbols(p.count());
      for (int64_t i = 0; i < p.count(); ++i) {
        const View view(p, i, 1);
        ASSERT_TRUE(Ok(encoder.add(device, view.symbols, view.model)));
        ASSERT_TRUE(Ok(decoder.decode(device, view.model, Tensor(&symbols[i], {1}))));
      }
      Bytes stream(want.size());
      size_t bytes = 0;
      EXPECT_TRUE(Ok(encoder.finish(device, stream.data(), stream.size(), &bytes, options)));
      EXPECT_EQ(stream, want);
      EXPECT_TRUE(Ok(decoder.finish(device)));
      EXPECT_EQ(symbols, p.symbols);
    });
  });
}

TEST(RansAtScale, SharesLongMessagesBetweenThreads) {
  Random random(1);
  const Bytes stream = ExpectRoundTrip({RandomMixture(random, LW_GAUSSIAN, 2, 200001, 1, 20)});
  const rans::Info info = InfoOf(stream);
  EXPECT_EQ(std::tuple(info.bytes, info.symbols, info.states, info.chunks),
            std::tuple(stream.size(), 200001, 16, 4));
  ExpectRoundTrip({RandomTables(random, 70000)}, {.states = 32, .chunk = 256});
  ExpectRoundTrip({RandomTables(random, 9001), RandomPassage(random, 7, 30000),
                   RandomPassage(random, 3, 20000)},
                  {.chunk = 1024}, 2);
}

TEST(RansAtScale, SharesTheRunsOfOneChunkBetweenThreads) {
  Random random(1);
  Passage p = RandomMixture(random, LW_GAUSSIAN, 3, 150001, 0.1, 0.2);
  EXPECT_EQ(InfoOf(ExpectRoundTrip({p})).chunks, 1);
  // The longest escapes fill all the room for words, right up to the runs.
  std::ranges::fill(p.symbols, INT32_MAX);
  ExpectRoundTrip({p}, {.chunk = 1 << 20});
  ExpectRoundTrip({RandomTables(random, 150001)}, {.chunk = 1 << 20});
}

TEST(Rans, GivesItsTagBack) {
  Random random(1);
  for (const int64_t count : {0, 40}) {
    const Passage p = RandomPassage(random, 0, count);
    const rans::Info info = InfoOf(ExpectRoundTrip({p}, {.tag = 201}));
    EXPECT_EQ(std::pair(info.version, info.tag), std::pair(int64_t{2}, int64_t{201}));
    EXPECT_EQ(InfoOf(Encoded({}, p)).tag, 0);
  }
  const rans::Info old = InfoOf(FrozenStream("rans-v1-usual.bin"));
  EXPECT_EQ(std::pair(old.version, old.tag), std::pair(int64_t{1}, int64_t{0}));
}

double BytesForEachSymbol(const Passage& p) {
  return static_cast<double>(Encoded({}, p, {.states = 1}).size() - 15) /
         static_cast<double>(p.count());
}

// Beyond a table, CompressAI stores a count of nibbles and then the nibbles.
TEST(Rans, EscapesFromATableAsCheaplyAsCompressAi) {
  for (const int32_t symbol :
       {3, 4, 6, 7, 10, 11, 130, 131, 2050, 1 << 20, -1, -4, -8, -9, -128, -129}) {
    const Passage p = {.family = LW_TABLES,
                       .symbols = Symbols(200, symbol),
                       .length = 5,
                       .indexes = Symbols(200),
                       .cdfs = {0, 9, 99, 65535, 65536},
                       .sizes = {5},
                       .offsets = {0}};
    const auto raw = static_cast<uint32_t>(symbol < 0 ? -2 * symbol - 1 : 2 * (symbol - 3));
    const auto nibbles = static_cast<int>(std::bit_width(raw) + 3) / 4;
    EXPECT_LE(8 * BytesForEachSymbol(p), 16 + 4 + 4 * nibbles) << symbol;
  }
}

// CompressAI 1.2.8's Gaussian tables take 2.42 bytes on the first of these, and 3.3 on the second.
TEST(Rans, EscapesFromAMixtureAsCheaplyAsCompressAi) {
  Random random(1);
  const auto bytes_at = [&](float deviations) {
    double sum = 0;
    for (const double scale : {0.11, 0.3, 1.0, 3.0, 10.0, 30.0}) {
      Passage p = RandomMixture(random, LW_GAUSSIAN, 1, 300, scale, scale);
      std::ranges::fill(p.means, 0);
      for (int64_t i = 0; i < p.count(); ++i)
        p.symbols[i] =
            static_cast<int32_t>(std::lround(deviations * p.scales[i] + 1)) * (i % 2 == 0 ? 1 : -1);
      sum += BytesForEachSymbol(p);
    }
    return sum / 6;
  };
  EXPECT_LE((bytes_at(5) + bytes_at(7)) / 2, 2.4);
  EXPECT_LE(bytes_at(20), 3.2);
}

TEST(Rans, CodesAnyInt32) {
  constexpr int32_t kFar[] = {INT32_MIN, INT32_MAX, 1 << 14, -(1 << 14) - 1,
                              1 << 29,   1 << 23,   17,      -13};
  ForEachSeed(6, [&](Random& random, uint64_t seed) {
    Passage p = RandomPassage(random, seed, 200);
    for (int32_t& symbol : p.symbols)
      symbol = seed >= 3 || random.Int(0, 9) == 0 ? kFar[random.Int(0, 7)] : symbol;
    if (p.family == LW_TABLES) p.offsets[0] = seed == 2 ? INT32_MAX : INT32_MIN;
    ExpectRoundTrip({p}, {.states = 16}, seed);
  });
}

TEST(Rans, CodesTheRarestSymbolsThatHaveSlots) {
  Random random(2);
  Passage p = RandomMixture(random, LW_GAUSSIAN, 1, 500, 30, 30);
  for (int64_t i = 0; i < p.count(); i += 3)
    p.symbols[i] = static_cast<int32_t>(p.means[i] + p.scales[i] * random.Float(3, 5));
  ExpectRoundTrip({p}, {.states = 32});
}

TEST(Rans, ClampsAndNormalisesOddParameters) {
  constexpr float kOdd[] = {0, -0.0f, 1e30f, INFINITY, FLT_TRUE_MIN, 1e-35f, FLT_MAX, 60000};
  ForEachSeed(6, [&](Random& random, uint64_t seed) {
    Passage p = RandomMixture(random, static_cast<lw_rans_family>(seed % 2),
                              seed < 2   ? 1
                              : seed < 4 ? 2
                                         : 8,
                              200, 0.5, 5);
    for (std::vector<float>* values : {&p.means, &p.scales, &p.weights}) {
      // Larger means and scales are refused.
      const float most = values == &p.weights ? INFINITY : values == &p.means ? 0x1p22f : 4096;
      for (float& value : *values)
        value = random.Coin() ? std::min(kOdd[random.Int(0, 7)], most) : value;
    }
    for (int64_t k = 0; k < p.components; ++k) p.weights[k * p.count()] = 0;
    for (float& mean : p.means) mean *= random.Coin() ? 1 : -1;
    ExpectRoundTrip({p}, {.states = 16}, seed);
  });
}

TEST(Rans, TakesAFewBytesForNoSymbolsOrOne) {
  Random random(3);
  for (uint64_t kind = 0; kind < 3; ++kind) {
    EXPECT_EQ(ExpectRoundTrip({RandomPassage(random, kind, 0)}).size(), 3);
    EXPECT_LE(ExpectRoundTrip({RandomPassage(random, kind, 1)}).size(), 19);
  }
  EXPECT_EQ(
      ExpectRoundTrip({RandomMixture(random, LW_GAUSSIAN, 3, 1, 1, 2)}, {.states = 32}).size(), 13);
}

TEST(Rans, TakesAnyStridesTypesAndBroadcasts) {
  ForEachSeed(6, [](Random& random, uint64_t seed) {
    constexpr int64_t kCount = 150;
    Passage p = RandomMixture(random, LW_GAUSSIAN, 3, kCount, 1, 4);
    const Typed means(Array{{3, kCount}, p.means}, seed % 2 ? LW_F16 : LW_F32);
    const Typed scales(Array::Uniform(random, seed % 3 == 0 ? Shape{} : Shape{kCount}, 1, 4),
                       LW_BF16);
    const Typed weights(Array::Uniform(random, {3, 1}, 0, 1));
    p.means = means.Floats().values;
    p.scales = scales.BroadcastTo({3, kCount}).Floats().values;
    p.weights = seed < 3 ? weights.BroadcastTo({3, kCount}).Floats().values
                         : std::vector<float>(3 * kCount, 1);
    const Bytes want = Encoded({}, p);
    const Typed symbols({kCount}, LW_I32, {p.symbols.begin(), p.symbols.end()});
    const auto model = [&](Inputs in) {
      return rans::Model{.means = &in[1], .scales = &in[2], .weights = seed < 3 ? &in[3] : nullptr};
    };
    const Op both_ways = [&](DeviceRef device, Inputs in, const Tensor& out) {
      Bytes stream(want.size());
      size_t bytes = stream.size();
      Mirror on(device);
      uint8_t* memory = on(stream.data(), bytes);
      if (Status status =
              on.Finish(rans::encode(device, in[0], model(in), memory, bytes, on(&bytes, 1)));
          !status.ok())
        return status;
      EXPECT_TRUE(out.data == nullptr || stream == want);
      return on.Finish(rans::decode(device, memory, bytes, model(in), out));
    };
    EXPECT_TRUE(SameValues(RunEverywhere({{symbols, means, scales, weights},
                                          {Array::Filled({kCount}, 7), LW_I32},
                                          both_ways,
                                          false,
                                          seed}),
                           symbols));
  });
}

void ExpectNearlyIdeal(const Passage& p) {
  const Bytes stream = Encoded({}, p);
  const double ideal = IdealLength(p) / 8, size = static_cast<double>(stream.size());
  SCOPED_TRACE(::testing::Message() << p.count() << " symbols of "
                                    << 8 * ideal / static_cast<double>(p.count()) << " bits");
  EXPECT_LE(size, 1.005 * ideal + 24);
  const rans::Info info = InfoOf(stream);
  EXPECT_LE(size, 1.0015 * ideal + static_cast<double>(24 + 4 * info.states * info.chunks));
  EXPECT_LE(static_cast<double>(Encoded({}, p, {.states = 1}).size()), 1.0015 * ideal + 28);
  const View view(p);
  double first = -1;
  ForEachIsa(3, [&](DeviceRef device) {
    double bits = 0;
    ASSERT_TRUE(Ok(rans::cost(device, view.symbols, view.model, &bits)));
    EXPECT_NEAR(bits / 8, ideal, 0.002 * ideal + 3);
    EXPECT_EQ(bits, first = first < 0 ? bits : first);
  });
}

TEST(RansAtScale, StaysCloseToTheIdealLength) {
  Random random(4);
  for (const double scale : {0.135, 0.2, 0.4, 1.0, 7.0, 15.0, 220.0}) {  // From 0.05 to 10 bits.
    for (const int64_t count : {10, 70, 1000, 6000, 50000, 300000})
      ExpectNearlyIdeal(RandomMixture(random, LW_GAUSSIAN, count % 7 + 1, count, scale, scale));
    ExpectNearlyIdeal(RandomMixture(random, LW_LOGISTIC, 3, 100000, scale / 2, scale / 2));
  }
}

TEST(RansAtScale, StaysWithinThreePercentOfIdealAtTheLargestParameters) {
  Random random(7);
  for (const lw_rans_family family : {LW_GAUSSIAN, LW_LOGISTIC}) {
    for (const int64_t components : {1, 2, 8}) {
      const auto scale =
          (family == LW_GAUSSIAN ? 0x1p16f : 0x1p15f) / static_cast<float>(components);
      Passage p = RandomMixture(random, family, 1, 50000, 1000, 1000);
      for (int64_t i = 0; i < p.count(); ++i) {
        const float z = (static_cast<float>(p.symbols[i]) - p.means[i]) / p.scales[i];
        p.symbols[i] = static_cast<int32_t>(0x1p22f + scale * (z + random.Float(-5e-4f, 5e-4f)));
      }
      // Equal components round alike, which is the worst case.
      p.components = components;
      p.means.assign(components * p.count(), 0x1p22f);
      p.scales.assign(p.means.size(), scale);
      p.weights.assign(p.means.size(), 1);
      EXPECT_LE(static_cast<double>(Encoded({}, p).size()), 1.03 * IdealLength(p) / 8)
          << family << ", " << components;
    }
  }
}

TEST(Rans, TakesAnyMeanAndScaleWhereTheWeightIsSlight) {
  Random random(8);
  Passage p = RandomMixture(random, LW_GAUSSIAN, 1, 300, 2, 9);
  const size_t alone = Encoded({}, p).size();
  p.components = 4;
  for (const auto& [mean, scale, weight] :
       {std::tuple(INFINITY, INFINITY, 0.0f), {-5e6f, 1.0f, 4e-6f}, {0.0f, 1e30f, 4e-6f}}) {
    p.means.insert(p.means.end(), 300, mean);
    p.scales.insert(p.scales.end(), 300, scale);
    p.weights.insert(p.weights.end(), 300, weight);
  }
  EXPECT_LE(ExpectRoundTrip({p}).size(), alone + 2);
}

TEST(RansAtScale, StaysSmallWhenItsSampleMisleads) {
  Random random(5);
  Passage p = RandomMixture(random, LW_GAUSSIAN, 1, 100000, 0.05, 0.05);
  for (int64_t i = 0; i < p.count(); ++i) p.scales[i] = i / 128 % 17 == 8 ? 200 : p.scales[i];
  ExpectNearlyIdeal(p);
}

/// A message whose parameters need no library function, so that they are the same everywhere.
Message FrozenMessage() {
  Random random(6);
  Message message = {RandomTables(random, 150)};
  for (const int64_t components : {1, 3, 8, 2}) {
    Passage p = {components % 2 == 1 ? LW_GAUSSIAN : LW_LOGISTIC, Symbols(130), components};
    p.means = random.Floats(130 * components, -5, 5);
    p.scales = random.Floats(130 * components, 0, 9);
    p.weights = random.Floats(130 * components, 0, 1);
    for (int32_t& symbol : p.symbols)
      symbol = static_cast<int32_t>(random.Int(0, 30) == 0 ? random.Int(INT32_MIN, INT32_MAX)
                                                           : random.Int(-9, 9));
    message.push_back(p);
  }
  return message;
}

void ExpectToRead(const char* name, const Message& message) {
  SCOPED_TRACE(name);
  const Bytes stream = FrozenStream(name);
  EXPECT_EQ(DecodePlainly(stream, message), AllSymbols(message));
  Random random(0);
  ForEachIsa(1, [&](DeviceRef device) {
    EXPECT_EQ(DecodedInSteps(device, stream, message, random), AllSymbols(message));
  });
}

// These files must never change.
TEST(Rans, ReadsAndWritesTheFrozenStreams) {
  const std::pair<const char*, rans::Options> cases[] = {
      {"rans-v2-usual.bin", {}}, {"rans-v2-chunks.bin", {.states = 32, .chunk = 256, .tag = 7}}};
  for (const auto& [name, options] : cases) {
    EXPECT_EQ(ExpectRoundTrip(FrozenMessage(), options), FrozenStream(name));
  }
}

TEST(Rans, ReadsStreamsOfVersion1) {
  ExpectToRead("rans-v1-usual.bin", FrozenMessage());
  ExpectToRead("rans-v1-chunks.bin", FrozenMessage());
}

TEST(Rans, ReadsTheFrozenStreamWhoseParametersAreTooLargeToEncode) {
  ExpectToRead("rans-v1-clamped.bin", ClampedMessage());
}

}  // namespace
}  // namespace lanewise::test
