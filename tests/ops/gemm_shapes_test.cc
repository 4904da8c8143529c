// Shapes and layouts that each have a route of their own. All must give the specified bits.
#include "harness/pools.h"
#include "ops/gemm_products.h"

namespace lanewise::test {
namespace {

constexpr lw_dtype kEveryFloat[] = {LW_F32, LW_F64, LW_F16, LW_BF16};

/// Both operands have `dtype`.
Product Batched(Random& random, lw_dtype dtype, int64_t batches, int64_t m, int64_t n, int64_t k) {
  return {RandomValues(random, {batches, m, k}, dtype),
          RandomValues(random, {batches, k, n}, dtype),
          RandomValues(random, {batches, m, n}, dtype == LW_F64 ? LW_F64 : LW_F32)};
}

TEST(Gemm, TakesFewRowsByAColumnMajorB) {
  ForEachSeed(60, [](Random& random, uint64_t seed) {
    const int64_t m = seed % 2 == 0 ? 1 : random.Int(2, 9), n = random.Int(1, 43);
    const int64_t k = seed % 5 == 0 ? 512 : random.Int(1, seed % 5 == 1 ? 600 : 70);
    Product p =
        seed % 4 == 3 ? RandomProduct(random, m, n, k) : AnyProduct(random, seed % 3, m, n, k);
    p.b_by_columns = true;
    EXPECT_TRUE(SameValues(Gemm(p, seed), Reference(p)));
  });
}

TEST(GemmAtScale, TakesColumnsLongerThanOneCallOfTheirKernel) {
  ForEachSeed(12, [](Random& random, uint64_t seed) {
    Product p = AnyProduct(random, seed % 3, random.Int(1, 3), random.Int(9, 40),
                           8192 + random.Int(0, 300));
    p.b_by_columns = true;
    EXPECT_TRUE(SameValues(Gemm(p, seed), Reference(p)));
  });
}

TEST(GemmAtScale, TakesOneRowByARowMajorB) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    const int64_t n = seed % 4 == 0 ? random.Int(2100, 2200) : random.Int(130, 500);
    const Product p =
        AnyProduct(random, seed % 3, 1, n, seed % 8 == 1 ? 8201 : 330000 / n + random.Int(0, 9));
    EXPECT_TRUE(SameValues(Gemm(p, seed), Reference(p)));
  });
}

TEST(Gemm, TakesBatchesOfDotProductsAndOfTinyMatrices) {
  ForEachSeed(48, [](Random& random, uint64_t seed) {
    const int64_t m = random.Int(1, seed % 3 == 0 ? 1 : 7),
                  n = seed % 3 == 2 ? random.Int(2, 9) : 1;
    Product p = Batched(random, kEveryFloat[seed % 4], random.Int(2, 45), m, n,
                        random.Int(1, seed % 9 == 0 ? 600 : 19));
    p.b_by_columns = random.Coin();
    if (random.Coin()) AddFloatSteps(random, p);
    ExpectReference(p, seed);
  });
}

TEST(Gemm, TakesManyRowsOfANarrowResult) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    const int64_t m = random.Int(240, 520), n = random.Int(1, 9), k = random.Int(1, 9);
    Product p =
        seed % 2 == 0 ? RandomProduct(random, m, n, k) : AnyProduct(random, seed % 3, m / 4, n, k);
    if (seed % 4 == 0) p.options.activation = LW_GELU;
    ExpectReference(p, seed);
  });
}

TEST(Gemm, KeepsTheSignOfZeroThroughEveryChain) {
  for (const auto& [n, k] : {std::pair{1, 3}, {9, 259}, {1, 1029}}) {
    Product p = {Array::Filled({2, 1, k}, -1e-30f), Array::Filled({2, k, n}, 1e-30f),
                 Array::Filled({2, 1, n}, 7)};
    p.b_by_columns = true;
    EXPECT_TRUE(SameValues(Gemm(p), Array::Filled({2 * n}, -0.0f)));
  }
}

TEST(GemmAtScale, AddsALongDotProductsChainsInOrder) {
  ForEachSeed(16, [](Random& random, uint64_t seed) {
    const int64_t k = seed % 3 == 0 ? 256 * random.Int(4, 90) : random.Int(1024, 30000);
    Product p = Batched(random, kEveryFloat[seed % 4], random.Int(1, 3), random.Int(1, 3), 1, k);
    if (random.Coin()) AddFloatSteps(random, p);
    ExpectReference(p, seed);
  });
}

TEST(GemmAtScale, SplitsKWhereOutputsAreFew) {
  ForEachSeed(24, [](Random& random, uint64_t seed) {
    Product p = AnyProduct(random, seed % 3, random.Int(1, 9), random.Int(1, 40),
                           random.Int(2000, 6000), seed % 4 == 0 ? Shape{3} : Shape{});
    p.a_by_columns = random.Coin();
    p.b_by_columns = random.Coin();
    ExpectReference(p, seed);
  });
}

/// On many threads, which the harness does not have.
void ExpectReferenceOn(size_t threads, const Product& p) {
  const Typed want = Reference(p);
  const GuardedTensor a = Place(p.a_by_columns ? Transposed(p.a) : p.a),
                      b = Place(p.b_by_columns ? Transposed(p.b) : p.b);
  for (const std::string& isa : TestIsas()) {
    Device device;
    ASSERT_TRUE(Ok(device.create({.isa = isa.c_str(), .parallel_for = ReversedPool(threads)})));
    const GuardedTensor c = Place(p.c);
    ASSERT_TRUE(Ok(gemm(device, p.a_by_columns ? a.tensor().transposed() : a.tensor(),
                        p.b_by_columns ? b.tensor().transposed() : b.tensor(), c.tensor())));
    EXPECT_TRUE(SameValues(c.Read(), want)) << isa << ", " << threads << " threads";
  }
}

TEST(GemmAtScale, SplitsKInSeveralRounds) {
  Random random(1);
  ExpectReferenceOn(3, RandomProduct(random, 24, 31, 70000));
}

TEST(GemmAtScale, SharesCopiesOfBothOperandsBetweenManyThreads) {
  constexpr lw_dtype kTypes[][3] = {{LW_F32, LW_F32, LW_F32},
                                    {LW_F16, LW_BF16, LW_F32},
                                    {LW_F64, LW_F64, LW_F64},
                                    {LW_U8, LW_I8, LW_I32}};
  ForEachSeed(8, [&](Random& random, uint64_t seed) {
    const auto [a, b, c] = kTypes[seed % 4];
    Product p = RandomProduct(random, random.Int(130, 170), random.Int(150, 200),
                              a == LW_U8 ? 1101 : 301, a, b, c);
    p.a_by_columns = p.b_by_columns = seed < 4;
    ExpectReferenceOn(24, p);
  });
}

TEST(GemmAtScale, NeverSaturatesWhereASideAlmostHasSevenBits) {
  ForEachSeed(16, [](Random& random, uint64_t seed) {
    // One side is at the very end of the reduced range, and the other at the end of its own.
    const bool in_a = seed % 2 == 0, is_low = seed % 4 < 2;
    const int64_t m = random.Int(33, 45), n = random.Int(64, 80), k = 2 * random.Int(130, 150);
    Product p = {
        {Array::Filled({m, k}, in_a ? 128 : 255), LW_U8},
        {Array::Filled({k, n}, in_a ? (is_low ? -128.f : 127.f) : (is_low ? -64.f : 64.f)), LW_I8},
        {Array::Filled({m, n}, 0), LW_I32}};
    p.b_by_columns = random.Coin();
    // The last element alone goes beyond it.
    if (seed >= 8) in_a ? p.a.values.back() += 3 : p.b.values.back() += is_low ? -1 : 1;
    ExpectReference(p, seed);
  });
}

TEST(GemmAtScale, MultipliesBytesOfEitherRange) {
  ForEachSeed(18, [](Random& random, uint64_t seed) {
    Product p =
        AnyProduct(random, 2, random.Int(33, 60), random.Int(64, 100), random.Int(256, 1100));
    if (seed % 3 == 1) p.a = RandomIntegers(random, p.a.shape, p.a.dtype, 0, 127);
    const int64_t middle = p.b.dtype == LW_U8 ? 128 : 0;
    if (seed % 3 == 2) p.b = RandomIntegers(random, p.b.shape, p.b.dtype, middle - 64, middle + 64);
    ExpectReference(p, seed);
  });
}

}  // namespace
}  // namespace lanewise::test
