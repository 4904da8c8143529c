#include "harness/pools.h"
#include "ops/gemm_products.h"

namespace lanewise::test {
namespace {

TEST(Gemm, MatchesTheSpecifiedArithmeticInEveryType) {
  ForEachSeed(90, [](Random& random, uint64_t seed) {
    const bool deep = seed % 5 == 0;
    const int64_t m = random.Int(1, deep ? 7 : 14), n = random.Int(1, deep ? 36 : 140);
    ExpectReference(AnyProduct(random, seed % 3, m, n, random.Int(0, deep ? 1100 : 37)), seed);
  });
}

TEST(Gemm, BroadcastsBatchesOfEveryOperand) {
  ForEachSeed(45, [](Random& random, uint64_t seed) {
    const int64_t m = random.Int(1, 4), n = random.Int(1, 20), k = random.Int(1, 9);
    ExpectReference(AnyProduct(random, seed % 3, m, n, k, RandomShape(random, 1, 2, 3)), seed);
  });
}

TEST(Gemm, GivesEachBatchItsOwnZeroPointsForASharedB) {
  Random random(1);
  for (const auto& [m, n] : {std::pair{1, 7}, {3, 7}, {1, 1}}) {
    Product p = {RandomValues(random, {20, m, 5}, LW_U8), RandomValues(random, {1, 5, n}, LW_I8),
                 RandomValues(random, {20, m, n}, LW_I32)};
    p.b_zero = RandomValues(random, {20, 1, n}, LW_I8);
    ExpectReference(p);
  }
}

TEST(Gemm, TakesEmptyAxesInEveryType) {
  const Shape sizes[] = {{3, 19, 0}, {1, 5, 0}, {7, 1, 0}, {0, 5, 4}, {5, 0, 4}};
  ForEachSeed(30, [&](Random& random, uint64_t seed) {
    const Shape& size = sizes[seed % 5];
    ExpectReference(AnyProduct(random, seed % 3, size[0], size[1], size[2]), seed);
  });
}

TEST(Gemm, IgnoresOldOutputInEveryTypeWhenBetaIsZero) {
  ForEachSeed(18, [](Random& random, uint64_t seed) {
    const int64_t m = random.Int(1, 7), n = random.Int(1, 37);
    Product p = AnyProduct(random, seed % 3, m, n, seed % 4 == 0 ? 0 : 5);
    const bool holds_nan = BytesOf(p.c.dtype) > 1 && p.c.dtype != LW_I32;
    p.c = {Array::Filled(p.c.shape, NAN), holds_nan ? p.c.dtype : LW_F32};
    p.c_zero.reset();
    p.options.beta = seed % 2 == 0 ? 0.0 : -0.0;
    ExpectReference(p, seed);
  });
}

TEST(GemmAtScale, TakesEveryRouteInEveryType) {
  const Shape sizes[] = {{1, 1100, 600}, {2, 300, 1300}, {11, 1060, 290},
                         {60, 300, 530}, {800, 20, 300}, {500, 1, 700}};
  ForEachSeed(36, [&](Random& random, uint64_t seed) {
    const Shape& size = sizes[seed / 6];
    ExpectReference(AnyProduct(random, seed % 3, size[0], size[1], size[2]), seed);
  });
}

TEST(Gemm, NeverSaturatesIntegers) {
  for (const auto& [a, b] : {std::pair{255.0f, 127.0f}, {255, -128}, {-128, -128}, {0, -128}}) {
    for (const int64_t k : {2, 1030}) {
      const Product p = {{Array::Filled({2, k}, a), a < 0 ? LW_I8 : LW_U8},
                         {Array::Filled({k, 17}, b), LW_I8},
                         {Array::Filled({2, 17}, 0), LW_I32}};
      EXPECT_TRUE(
          SameValues(Gemm(p), {{2, 17}, LW_I32, std::vector<double>(34, a * b * double(k))}));
    }
  }
}

TEST(Gemm, WrapsIntegersModulo32Bits) {
  const Product p = {{Array::Filled({1, 33026}, 255), LW_U8},
                     {Array::Filled({33026, 2}, 255), LW_U8},
                     {Array::Filled({1, 2}, 0), LW_I32}};
  EXPECT_EQ(Gemm(p).values[1], 255.0 * 255 * 33026 - 0x1p32);
}

TEST(Gemm, AddsAnyIntegerBiasExactlyOnTheWayToAFloatOrACode) {
  ForEachSeed(4, [](Random& random, uint64_t seed) {
    Product p = RandomProduct(random, 3, 37, 50, LW_U8, LW_I8, seed % 2 ? LW_F32 : LW_I8);
    p.bias = RandomIntegers(random, {37}, LW_I32, INT32_MAX - 9000, INT32_MAX);
    for (int i = 0; i < 37; i += 2) p.bias->values[i] = -p.bias->values[i] - 1;
    p.scale = Array::Filled({}, 0x1p-25f);
    ExpectReference(p, seed);
  });
}

TEST(GemmAtScale, KeepsDeepIntegerSumsExactOnTheWayToAFloat) {
  ForEachSeed(4, [](Random& random, uint64_t seed) {
    const int64_t k = seed == 0 ? 33026 : 170001;
    const lw_dtype a = seed < 2 ? LW_U8 : LW_I8, b = seed % 2 ? LW_I8 : LW_U8;
    const auto large = [&](const Shape& shape, lw_dtype dtype) {
      return dtype == LW_U8 ? RandomIntegers(random, shape, dtype, seed == 0 ? 255 : 240, 255)
                            : RandomIntegers(random, shape, dtype, -128, -120);
    };
    Product p = {large({seed == 1 ? 7 : 2, k}, a), large({k, 3}, b),
                 Array::Filled({seed == 1 ? 7 : 2, 3}, 0)};
    if (seed >= 2) {
      p.a_zero = RandomIntegers(random, {2, 1}, a, 100, 127);
      p.b_zero = RandomIntegers(random, {3}, b, 0, 20);
      p.bias = RandomIntegers(random, {3}, LW_I32, INT32_MIN, INT32_MAX);
    }
    EXPECT_GT(std::abs(Reference(p).values[0]), 0x1p31);
    ExpectReference(p, seed);
  });
}

TEST(Gemm, RequantisesHalvesToEvenAndSaturates) {
  Product p = {{Array{{1, 1}, {1}}, LW_U8},
               {Array{{1, 6}, {1, 3, -5, 127, -128, 9}}, LW_I8},
               {Array::Filled({1, 6}, 0), LW_U8}};
  p.scale = Array{{6}, {0.5f, 0.5f, 0.5f, 1e30f, 1, NAN}};
  p.c_zero = Typed(Array::Filled({}, 11), LW_U8);
  EXPECT_TRUE(SameValues(Gemm(p), Array{{6}, {11, 13, 9, 255, 0, 11}}));
}

TEST(Gemm, KeepsANegativeZeroThroughPadding) {
  const Product p = {
      {Array{{1, 1}, {-1e-30f}}, LW_BF16}, {Array{{1, 1}, {1e-30f}}, LW_BF16}, Array{{1, 1}, {7}}};
  EXPECT_TRUE(SameValues(Gemm(p), Array{{1}, {-0.0f}}));
}

TEST(Gemm, ActivatesDoubles) {
  std::vector<double> x = {-HUGE_VAL, HUGE_VAL};
  for (int i = -200; i <= 200; i += 7) x.push_back(i / 10.0);
  const Shape row = {1, std::ssize(x)};
  for (const lw_activation activation : {LW_GELU, LW_GELU_TANH, LW_SILU}) {
    const Typed y = Gemm(
        {{{1, 1}, LW_F64, {1}}, {row, LW_F64, x}, {row, LW_F64, x}, {.activation = activation}});
    EXPECT_EQ(y.values[0], 0);
    EXPECT_EQ(y.values[1], INFINITY);
    for (size_t i = 2; i < x.size(); ++i) {
      const long double v = x[i], u = std::sqrt(8 / std::acos(-1.0L)) * (v + 0.044715L * v * v * v);
      const long double want = activation == LW_GELU
                                   ? v / 2 * std::erfc(-v / std::sqrt(2.0L))
                                   : v / (1 + std::exp(activation == LW_SILU ? -v : -u));
      EXPECT_LE(std::abs(y.values[i] - want), 1e-12 * std::abs(want)) << x[i];
    }
  }
}

TEST(Gemm, AddsItsOwnOutputAsTheResidual) {
  Random random(1);
  Product p = RandomProduct(random, 7, 19, 300);
  p.residual = p.c = RandomValues(random, p.c.shape, LW_F32);
  p.options.activation = LW_RELU;
  const Op op = [](DeviceRef device, Inputs in, const Tensor& c) {
    return gemm(device, in[0], in[1], c, {.residual = &c, .activation = LW_RELU});
  };
  EXPECT_TRUE(SameValues(RunEverywhere({{p.a, p.b}, p.c, op}), Reference(p)));
}

TEST(Gemm, StaysCloseWhenFast) {
  Random random(2);
  for (const int64_t k : {64, 601}) {
    Product p = RandomProduct(random, 9, 70, k, LW_BF16, LW_BF16);
    const Typed want = Reference(p);
    const GuardedTensor a(p.a, DenseStrides(p.a.shape), GuardedBytes::Against::kEnd);
    const GuardedTensor b(p.b, DenseStrides(p.b.shape), GuardedBytes::Against::kEnd);
    ForEachIsa(1, [&](DeviceRef device) {
      const Packed packed(device, b.tensor());
      for (const Tensor& weights : {b.tensor(), packed.tensor()}) {
        const Array c = p.c.Floats();
        ASSERT_TRUE(Ok(gemm(device, a.tensor(), weights, c.tensor(), {.precision = LW_FAST})));
        for (size_t i = 0; i < c.values.size(); ++i) ASSERT_NEAR(c.values[i], want.values[i], 1e-4);
      }
    });
  }
}

TEST(Gemm, RefusesTypesAndOptionsThatDoNotFit) {
  const Untouchable x({2, 2}), y({2, 2}), u8({2, 2}, LW_U8), i8({2, 2}, LW_I8), i32({2, 2}, LW_I32);
  const Untouchable f64({2, 2}, LW_F64), codes({2, 2}, LW_U8), row({2}, LW_U8);
  EXPECT_TRUE(Refused(gemm({}, x, i8, y), "b is i8 but must be f32, f16 or bf16", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(gemm({}, f64, x, y), "b is f32 but must be f64", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(gemm({}, x, x, i32), "c is i32", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(gemm({}, i32, i32, y), "a is i32", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(gemm({}, x, x, y, {.activation = 7}), "activation is 7"));
  EXPECT_TRUE(Refused(gemm({}, x, x, y, {.activation = LW_LEAKY_RELU}), "only convolution"));
  EXPECT_TRUE(Refused(gemm({}, x, x, y, {.precision = 2}), "precision is 2"));
  EXPECT_TRUE(Refused(gemm({}, x, x, y, {.max = 6}), "not a clamp"));
  EXPECT_TRUE(
      Refused(gemm({}, x, x, y, {.activation = LW_CLAMP, .min = -1, .max = -2}), "no range"));
  EXPECT_TRUE(Refused(gemm({}, x, x, y, {.activation = LW_CLAMP, .max = NAN}), "no range"));
  EXPECT_TRUE(Refused(gemm({}, x, x, y, {.a_zero_point = x.get()}),
                      "a_zero_point is for integer products"));
  EXPECT_TRUE(Refused(gemm({}, u8, i8, i32, {.alpha = 2}), "alpha needs a float c, but c is i32"));
  EXPECT_TRUE(Refused(gemm({}, u8, i8, codes, {.beta = 1}), "beta needs a float c"));
  EXPECT_TRUE(Refused(gemm({}, u8, i8, i32, {.bias = x.get()}), "bias is f32 but must be i32",
                      LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(gemm({}, u8, i8, i32, {.a_zero_point = row.get()}), "only between rows"));
  EXPECT_TRUE(Refused(gemm({}, u8, i8, i32, {.b_zero_point = i8.get()}), "only between columns"));
  EXPECT_TRUE(
      Refused(gemm({}, u8, i8, i32, {.b_zero_point = row.get()}), "must be i8", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(gemm({}, u8, i8, y, {.c_zero_point = row.get()}), "needs an 8-bit c"));
}

TEST(Gemm, NeedsUnderEightMebibytesForEachThread) {
  for (const lw_dtype dtype : {LW_F32, LW_F64, LW_BF16, LW_I8}) {
    for (const int64_t m : {1, 24, 1 << 20}) {
      const auto matrix = [&](int64_t rows, int64_t cols) {
        const int64_t shape[] = {rows, cols};
        return Tensor(lw_dense_tensor(nullptr, dtype, 2, shape));
      };
      const Tensor c = matrix(m, 1 << 20);
      Report report;
      BorrowedDevice planner;
      ASSERT_TRUE(Ok(planner.borrow({}, {.report = &report, .dry_run = 1})));
      ASSERT_TRUE(Ok(gemm(planner, matrix(1 << 16, m).transposed(), matrix(1 << 16, 1 << 20), c,
                          {.residual = dtype == LW_I8 ? nullptr : &c})));
      EXPECT_LT(report.workspace_bytes, 8 << 20);
    }
  }
}

TEST(Gemm, NeedsNoMoreForWhatThreadsShare) {
  ForEachSeed(400, [](Random& random, uint64_t seed) {
    const lw_dtype types[] = {LW_F32, LW_F64, LW_BF16, LW_I8}, dtype = types[seed % 4];
    const auto matrix = [&](int64_t rows, int64_t cols) {
      const bool by_columns = random.Coin();
      const int64_t shape[] = {by_columns ? cols : rows, by_columns ? rows : cols};
      const Tensor x(lw_dense_tensor(nullptr, dtype, 2, shape));
      return by_columns ? x.transposed() : x;
    };
    const auto extent = [&](int64_t most_bits) {
      return random.Int(1, int64_t{1} << random.Int(0, most_bits));
    };
    const int64_t m = extent(14), n = extent(14), k = extent(26);
    const auto threads = static_cast<size_t>(extent(7));
    Report report;
    BorrowedDevice planner;
    ASSERT_TRUE(Ok(planner.borrow(
        {}, {.parallel_for = SerialPool(threads), .report = &report, .dry_run = 1})));
    ASSERT_TRUE(Ok(gemm(planner, matrix(m, k), matrix(k, n), matrix(m, n))));
    EXPECT_LT(report.workspace_bytes, threads << 23) << m << "x" << n << "x" << k;
  });
}

}  // namespace
}  // namespace lanewise::test
