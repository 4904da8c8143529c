#include <cfloat>
#include <cmath>

#include "harness/pools.h"
#include "ops/attention_cases.h"

namespace lanewise::test {
namespace {

/// Rows [first, first + count) of the third axis.
Typed Slice(const Typed& x, int64_t first, int64_t count) {
  Typed result({x.shape[0], x.shape[1], count, x.shape[3]}, x.dtype, {});
  for (int64_t i = 0; i < std::ssize(x.values); ++i) {
    if (const int64_t row = i / x.shape[3] % x.shape[2]; row >= first && row < first + count)
      result.values.push_back(x.values[i]);
  }
  return result;
}

TEST(Attention, MatchesTheDefinitionWithEveryOption) {
  ForEachSeed(36, [](Random& random, uint64_t seed) {
    const int64_t batch = random.Int(1, 2), key_heads = random.Int(1, 2),
                  keys = random.Int(1, seed % 9 == 0 ? 300 : 40);
    Heads h = RandomHeads(
        random,
        {batch, key_heads * random.Int(1, 3), random.Int(1, keys > 40 ? 2 : 7), random.Int(1, 19)},
        key_heads, keys, random.Coin() ? 16 : random.Int(1, 19), kFloatTypes[seed % 3]);
    h.y_type = kFloatTypes[seed / 3 % 2 * (seed % 3)];
    if (seed % 5 == 0) h.v = RandomValues(random, h.v.shape, kFloatTypes[(seed + 1) % 3]);
    if (random.Coin()) h.options.scale = random.Float(-1, 1);
    h.options.causal = random.Coin();
    if (h.options.causal && random.Coin()) h.options.causal_offset = random.Int(-3, keys);
    if (h.options.causal && random.Coin()) h.options.window = random.Int(1, keys);
    const Shape mask = RandomBroadcastSource(random, h.ScoreShape());
    if (seed % 4 == 1) h.mask = RandomIntegers(random, mask, LW_BOOL, 0, 1);
    if (seed % 4 == 2) h.mask = RandomValues(random, mask, kFloatTypes[random.Int(0, 2)]);
    if (random.Coin()) h.ranges = RandomIntegers(random, {batch, 2}, LW_I32, 0, keys);
    if (random.Coin() || keys == h.q.shape[2])
      h.query_ranges = RandomIntegers(random, {batch, 2}, LW_I32, 0, h.q.shape[2]);
    for (Extra* ranges : {&h.ranges, &h.query_ranges}) {
      for (int64_t i = 0; *ranges && i < batch; ++i)
        std::sort(&(*ranges)->values[2 * i], &(*ranges)->values[2 * i] + 2);
    }
    h.ExpectReference(seed);
  });
}

TEST(Attention, SharesOneCacheAndTakesEmptyAxes) {
  Random random(1);
  Heads h = RandomHeads(random, {1, 2, 3, 8}, 1, 5, 4);
  h.q = RandomValues(random, {3, 2, 3, 8}, LW_F32);
  h.ExpectReference();
  RandomHeads(random, {1, 2, 3, 8}, 1, 0, 4).ExpectReference();
  RandomHeads(random, {1, 2, 3, 0}, 1, 5, 4).ExpectReference();
  EXPECT_TRUE(RandomHeads(random, {1, 2, 0, 8}, 1, 5, 4).Run().values.empty());
}

void ExpectDecodingMatchesPrefill(const Heads& whole, std::initializer_list<int64_t> positions) {
  const Typed prefill = whole.Run();
  for (const int64_t position : positions) {
    const int64_t seen = whole.keys() - whole.q.shape[2] + position + 1;
    const Heads step = {Slice(whole.q, position, 1), Slice(whole.k, 0, seen),
                        Slice(whole.v, 0, seen), whole.options};
    EXPECT_TRUE(SameValues(step.Run(position), Slice(prefill, position, 1)))
        << "query " << position;
  }
}

TEST(Attention, DecodesAQueryWithThePrefillsBits) {
  Random random(2);
  Heads h = RandomHeads(random, {1, 1, 14, 16}, 1, 263, 16);
  h.options = {.scale = 2, .causal = 1};
  ExpectDecodingMatchesPrefill(h, {0, 6, 7});
  h.options.window = 21;
  ExpectDecodingMatchesPrefill(h, {13});
}

TEST(Attention, KeepsHiddenSlotsAndLeftPaddingOutOfEveryBit) {
  ForEachSeed(4, [](Random& random, uint64_t seed) {
    Heads h = RandomHeads(random, {1, 2, seed < 2 ? 1 : 4, 8}, 1, 20, 8, kFloatTypes[seed % 3]);
    h.options.causal = 1;
    h.mask = RandomIntegers(random, {20}, LW_BOOL, 0, 1);
    const std::vector<double> shown = h.mask->values;
    const Typed want = h.Run();

    // The same sequence, at slots 250 to 270 of a cache that is otherwise NaN and infinities.
    Heads cached = h;
    std::vector<double> mask(280, 0);
    for (Typed* cache : {&cached.k, &cached.v}) {
      const Typed own = *cache;
      *cache = Typed(Array::Filled({1, 1, 280, 8}, seed % 2 ? NAN : INFINITY), own.dtype);
      for (int64_t i = 0; i < 160; ++i) {
        if (shown[i / 8] != 0) cache->values[2000 + i] = own.values[i];
      }
    }
    for (int64_t i = 0; i < 20; ++i)
      mask[250 + i] = seed % 2 ? shown[i] : shown[i] != 0 ? 0 : kHidden;
    cached.mask = Typed({280}, seed % 2 ? LW_BOOL : LW_F32, mask);
    cached.ranges = Typed({1, 2}, LW_I32, {250, 270});
    EXPECT_TRUE(SameValues(cached.Run(seed), want));
  });
}

/// What the options hide, as a mask of this type.
Typed MaskOf(const Heads& h, lw_dtype dtype) {
  std::vector<double> values = h.Added();
  for (double& value : values) value = dtype != LW_BOOL ? value : value == 0 ? 1 : 0;
  return {h.ScoreShape(), dtype, values};
}

TEST(Attention, GivesABandAsAMaskTheBitsOfTheOptions) {
  ForEachSeed(4, [](Random& random, uint64_t seed) {
    Heads h =
        RandomHeads(random, {1, 2, seed % 2 == 0 ? 1 : 9, 8}, 1, 530, 8, kFloatTypes[seed % 3]);
    h.options = {.causal = 1, .causal_offset = random.Int(250, 520), .window = random.Int(1, 270)};
    const Typed want = h.Run();
    h.mask = MaskOf(h, seed == 3 ? LW_BOOL : kFloatTypes[seed]);
    h.options = {};
    EXPECT_TRUE(SameValues(h.Run(seed), want));
  });
}

TEST(AttentionAtScale, TakesAnyBandOfAMaskWithHolesInIt) {
  ForEachSeed(16, [](Random& random, uint64_t seed) {
    const int64_t keys = random.Int(500, 1100), queries = seed % 2 == 0 ? 1 : 40;
    Heads h = RandomHeads(random, {2, 4, queries, 16}, 2, keys, 16);
    const lw_dtype dtype = seed / 2 % 4 == 3 ? LW_BOOL : kFloatTypes[seed / 2 % 4];
    const double shown = dtype == LW_BOOL ? 1 : 0, hidden = dtype == LW_BOOL ? 0 : kHidden;
    const Shape shape = {random.Int(1, 2), random.Coin() ? 1 : 4, queries, keys};
    std::vector<double> mask(Count(shape), hidden);
    for (auto row = mask.begin(); row != mask.end(); row += keys) {
      const int64_t first = random.Int(0, keys), end = std::min(first + random.Int(0, 400), keys);
      std::fill(row + first, row + end, shown);
      if (random.Int(0, 3) == 0)
        row[random.Int(0, keys - 1)] = dtype == LW_BOOL || random.Coin() ? hidden : 2;
    }
    h.mask = Typed(shape, dtype, mask);
    h.ExpectReference(seed);
  });
}

/// The same values, where each key's heads lie together.
struct ByKey {
  explicit ByKey(const Typed& cache)
      : memory(Place(Swapped(cache))), tensor(Tensor(memory.tensor()).transposed(1, 2)) {}

  static Typed Swapped(const Typed& x) {
    const int64_t heads = x.shape[1], keys = x.shape[2], width = x.shape[3];
    Typed result({x.shape[0], keys, heads, width}, x.dtype, x.values);
    for (int64_t i = 0; i < std::ssize(x.values); ++i) {
      const int64_t row = i / width, sequence = row / (heads * keys);
      result.values[((sequence * keys + row % keys) * heads + row / keys % heads) * width +
                    i % width] = x.values[i];
    }
    return result;
  }

  GuardedTensor memory;
  Tensor tensor;
};

void ExpectSameBitsByKey(uint64_t count, int64_t most_heads, int64_t most_width) {
  ForEachSeed(count, [&](Random& random, uint64_t seed) {
    const int64_t key_heads = random.Int(2, most_heads),
                  keys = random.Int(257, 100 + 30 * most_width);
    Heads h = RandomHeads(random,
                          {random.Int(1, 2), key_heads * random.Int(1, 2), random.Int(1, 2),
                           random.Int(1, most_width)},
                          key_heads, keys, random.Int(1, most_width), kFloatTypes[seed % 3]);
    h.options.causal = 1;
    h.options.window = random.Int(0, keys);
    h.mask = MaskOf(h, LW_BOOL);
    // Heads then start and end at different keys.
    for (auto row = h.mask->values.begin(); seed % 2 == 1 && row != h.mask->values.end();
         row += keys)
      std::fill_n(row + random.Int(0, 1) * (keys / 2), keys / 2, 0);
    const Typed want = h.Run();
    const GuardedTensor q = Place(h.q), mask = Place(*h.mask);
    const ByKey k(h.k), v(h.v);
    for (const size_t threads : {1, 3}) {
      ForEachIsa(threads, [&](DeviceRef device) {
        const GuardedTensor y = Place({Array::Filled(want.shape, 7), LW_F32});
        ASSERT_TRUE(Ok(attention(device, q.tensor(), k.tensor, v.tensor, y.tensor(),
                                 {.mask = &mask.tensor()})));
        EXPECT_TRUE(SameValues(y.Read(), want));
      });
    }
  });
}

TEST(Attention, KeepsItsBitsWhereEachKeysHeadsLieTogether) { ExpectSameBitsByKey(3, 3, 9); }
TEST(AttentionAtScale, KeepsItsBitsWhereEachKeysHeadsLieTogether) {
  ExpectSameBitsByKey(12, 19, 40);
}

TEST(Attention, PropagatesNanFromValuesWithoutWeightWhenAsked) {
  ForEachSeed(6, [](Random& random, uint64_t seed) {
    // The second block has no weight at all, by the mask or by underflow.
    constexpr int64_t kKeys = 520, kWidth = 5;
    Heads h = RandomHeads(random, {1, 1, 3, 4}, 1, kKeys, kWidth, kFloatTypes[seed % 3]);
    h.options.causal = 1;
    h.mask = RandomValues(random, {kKeys}, LW_F32);
    std::fill(&h.mask->values[256], h.mask->values.data() + kKeys, seed < 3 ? kHidden : -1000);
    Typed want = h.Run(seed);
    h.options.propagate_nan = 1;
    EXPECT_TRUE(SameValues(h.Run(seed), want));

    // Only the last query sees the last key.
    h.v.values[300 * kWidth + 1] = INFINITY;
    h.v.values[(kKeys - 1) * kWidth + 3] = NAN;
    for (const int64_t i : {int64_t{1}, kWidth + 1, 2 * kWidth + 1, 2 * kWidth + 3})
      want.values[i] = NAN;
    EXPECT_TRUE(SameValues(h.Run(seed), want));
  });
}

TEST(Attention, GivesARightPaddedSequenceTheBitsThatItHasAlone) {
  Random random(4);
  Heads padded = RandomHeads(random, {1, 2, 19, 8}, 1, 19, 8);
  padded.options.causal = 1;
  const Heads alone = {Slice(padded.q, 0, 11), Slice(padded.k, 0, 11), Slice(padded.v, 0, 11),
                       padded.options};
  padded.q.values.back() = padded.k.values.back() = padded.v.values.back() = NAN;
  padded.query_ranges = padded.ranges = Typed({1, 2}, LW_I32, {0, 11});
  const Typed y = padded.Run();
  EXPECT_TRUE(SameValues(Slice(y, 0, 11), alone.Run()));
  EXPECT_TRUE(SameValues(Slice(y, 11, 8), Array::Filled({1, 2, 8, 8}, 0)));

  padded.query_ranges.reset();
  padded.options.causal_offset = 0;
  EXPECT_TRUE(SameValues(Slice(padded.Run(), 0, 11), alone.Run()));
}

TEST(Attention, RefusesToGuessWhichSideQueriesArePaddedOn) {
  const Untouchable x({2, 1, 3, 8}), y({2, 1, 3, 8});
  const int32_t bounds[] = {1, 3, 0, 2}, beyond[] = {0, 4};
  const Tensor ranges(bounds, {2, 2}), too_long(beyond, {2});
  EXPECT_TRUE(Refused(attention({}, x, x, x, y, {.key_ranges = &ranges, .causal = 1}),
                      "key_ranges[1] ends at 2 of 3, so its queries could be padded on either side",
                      LW_INVALID_DATA));
  EXPECT_TRUE(Refused(attention({}, x, x, x, y, {.query_ranges = &too_long}),
                      "query_ranges[0] is 0 to 4, which is no range of 3 queries",
                      LW_INVALID_DATA));
}

void Scale(Typed& x, double factor) {
  for (double& value : x.values) value = RoundTo(x.dtype, value * factor);
}

TEST(Attention, AveragesValuesOfAnySize) {
  ForEachSeed(4, [](Random& random, uint64_t seed) {
    Heads h = RandomHeads(random, {1, 2, 3, 4}, 1, seed == 0 ? 600 : 9, seed == 1 ? 260 : 5,
                          seed == 2 ? LW_BF16 : LW_F32);
    h.options.causal = seed % 2 != 0;
    h.y_type = h.v.dtype;
    for (double& value : h.v.values) value = std::abs(value);
    Scale(h.v, 3.3e38);
    h.ExpectReference(seed, 3.3e38);
  });
  const Heads largest = {Array{{1, 1, 1, 1}, {1}}, Array{{1, 1, 2, 1}, {1, 2}},
                         Array::Filled({1, 1, 2, 1}, FLT_MAX)};
  EXPECT_EQ(largest.Run().values[0], FLT_MAX);
}

TEST(Attention, ForgetsLargeValuesThatLoseAllWeight) {
  Heads h = {Array{{1, 1, 1, 1}, {1}}, Array::Filled({1, 1, 257, 1}, 0),
             Array::Filled({1, 1, 257, 1}, 1e36f)};
  h.k.values.back() = 200;
  h.v.values.back() = 1;
  EXPECT_EQ(h.Run().values[0], 1);
}

TEST(Attention, KeepsTheBitsOfColumnsBesideOneThatOverflows) {
  Random random(5);
  Heads h = RandomHeads(random, {1, 1, 2, 8}, 1, 40, 2);
  const Typed before = h.Run();
  for (int i = 0; i < 80; i += 2) h.v.values[i] = 0x1p127;
  EXPECT_EQ(h.Run().values,
            (std::vector<double>{0x1p127, before.values[1], 0x1p127, before.values[3]}));
}

TEST(Attention, FindsFiniteLogitsWhoseStepsOverflow) {
  Random random(6);
  Heads scaled = RandomHeads(random, {1, 2, 3, 5}, 2, 21, 3);
  Scale(scaled.q, 3e38);
  Scale(scaled.k, 1e-39);
  scaled.options.scale = 4;
  scaled.ExpectReference();

  // Each of the first two chains sticks at an infinity, though its terms cancel. The third logit is
  // truly too low, and the fourth is brought back by its mask.
  constexpr float kBig = 0x1p127f;
  Heads h = {Array::Filled({1, 1, 4, 2}, 2),
             Array{{1, 1, 5, 2}, {-kBig, kBig, kBig, -kBig, -kBig, -kBig, kBig, 0, 0, 0}},
             Array{{1, 1, 5, 1}, {1, 2, 4, 8, 16}},
             {.scale = 1}};
  h.mask = Array::Filled({4, 5}, -INFINITY);
  for (int i = 0; i < 4; ++i) {
    h.mask->values[5 * i + i] = i == 3 ? -kBig : 0;
    h.mask->values[5 * i + 4] = 0;
  }
  EXPECT_EQ(h.Run().values, (std::vector<double>{8.5, 9, 16, 8}));
}

TEST(Attention, GivesZerosOrNanForSpecialRowsAlone) {
  Heads h = {Array{{1, 1, 5, 1}, {1, NAN, INFINITY, 1, 1e30f}}, Array{{1, 1, 2, 1}, {1, 2}},
             Array{{1, 1, 2, 1}, {3, 5}}};
  h.mask = Array{{5, 2}, {-INFINITY, -INFINITY, 0, 0, 0, 0, -FLT_MAX, -FLT_MAX, 0, 0}};
  EXPECT_TRUE(SameBits(h.Run().Floats().values, {0, NAN, NAN, 4, 5}));
}

TEST(Attention, RefusesShapesAndOptionsThatDoNotFit) {
  const Untouchable q({1, 4, 3, 8}), k({1, 2, 5, 8}), y({1, 4, 3, 8}), three({1, 3, 5, 8}),
      narrow({1, 2, 5, 7}), longer({1, 2, 6, 8}), flat({5, 8});
  EXPECT_TRUE(Refused(attention({}, q, three, three, y), "the heads of k must divide those of q"));
  EXPECT_TRUE(Refused(attention({}, q, narrow, k, y), "q and k must have one width"));
  EXPECT_TRUE(Refused(attention({}, q, k, longer, y), "k and v must have the same heads and keys"));
  EXPECT_TRUE(Refused(attention({}, q, k, narrow, y), "y is 1x4x3x8 but must be 1x4x3x7"));
  EXPECT_TRUE(Refused(attention({}, q, flat, k, y), "k has rank 2 but must have rank 4"));
  EXPECT_TRUE(Refused(attention({}, q, k, k, q), "y overlaps q"));
  EXPECT_TRUE(
      Refused(attention({}, q, k, k, y, {.mask = flat.get()}), "does not broadcast to 1x4x3x5"));
  EXPECT_TRUE(Refused(attention({}, q, k, k, y, {.scale = INFINITY}), "scale is infinite"));
  EXPECT_TRUE(Refused(attention({}, q, k, k, y, {.window = 4}), "window is set but causal is not"));
  EXPECT_TRUE(Refused(attention({}, q, k, k, y, {.causal = 1, .window = -4}), "negative"));
  const int32_t range[] = {2, 6};
  const Tensor ranges(range, {2});
  EXPECT_TRUE(Refused(attention({}, q, k, k, y, {.key_ranges = &ranges}),
                      "key_ranges[0] is 2 to 6, which is no range of 5 keys", LW_INVALID_DATA));
}

TEST(Attention, NeedsUnder2MibOfScratchAtAnyLength) {
  const Tensor x(static_cast<float*>(nullptr), {1, 12, 32768, 256});
  ForEachIsa(1, [&](DeviceRef device) {
    Report report;
    BorrowedDevice planner;
    ASSERT_TRUE(Ok(planner.borrow(device, {.report = &report, .dry_run = 1})));
    ASSERT_TRUE(Ok(attention(planner, x, x, x, x)));
    EXPECT_LT(report.workspace_bytes, size_t{2} << 20);
  });
}

TEST(Attention, NeedsUnder2MibForEachThreadThatSharesKeys) {
  const Tensor q(static_cast<float*>(nullptr), {8, 256});
  for (int64_t keys = 512; keys <= 1 << 20; keys += keys / 8) {
    const Tensor cache(static_cast<float*>(nullptr), {keys, 256});
    Report report;
    BorrowedDevice planner;
    ASSERT_TRUE(
        Ok(planner.borrow({}, {.parallel_for = SerialPool(4), .report = &report, .dry_run = 1})));
    ASSERT_TRUE(Ok(attention(planner, q, cache, cache, q)));
    EXPECT_LT(report.workspace_bytes, size_t{4} * (2 << 20)) << keys;
  }
}

TEST(Attention, TakesSeveralTilesOfRowsAndWideHeads) {
  Random random(3);
  Heads h = RandomHeads(random, {1, 1, 50, 4}, 1, 50, 5);
  h.options = {.causal = 1, .window = 19};
  h.ExpectReference();
  RandomHeads(random, {1, 1, 2, 261}, 1, 17, 259).ExpectReference();
}

TEST(AttentionAtScale, SharesAFewRowsKeysBetweenThreads) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    const int64_t keys = random.Int(1500, 2600), batch = random.Int(1, 2);
    Heads h = RandomHeads(random, {batch, random.Int(1, 4), random.Int(1, seed % 2 ? 5 : 1), 40}, 1,
                          keys, 24, kFloatTypes[seed % 3]);
    // The mask leaves whole blocks without weight.
    h.options = {.scale = seed % 4 == 0 ? 1.0f : 0.2f, .causal = seed % 5 < 3};
    if (h.options.causal && random.Coin()) h.options.window = random.Int(1, keys);
    if (random.Coin()) {
      h.ranges = RandomIntegers(random, {batch, 2}, LW_I32, 0, 700);
      for (int64_t i = 0; i < batch; ++i)
        h.ranges->values[2 * i + 1] += static_cast<double>(keys - 700);
    }
    if (random.Coin()) {
      h.mask = RandomValues(random, {keys}, LW_F32);
      std::fill_n(&h.mask->values[700], 600, kHidden);
      std::fill_n(&h.v.values[24 * 700], 24 * 600, NAN);
    }
    h.ExpectReference(seed);
  });
}

TEST(AttentionAtScale, RescuesARowWhoseKeysAreShared) {
  Random random(9);
  Heads h = RandomHeads(random, {1, 2, 1, 64}, 1, 1800, 16);
  for (double& value : h.v.values) value = RoundTo(LW_F32, std::abs(value) * 3e38);
  h.ExpectReference(0, 3e38);
}

TEST(AttentionAtScale, MatchesOverManyBlocksAndThreads) {
  ForEachSeed(3, [](Random& random, uint64_t seed) {
    Heads h = RandomHeads(random, {1, 2, 420, 32}, seed == 0 ? 2 : 1, 700, 32, kFloatTypes[seed]);
    h.options = {.causal = 1, .window = seed == 1 ? 300 : 0};
    h.ExpectReference(seed);
    ExpectDecodingMatchesPrefill(h, {0, 232, 419});
  });
}

}  // namespace
}  // namespace lanewise::test
