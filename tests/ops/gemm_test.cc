#include "ops/gemm_cases.h"

namespace lanewise::test {
namespace {

void RandomiseEnding(Random& random, Product& p) {
  if (random.Coin()) p.options.alpha = random.Float(-2, 2);
  if (random.Coin()) {
    p.options.beta = random.Float(-2, 2);
    p.c = Array::Uniform(random, p.c.shape);
  }
  if (random.Coin()) p.bias = Array::Uniform(random, RandomBroadcastSource(random, p.c.shape));
}

TEST(Gemm, MatchesTheSpecifiedArithmetic) {
  ForEachSeed(30, [](Random& random, uint64_t seed) {
    const int64_t m = random.Int(1, 14), n = random.Int(1, 90);
    Product p = RandomProduct(random, m, n, random.Int(1, seed % 3 == 0 ? 600 : 40));
    RandomiseEnding(random, p);
    ExpectReference(p, seed);
  });
}

TEST(Gemm, IgnoresOldOutputInEveryTileShapeWhenBetaIsZero) {
  Random random(1);
  for (int64_t m = 1; m <= 7; ++m) {
    for (const int64_t n : {1, 4, 7, 8, 11, 16, 21, 32, 45, 48, 63, 64, 65}) {
      ExpectReference(RandomProduct(random, m, n, 5), m * n);
    }
  }
}

TEST(Gemm, CrossesBlocksOfK) {
  Random random(2);
  for (const int64_t k : {255, 256, 257, 512, 513}) {
    ExpectReference(RandomProduct(random, 7, 17, k), k);
  }
}

TEST(Gemm, CrossesBlocksOfRowsAndColumns) {
  Random random(3);
  for (const Shape& size : {Shape{1100, 5, 7}, {7, 1100, 9}, {1030, 1, 258}}) {
    Product p = RandomProduct(random, size[0], size[1], size[2]);
    p.options.beta = 1;
    p.c = Array::Uniform(random, p.c.shape);
    p.bias = Array::Uniform(random, p.c.shape);
    ExpectReference(p, size[0]);
  }
}

TEST(Gemm, BroadcastsBatches) {
  ForEachSeed(40, [](Random& random, uint64_t seed) {
    const Shape batches = RandomShape(random, 1, 3, 3);
    const int64_t m = random.Int(1, 4), n = random.Int(1, 20), k = random.Int(1, 9);
    const auto matrices = [&](Shape shape, int64_t rows, int64_t cols) {
      shape.insert(shape.end(), {rows, cols});
      return Array::Uniform(random, shape);
    };
    Product p = {matrices(random.Coin() ? batches : RandomBroadcastSource(random, batches), m, k),
                 matrices(RandomBroadcastSource(random, batches), k, n), matrices(batches, m, n)};
    RandomiseEnding(random, p);
    ExpectReference(p, seed);
  });
}

TEST(Gemm, GivesBetaCPlusBiasWhenKIsZero) {
  Product p = {Array{{2, 0}, {}}, Array{{0, 2}, {}}, Array{{2, 2}, {1, 2, 3, 4}}};
  EXPECT_TRUE(SameValues(Gemm(p), Array::Filled({4}, 0)));
  p.options.beta = 2;
  p.bias = Array{{2}, {10, 20}};
  for (const bool packed : {false, true}) {
    EXPECT_TRUE(SameValues(Gemm(p, 0, packed), Array{{4}, {12, 24, 16, 28}}));
  }
}

TEST(Gemm, AcceptsEmptyOutputs) {
  Random random(4);
  ExpectReference(RandomProduct(random, 0, 3, 4));
  ExpectReference(RandomProduct(random, 3, 0, 4));
}

TEST(Gemm, FollowsIeeeForSpecialValues) {
  Random random(5);
  Product p = RandomProduct(random, 7, 19, 3);
  for (double& value : p.a.values) value = RoundTo(LW_F32, value * 1e-20);
  for (double& value : p.b.values) value = RoundTo(LW_F32, value * 1e-20);
  p.a.values[0] = NAN;
  p.a.values[4] = INFINITY;
  p.b.values[20] = 0;
  ExpectReference(p);
  p.options.alpha = 0;
  ExpectReference(p);
}

TEST(Gemm, GivesARowTheSameBitsInAnyBatch) {
  Random random(6);
  Product p = RandomProduct(random, 1, 37, 300);
  const Typed alone = Gemm(p);
  p.a = p.a.BroadcastTo({13, 300});
  p.c = p.c.BroadcastTo({13, 37});
  EXPECT_TRUE(SameValues(Gemm(p), alone.BroadcastTo({13, 37})));
}

TEST(GemmAtScale, GivesARowTheSameBitsAloneAsInABatchOnOneToSevenThreads) {
  Random random(7);
  constexpr int64_t kM = 29, kN = 250, kK = 300;
  const Array a = Array::Uniform(random, {kM, kK}), b = Array::Uniform(random, {kK, kN});
  Array alone = Array::Filled({kM, kN}, NAN);
  for (int64_t row = 0; row < kM; ++row) {
    ASSERT_TRUE(Ok(gemm({}, Tensor(&a.values[row * kK], {1, kK}), b.tensor(),
                        Tensor(&alone.values[row * kN], {1, kN}))));
  }
  for (size_t threads = 1; threads <= 7; ++threads) {
    ForEachIsa(threads, [&](DeviceRef device) {
      Array c = Array::Filled({kM, kN}, NAN);
      ASSERT_TRUE(Ok(gemm(device, a.tensor(), b.tensor(), c.tensor())));
      EXPECT_TRUE(SameBits(c.values, alone.values));
    });
  }
}

TEST(Gemm, TakesStridesBeyond32Bits) {
  constexpr int64_t kStride = 1 << 30;
  const GuardedBytes memory((2 * kStride + 9) * sizeof(float));
  auto* base = memory.data<float>();
  for (int64_t row = 0; row < 3; ++row) {
    for (int64_t col = 0; col < 3; ++col) {
      base[row * kStride + col] = static_cast<float>(3 * row + col);
      base[row * kStride + 3 + col] = row == col ? 2 : 0;
    }
  }
  const auto matrix = [&](int64_t col) { return Tensor(base + col, {3, 3}, {kStride, 1}); };
  ForEachIsa(1, [&](DeviceRef device) {
    base[2 * kStride + 8] = 0;
    ASSERT_TRUE(Ok(gemm(device, matrix(0), matrix(3), matrix(6))));
    EXPECT_EQ(base[kStride + 6], 6);
    EXPECT_EQ(base[2 * kStride + 8], 16);
  });
}

TEST(Gemm, RefusesShapesThatDoNotFit) {
  const Untouchable a({2, 3}), b({3, 4}), c({2, 4}), row({3});
  const Tensor& three = row;
  EXPECT_TRUE(Refused(gemm({}, a, Untouchable({5, 4}), c),
                      "gemm: the columns of a must match the rows of b, but a is 2x3, b is 5x4"));
  EXPECT_TRUE(Refused(gemm({}, a, b, Untouchable({2, 5})), "c must have the rows of a"));
  EXPECT_TRUE(Refused(gemm({}, row, b, c), "a has rank 1 but needs at least 2"));
  EXPECT_TRUE(Refused(gemm({}, Untouchable({1, 2, 3}), b, c), "batch axes"));
  EXPECT_TRUE(Refused(gemm({}, a, Untouchable({2, 3, 4}), Untouchable({3, 2, 4})), "batch axes"));
  EXPECT_TRUE(
      Refused(gemm({}, a, b, c, {.bias = &three}), "bias is 3, which does not broadcast to 2x4"));
}

TEST(Gemm, RefusesAnOutputThatOverlapsAnInput) {
  const Untouchable x({4, 4}), y({4, 4});
  const Tensor& bias = y;
  EXPECT_TRUE(Refused(gemm({}, y, x, y), "c overlaps a"));
  EXPECT_TRUE(Refused(gemm({}, x, y, y), "c overlaps b"));
  EXPECT_TRUE(Refused(gemm({}, x, x, y, {.bias = &bias}), "c overlaps bias"));
  const Packed packed({}, x);
  const Tensor inside(static_cast<const float*>(packed.tensor().data) + 16, {4, 4});
  EXPECT_TRUE(Refused(gemm({}, x, packed.tensor(), inside), "c overlaps b"));
}

TEST(GemmAtScale, SplitsEveryKindOfShapeBetweenThreads) {
  Random random(8);
  for (const Shape& size : {Shape{131, 150, 300}, {3, 1100, 700}, {1100, 9, 530}, {20, 600, 260}}) {
    Product p = RandomProduct(random, size[0], size[1], size[2]);
    RandomiseEnding(random, p);
    ExpectReference(p, size[0]);
  }
  ExpectReference({Array::Uniform(random, {5, 40, 200}), Array::Uniform(random, {5, 200, 70}),
                   Array::Filled({5, 40, 70}, NAN)});
}

}  // namespace
}  // namespace lanewise::test
