#include <cmath>
#include <cstdlib>

#include "harness/allocator.h"
#include "ops/rans_cases.h"

namespace lanewise::test {
namespace {

Status Encode(const Passage& passage, const rans::Options& options = {}) {
  Bytes stream(9999);
  size_t bytes = stream.size();
  const View view(passage);
  return rans::encode({}, view.symbols, view.model, stream.data(), bytes, &bytes, options);
}

void ExpectAllDamageFound(const Passage& p, const rans::Options& options) {
  const Bytes good = Encoded({}, p, options);
  ForEachIsa(1, [&](DeviceRef device) {
    Symbols symbols;
    for (size_t size = 0; size < good.size(); ++size)
      EXPECT_TRUE(Refused(Decode(device, {good.data(), good.data() + size}, p, symbols),
                          "truncated", LW_INVALID_DATA));
    for (size_t bit = 0; bit < 8 * good.size(); ++bit) {
      Bytes bad = good;
      bad[bit / 8] ^= 1 << bit % 8;
      EXPECT_TRUE(Refused(Decode(device, bad, p, symbols), "stream", LW_INVALID_DATA)) << bit;
    }
  });
}

TEST(RansFaults, WordsThatNoSymbolReadsAreRefused) {
  Random random(2);
  const Passage p = RandomMixture(random, LW_GAUSSIAN, 1, 20, 1, 9);
  Bytes stream = Encoded({}, p, {.states = 1});
  stream[8] += 2;  // The chunk's length.
  stream.resize(stream.size() + 2);
  rans::Info info;
  ASSERT_TRUE(Ok(rans::describe(stream.data(), stream.size(), info)));
  ASSERT_EQ(info.bytes, stream.size());
  Symbols symbols;
  EXPECT_TRUE(Refused(Decode({}, stream, p, symbols), "damaged", LW_INVALID_DATA));
}

TEST(RansFaults, EveryTruncationAndFlippedBitIsFound) {
  Random random(1);
  Passage p = RandomMixture(random, LW_GAUSSIAN, 2, 20, 1, 9);
  p.symbols[3] = INT32_MIN;
  ExpectAllDamageFound(p, {.states = 4, .tag = 9});
  ExpectAllDamageFound(RandomTables(random, 12), {});
  ExpectAllDamageFound(RandomMixture(random, LW_LOGISTIC, 1, 1, 1, 1), {});
}

TEST(RansFaultsAtScale, EveryTruncationAndFlippedBitIsFound) {
  Random random(2);
  Passage p = RandomMixture(random, LW_GAUSSIAN, 3, 300, 0.1, 3);
  for (int i = 0; i < 300; i += 7) p.symbols[i] = i * i * i;
  ExpectAllDamageFound(p, {.states = 32, .chunk = 256});
}

TEST(RansFaults, NoiseBehindAValidHeaderIsRefused) {
  ForEachSeed(30, [](Random& random, uint64_t seed) {
    const Passage p = seed % 3 == 2 ? RandomTables(random, 100)
                                    : RandomMixture(random, static_cast<lw_rans_family>(seed % 3),
                                                    2, 100, 0.01, 12000);
    Bytes bad = Encoded({}, p, {.states = 1 << seed % 6});
    for (size_t i = 10; i < bad.size(); ++i)
      bad[i] = static_cast<uint8_t>(seed % 5 == 0 ? 255 : random.Int(0, 255));
    Symbols symbols;
    ForEachIsa(1, [&](DeviceRef device) {
      EXPECT_TRUE(Refused(Decode(device, bad, p, symbols), "stream", LW_INVALID_DATA));
    });
  });
}

TEST(RansFaults, AHugeCountCostsNothing) {
  const Bytes claim = {1, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x40, 8 << 3, 0,
                       0, 0,    0,    0,    0,    0,    0,    1,    0};
  rans::Decoder decoder;
  EXPECT_TRUE(
      Refused(decoder.create({}, claim.data(), claim.size()), "truncated", LW_INVALID_DATA));
}

TEST(RansFaults, OtherParametersGiveTheRightSymbolsOrAnError) {
  int refusals = 0;
  ForEachSeed(40, [&](Random& random, uint64_t seed) {
    Passage p = RandomMixture(random, LW_GAUSSIAN, 2, 100, 0.1, 9);
    const Bytes stream = Encoded({}, p);
    float& value = (seed % 3 == 0   ? p.means
                    : seed % 3 == 1 ? p.scales
                                    : p.weights)[random.Int(0, 199)];
    value = seed % 2 == 0 ? std::nextafter(value, 99.0f) : value + 1;
    Symbols symbols;
    const Status status = Decode({}, stream, p, symbols);
    refusals += status.ok() ? 0 : 1;
    EXPECT_TRUE(status.ok() ? symbols == p.symbols
                            : bool{Refused(status, "the model differs", LW_INVALID_DATA)});
  });
  EXPECT_GE(refusals, 15);

  // Shifting every mean leaves the states as they were, so only the checksum can tell.
  Passage p = {LW_GAUSSIAN, {1, 2, 3}, 1, {0, 0, 0}, {2, 2, 2}, {1, 1, 1}};
  const Bytes stream = Encoded({}, p);
  p.means = {1, 1, 1};
  Symbols symbols;
  EXPECT_TRUE(Refused(Decode({}, stream, p, symbols), "the model differs", LW_INVALID_DATA));
}

TEST(RansFaults, AnotherFamilyOrOtherTablesAreRefused) {
  ForEachSeed(4, [](Random& random, uint64_t) {
    Passage mixture = RandomMixture(random, LW_LOGISTIC, 2, 100, 0.5, 9);
    Passage tables = RandomTables(random, 100), shifted = tables;
    const Bytes of_mixture = Encoded({}, mixture), of_tables = Encoded({}, tables);
    mixture.family = LW_GAUSSIAN;
    for (int32_t& offset : shifted.offsets) ++offset;
    ForEachIsa(1, [&](DeviceRef device) {
      Symbols symbols;
      for (const Status& status : {Decode(device, of_mixture, mixture, symbols),
                                   Decode(device, of_mixture, tables, symbols),
                                   Decode(device, of_tables, mixture, symbols),
                                   Decode(device, of_tables, shifted, symbols)})
        EXPECT_TRUE(Refused(status, "the model differs", LW_INVALID_DATA));
    });
  });
}

TEST(RansFaults, AWrongCountIsRefused) {
  Random random(3);
  const Passage p = RandomMixture(random, LW_GAUSSIAN, 1, 50, 1, 2),
                longer = RandomMixture(random, LW_GAUSSIAN, 1, 51, 1, 2);
  Bytes stream = Encoded({}, p);
  Symbols symbols(51);
  EXPECT_TRUE(
      Refused(Decode({}, stream, longer, symbols), "holds 50 symbols, not 51", LW_INVALID_DATA));
  EXPECT_TRUE(Refused(rans::decode({}, stream.data(), stream.size(), View(p, 0, 49).model,
                                   Tensor(symbols.data(), {49})),
                      "holds 50 symbols, not 49", LW_INVALID_DATA));
  rans::Decoder decoder;
  ASSERT_TRUE(Ok(decoder.create({}, stream.data(), stream.size())));
  EXPECT_TRUE(Refused(decoder.decode({}, View(longer).model, Tensor(symbols.data(), {51})),
                      "50 symbols left", LW_INVALID_DATA));
  EXPECT_TRUE(Ok(decoder.decode({}, View(p, 0, 49).model, Tensor(symbols.data(), {49}))));
  EXPECT_TRUE(
      Refused(decoder.finish({}), "1 of the stream's 50 symbols are left", LW_INVALID_DATA));
  stream.push_back(0);
  EXPECT_TRUE(Refused(Decode({}, stream, p, symbols), "1 stray bytes", LW_INVALID_DATA));
}

TEST(RansFaults, ABadParameterIsNamedAndLosesNothing) {
  Random random(4);
  const Passage good = RandomMixture(random, LW_GAUSSIAN, 3, 300, 1, 2),
                start = RandomTables(random, 5);
  const std::tuple<std::vector<float> Passage::*, int, float, const char*> cases[] = {
      {&Passage::means, 0, NAN, "means[0, 0] is NaN"},
      {&Passage::scales, 599, -1, "scales[1, 299] is negative"},
      {&Passage::scales, 130, NAN, "scales[0, 130] is NaN"},
      {&Passage::weights, 300, NAN, "weights[1, 0] is NaN"},
      {&Passage::scales, 7, -INFINITY, "scales[0, 7] is negative"},
      {&Passage::weights, 801, -1e-40f, "weights[2, 201] is negative"}};
  for (const auto& [member, index, value, text] : cases) {
    Passage bad = good;
    (bad.*member)[index] = value;
    const char* cause = text;
    EXPECT_TRUE(Refused(Encode(bad), cause, LW_INVALID_DATA));
    ForEachIsa(1, [&](DeviceRef device) {
      const View first(start), wrong(bad), right(good);
      double bits = 0;
      EXPECT_TRUE(
          Refused(rans::cost(device, wrong.symbols, wrong.model, &bits), cause, LW_INVALID_DATA));
      rans::Encoder encoder;
      Bytes stream(999);
      size_t bytes = stream.size();
      ASSERT_TRUE(Ok(encoder.create(device)));
      ASSERT_TRUE(Ok(encoder.add(device, first.symbols, first.model)));
      EXPECT_TRUE(Refused(encoder.add(device, wrong.symbols, wrong.model), cause, LW_INVALID_DATA));
      ASSERT_TRUE(Ok(encoder.add(device, right.symbols, right.model)));
      ASSERT_TRUE(Ok(encoder.finish(device, stream.data(), bytes, &bytes)));

      rans::Decoder decoder;
      Symbols symbols(300);
      ASSERT_TRUE(Ok(decoder.create(device, stream.data(), bytes)));
      ASSERT_TRUE(Ok(decoder.decode(device, first.model, Tensor(symbols.data(), {5}))));
      EXPECT_TRUE(Refused(decoder.decode(device, wrong.model, Tensor(symbols.data(), {300})), cause,
                          LW_INVALID_DATA));
      EXPECT_TRUE(Ok(decoder.decode(device, right.model, Tensor(symbols.data(), {300}))));
      EXPECT_EQ(symbols, good.symbols);
    });
  }
}

TEST(RansFaults, AMixtureTooLargeToCodeWellIsNamed) {
  struct Case {
    lw_rans_family family;
    std::vector<float> means, scales, weights;  // Of symbol 141.
    const char* cause;                          // Null if it is just small enough.
  };
  const Case cases[] = {
      {LW_GAUSSIAN, {-0x1p22f}, {65536}, {1}, nullptr},
      {LW_GAUSSIAN, {0x1.000002p22f}, {1}, {1}, "means[141] is 4194304.5, too large"},
      {LW_GAUSSIAN, {-INFINITY}, {1}, {0}, "means[141] is -inf, too large"},
      {LW_GAUSSIAN, {0}, {65537}, {1}, "scales[141] is 65537, too large"},
      {LW_GAUSSIAN, {0}, {INFINITY}, {1}, "scales[141] is inf, too large"},
      {LW_LOGISTIC, {0}, {32768}, {1}, nullptr},
      {LW_LOGISTIC, {0}, {32769}, {1}, "scales[141] is 32769, too large"},
      {LW_GAUSSIAN, {0, 0, 0}, {1, 30000, 35000}, {1, 1, 1}, nullptr},
      {LW_GAUSSIAN, {0, 0, 0}, {1, 36000, 30000}, {1, 1, 1}, "scales[1, 141] is 36000"},
      {LW_GAUSSIAN, {0, 5e6f}, {1, 1}, {1, 0.0009f}, nullptr},
      {LW_GAUSSIAN, {0, 5e6f}, {1, 1}, {1, 0.0011f}, "means[1, 141] is 5000000"},
      {LW_LOGISTIC, {0, 0}, {1e9f, 1}, {0.0011f, 1}, "scales[0, 141] is 1e+09"},
      {LW_GAUSSIAN, {0, 5e6f}, {1, 1}, {0, 0}, "means[1, 141] is 5000000"}};
  Random random(4);
  for (const Case& c : cases) {
    Passage p = RandomMixture(random, c.family, std::ssize(c.means), 200, 1, 2);
    for (int64_t k = 0; k < p.components; ++k) {
      p.means[200 * k + 141] = c.means[k];
      p.scales[200 * k + 141] = c.scales[k];
      p.weights[200 * k + 141] = c.weights[k];
    }
    ForEachIsa(1, [&](DeviceRef device) {
      const View view(p);
      rans::Encoder encoder;
      ASSERT_TRUE(Ok(encoder.create(device)));
      Bytes stream(9999);
      size_t bytes = 0;
      double bits = 0;
      for (const Status& status :
           {rans::encode(device, view.symbols, view.model, stream.data(), stream.size(), &bytes),
            rans::cost(device, view.symbols, view.model, &bits),
            encoder.add(device, view.symbols, view.model)})
        EXPECT_TRUE(c.cause == nullptr ? Ok(status) : Refused(status, c.cause, LW_INVALID_DATA));
    });
  }
}

TEST(RansFaults, EmptyTablesAreRefusedWhateverTheirStrides) {
  Random random(4);
  const Passage p = RandomTables(random, 9);
  const Bytes stream = Encoded({}, p);
  const int32_t row = 2;
  const Tensor indexes(&row, {1}), cdfs(static_cast<int32_t*>(nullptr), {3, 0}, {INT64_MAX, 1});
  const rans::Model model = {.family = LW_TABLES, .indexes = &indexes, .cdfs = &cdfs};
  Symbols symbols(9);
  const Tensor view(symbols.data(), {9});
  double bits = 0;
  for (const Status& status : {rans::cost({}, view, model, &bits),
                               rans::decode({}, stream.data(), stream.size(), model, view)})
    EXPECT_TRUE(Refused(status, "row 2 of cdfs has size 0", LW_INVALID_DATA));
}

TEST(RansFaults, BadTablesAreNamed) {
  const Passage good = {.family = LW_TABLES,
                        .symbols = {0, 1},
                        .precision = 3,
                        .length = 4,
                        .indexes = {0, 0},
                        .cdfs = {0, 3, 7, 8},
                        .sizes = {4},
                        .offsets = {0}};
  const Bytes stream = Encoded({}, good);
  const std::tuple<Symbols Passage::*, Symbols, const char*> cases[] = {
      {&Passage::indexes, {0, 1}, "indexes[1] is 1, but cdfs has 1 rows"},
      {&Passage::indexes, {-1, 0}, "indexes[0] is -1"},
      {&Passage::sizes, {5}, "has size 5, outside 2 to 4"},
      {&Passage::cdfs, {0, 2, 7, 9}, "runs from 0 to 9, not from 0 to 8"},
      {&Passage::cdfs, {0, INT32_MAX, INT32_MIN, 8}, "cdfs[0, 2] is below"},
      {&Passage::cdfs, {0, 3, 8, 8}, "is empty, but escapes need it"}};
  for (const auto& [member, values, cause] : cases) {
    Passage bad = good;
    bad.*member = values;
    Symbols symbols;
    EXPECT_TRUE(Refused(Encode(bad), cause, LW_INVALID_DATA));
    EXPECT_TRUE(Refused(Decode({}, stream, bad, symbols), cause, LW_INVALID_DATA));
  }
}

// Rows 0 and 1024 push each other out of those last checked, until every row is looked at.
TEST(RansFaults, ABadTableAmongManyMattersOnlyIfItIsUsed) {
  constexpr int kRows = 1100, kCount = 1300;
  Passage p = {.family = LW_TABLES,
               .symbols = Symbols(kCount),
               .precision = 3,
               .length = 3,
               .sizes = Symbols(kRows, 3),
               .offsets = Symbols(kRows)};
  for (int row = 0; row < kRows; ++row) p.cdfs.insert(p.cdfs.end(), {0, row == 77 ? 9 : 5, 8});
  for (int i = 0; i < kCount; ++i) p.indexes.push_back(i % 2 * 1024);
  p.indexes.back() = 78;
  EXPECT_TRUE(Ok(Encode(p)));
  p.indexes.back() = 77;
  EXPECT_TRUE(Refused(Encode(p), "cdfs[77, 2] is below", LW_INVALID_DATA));
}

TEST(RansFaults, WhatDoesNotFitIsRefused) {
  const Untouchable symbols({4}, LW_I32), scales({4}), five({5}), nine({9, 4}), two({2, 4}),
      three({3, 1}), room({999}, LW_U8);
  void* stream = Tensor(room).data;
  const auto encode = [&](const rans::Model& model, const rans::Options& options = {}) {
    size_t bytes = 999;
    return rans::encode({}, symbols, model, stream, bytes, &bytes, options);
  };
  EXPECT_TRUE(Refused(encode({}), "scales is null"));
  EXPECT_TRUE(
      Refused(encode({.scales = five.get()}), "scales is 5, which does not broadcast to Kx4"));
  EXPECT_TRUE(Refused(encode({.scales = nine.get()}), "a mixture has 1 to 8 components"));
  EXPECT_TRUE(Refused(encode({.scales = two.get(), .weights = three.get()}),
                      "the mixture has 2 components"));
  EXPECT_TRUE(Refused(encode({.scales = symbols.get()}), "scales is i32", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(encode({.family = 3}), "family is 3"));
  EXPECT_TRUE(
      Refused(encode({.family = LW_TABLES, .scales = scales.get()}), "its family is tables"));
  EXPECT_TRUE(Refused(encode({.family = LW_TABLES, .precision = 21}), "precision is 21"));
  EXPECT_TRUE(Refused(encode({.scales = scales.get()}, {.states = 3}), "states is 3"));
  EXPECT_TRUE(Refused(encode({.scales = scales.get()}, {.chunk = 128}), "chunk is 128"));
  EXPECT_TRUE(Refused(encode({.scales = scales.get()}, {.tag = 256}), "tag is 256"));

  size_t bytes = 12;
  EXPECT_TRUE(Refused(rans::encode({}, symbols, {.scales = scales.get()}, stream, bytes, &bytes),
                      "room for 12 bytes but needs 13"));
  EXPECT_EQ(bytes, 13);
  EXPECT_TRUE(Refused(
      rans::encode({}, symbols, {.scales = scales.get()}, Tensor(scales).data, bytes, &bytes),
      "stream overlaps scales"));
  EXPECT_TRUE(Refused(rans::decode({}, Tensor(symbols).data, 13, {.scales = scales.get()}, symbols),
                      "symbols overlaps stream"));
  EXPECT_TRUE(Refused(rans::bound(-1, bytes), "count is -1"));
  EXPECT_TRUE(Refused(rans::Encoder().add({}, symbols, {}), "encoder is null"));
}

TEST(RansFaults, AnEncoderOutlivesEachFailedAllocation) {
  Random random(5);
  const Passage p = RandomTables(random, 3000);
  const Bytes want = Encoded({}, p);
  for (int failure = 1; failure < 8; ++failure) {
    CountingAllocator heap = {.fail_at = failure};
    {
      Device device;
      rans::Encoder encoder;
      const auto twice = [](const auto& call) {
        return call().code() != LW_OUT_OF_MEMORY || call().ok();
      };
      ASSERT_TRUE(twice([&] { return device.create({.allocator = heap.allocator()}); }));
      ASSERT_TRUE(twice([&] { return encoder.create(device); }));
      for (const int64_t first : {0, 1500}) {
        const View view(p, first, 1500);
        ASSERT_TRUE(twice([&] { return encoder.add(device, view.symbols, view.model); }));
      }
      Bytes stream(want.size());
      size_t bytes = stream.size();
      ASSERT_TRUE(twice([&] { return encoder.finish(device, stream.data(), bytes, &bytes); }));
      EXPECT_EQ(stream, want);
    }
    EXPECT_TRUE(heap.has_failed());
    EXPECT_EQ(heap.live, 0);
  }
}

}  // namespace
}  // namespace lanewise::test
