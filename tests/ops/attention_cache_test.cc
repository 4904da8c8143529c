// What a language model's cache needs of attention: pages, Q8_0, sinks and a soft cap.
#include <algorithm>

#include "ops/attention_cases.h"
#include "ops/gguf_cases.h"

namespace lanewise::test {
namespace {

/// The same keys in a cache of shuffled pages that all sequences share. Spare slots hold NaN.
Heads Paged(Random& random, const Heads& h, int64_t size) {
  const int64_t batch = h.k.shape[0], heads = h.k.shape[1], count = h.keys() / size,
                slots = (batch * count + 2) * size + 1;
  std::vector<double> pages(batch * count + 2);
  std::iota(pages.begin(), pages.end(), 0);
  // The first sequence's early pages stay in order, so that a block of them is read in place.
  for (int64_t i = 260 / size; i < std::ssize(pages); ++i)
    std::swap(pages[i], pages[random.Int(260 / size, i)]);
  if (h.keys() < 260) std::ranges::reverse(pages);
  pages.resize(batch * count);
  Heads paged = h;
  for (Typed* cache : {&paged.k, &paged.v}) {
    const int64_t width = cache->shape[3];
    Typed moved(Array::Filled({1, heads, slots, width}, cache->dtype == LW_U8 ? 255 : NAN),
                cache->dtype);
    for (int64_t row = 0; row < batch * heads * h.keys(); ++row) {
      const int64_t key = row % h.keys(), head = row / h.keys() % heads,
                    sequence = row / h.keys() / heads;
      const int64_t slot =
          static_cast<int64_t>(pages[sequence * count + key / size]) * size + key % size;
      std::copy_n(&cache->values[row * width], width, &moved.values[(head * slots + slot) * width]);
    }
    *cache = moved;
  }
  paged.pages = Typed({batch, count}, LW_I32, pages);
  paged.options.page_size = size;
  return paged;
}

/// Random blocks in place of a cache. Returns their values.
Typed ReplaceByCodes(Random& random, Typed& cache) {
  const Shape shape = cache.shape;
  const Gguf rows(random, kGgufFormats[4], shape[3], Count(shape) / shape[3]);
  cache = {{shape[0], shape[1], shape[2], shape[3] / 32 * 34}, LW_U8, rows.Bytes().values};
  return {shape, LW_F32, Transposed(rows.Weights()).values};
}

TEST(AttentionCache, HasTheSameBitsWhereverItsPagesLie) {
  ForEachSeed(10, [](Random& random, uint64_t seed) {
    const int64_t size = seed % 2 == 0 ? 1 : random.Int(2, 17),
                  keys = size * ((seed < 3 ? 540 : random.Int(1, 40)) / size + 1);
    Heads h = RandomHeads(
        random, {seed < 3 ? 1 : 2, 2, seed == 5 ? 30 : random.Int(1, 3), seed % 4 == 0 ? 16 : 7},
        seed < 2 ? 1 : 2, keys, 16, kFloatTypes[seed % 3]);
    h.options.causal = random.Coin();
    if (random.Coin()) h.mask = RandomIntegers(random, {keys}, LW_BOOL, 0, 1);
    EXPECT_TRUE(SameValues(Paged(random, h, size).Run(seed), h.Run(seed)));
  });
}

TEST(AttentionCache, ReadsCodesAsTheirValues) {
  ForEachSeed(6, [](Random& random, uint64_t seed) {
    const int64_t keys = seed == 0 ? 520 : random.Int(2, 40);
    Heads h = RandomHeads(random, {1, 2, seed == 4 ? 20 : 1, 32}, 1, keys, seed == 1 ? 288 : 32),
          codes = h;
    if (seed % 3 != 1) h.k = ReplaceByCodes(random, codes.k);
    if (seed % 3 != 2) {
      h.v = ReplaceByCodes(random, codes.v);
      // A hidden value has NaN for its scale.
      codes.v.values[codes.v.shape[3] + 1] = 0x7E;
      h.mask = Typed(Array::Filled({keys}, 1), LW_BOOL);
      h.mask->values[1] = 0;
      codes.mask = h.mask;
    }
    EXPECT_TRUE(SameValues((seed < 3 ? codes : Paged(random, codes, 1)).Run(seed), h.Run(seed)));
  });
}

TEST(AttentionCache, MatchesTheDefinitionWithSinksAndACap) {
  ForEachSeed(9, [](Random& random, uint64_t seed) {
    const int64_t keys = seed < 3 ? 530 : random.Int(1, 40);
    Heads h = RandomHeads(random, {1, seed < 3 ? 2 : 4, seed < 3 ? 1 : random.Int(1, 7), 9},
                          seed < 3 ? 1 : 2, keys, 5);
    h.options = {.scale = 2, .causal = 1, .soft_cap = seed % 3 == 0 ? 0 : 1.5};
    if (seed % 3 != 1)
      h.sinks = Typed(Array::Uniform(random, {h.q.shape[1]}, -3, 9), kFloatTypes[seed / 3]);
    if (random.Coin()) h.mask = RandomValues(random, {keys}, LW_F32);
    h.ExpectReference(seed);
  });
}

TEST(AttentionCache, TakesASinkAsAnyOtherLogit) {
  Random random(1);
  Heads h = RandomHeads(random, {1, 4, 1, 8}, 4, 9, 1);
  const double without = h.Run().values[0];
  h.sinks = Typed({4}, LW_F32, {-HUGE_VAL, 3e38, NAN, HUGE_VAL});
  EXPECT_TRUE(SameBits(h.Run().Floats().values, {static_cast<float>(without), 0, NAN, NAN}));
}

TEST(AttentionCache, MendsOverflowsBeneathACapAndBesideASink) {
  // The first product passes through infinity on its way to zero. The second is truly beyond f32.
  Heads h = {Array::Filled({1, 1, 1, 2}, 1e20f),
             Array{{1, 1, 3, 2}, {1e20f, -1e20f, 1e20f, 1e20f, 0, 0}},
             Array{{1, 1, 3, 1}, {3e38f, 2e38f, 1e38f}},
             {.scale = 1, .soft_cap = 2}};
  h.sinks = Array::Filled({1}, 1);
  h.ExpectReference(0, 3e38);
  Random random(1);
  EXPECT_TRUE(SameValues(Paged(random, h, 1).Run(), h.Run()));
}

TEST(AttentionCache, RefusesPagesOutsideItUnlessTheyAreUnused) {
  const Untouchable q({2, 1, 1, 32}), k({1, 1, 9, 32}), y({2, 1, 1, 32}),
      bytes({1, 1, 9, 32}, LW_U8), sinks({2});
  const int32_t table[] = {1, 0, 0, 2}, ends[] = {0, 8, 0, 4};
  const Tensor pages(table, {2, 2}), ranges(ends, {2, 2});
  EXPECT_TRUE(Refused(attention({}, q, k, k, y, {.pages = &pages, .page_size = 4}),
                      "page 1 of sequence 1 is 2, but the cache has 2", LW_INVALID_DATA));
  const Array out = Array::Filled({2, 1, 1, 32}, 7);
  EXPECT_TRUE(Ok(attention({}, q, k, k, out.tensor(),
                           {.key_ranges = &ranges, .pages = &pages, .page_size = 4})));
  EXPECT_TRUE(Refused(attention({}, q, k, k, y, {.pages = &pages, .page_size = 10}),
                      "the cache has 9 slots"));
  EXPECT_TRUE(
      Refused(attention({}, q, k, k, y, {.page_size = 4}), "page_size is set but pages is not"));
  EXPECT_TRUE(Refused(attention({}, q, bytes, k, y), "Q8_0's blocks have 34 each"));
  EXPECT_TRUE(
      Refused(attention({}, q, k, k, y, {.sinks = sinks.get()}), "sinks is 2 but must be 1"));
  EXPECT_TRUE(Refused(attention({}, q, k, k, y, {.soft_cap = -1}), "soft_cap is -1"));
}

}  // namespace
}  // namespace lanewise::test
