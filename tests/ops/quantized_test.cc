#include <cfloat>

#include "ops/quantized_cases.h"

namespace lanewise::test {
namespace {

Packed::Packer Quantizer(const Tensor& b, const WeightOptions& options, DeviceRef device = {}) {
  return [=](void* buffer, size_t& bytes, Tensor& packed) {
    return quantize(device, b, buffer, bytes, packed, options);
  };
}

void ExpectRandomProducts(uint64_t count, int64_t most_m, int64_t most_n, int64_t most_k,
                          int64_t k_granule = 1) {
  ForEachSeed(count, [&](Random& random, uint64_t seed) {
    const int64_t m = random.Int(1, most_m), n = random.Int(1, most_n),
                  k = k_granule * random.Int(1, most_k / k_granule);
    const Quantized q = RandomQuantized(random, kCodings[seed % 5],
                                        16 << random.Int(0, seed % 3 == 0 ? 6 : 2), k, n);
    const Packed packed = q.Pack(seed);
    const Typed a = RandomValues(random, {m, k}, seed % 4 == 0 ? LW_F16 : LW_F32),
                weights = q.Weights();
    EXPECT_TRUE(SameValues(Dequantized(packed.tensor()), weights));
    EXPECT_TRUE(SameValues(Multiplied(a, packed.tensor(), {}, seed), q.Times(a)));
    EXPECT_TRUE(SameValues(Multiplied(a, packed.tensor(), {.float_activations = 1}, seed),
                           Reference({a, weights, Array::Filled({m, n}, 0)})));
  });
}

TEST(QuantizedGemm, FollowsItsArithmetic) { ExpectRandomProducts(20, 15, 36, 330); }
TEST(QuantizedGemmAtScale, FollowsItsArithmetic) { ExpectRandomProducts(10, 150, 400, 700); }

TEST(QuantizedGemm, TakesOneRowAcrossManyPanels) { ExpectRandomProducts(10, 1, 300, 100); }
TEST(QuantizedGemm, TakesFewRowsOfFloatsWithoutACopy) { ExpectRandomProducts(15, 2, 80, 560, 16); }

TEST(QuantizedGemm, NoNarrowSumOverflows) {
  Random random(1);
  for (const lw_bits bits : kCodings) {
    for (const bool has_zeros : {false, bits <= 8}) {
      Quantized q = RandomQuantized(random, bits, 32, 64, 2);
      q.zeros = has_zeros ? Extra(Typed(Array::Filled({2, 2}, 0), LW_U8)) : std::nullopt;
      for (int i = 0; i < 128; ++i)
        q.codes.values[i] = i < 64 ? (1 << q.width()) - 1 : bits == LW_TERNARY ? 1 : 0;
      Array a = Array::Filled({3, 64}, 1);
      for (int i = 64; i < 192; ++i) a.values[i] = i < 128 || i % 4 < 2 ? -1 : 1;
      EXPECT_TRUE(SameValues(Multiplied(a, q.Pack().tensor()), q.Times(a))) << bits;
    }
  }
}

TEST(QuantizedGemm, KeepsRoundingErrorsWithinTheirBlock) {
  Random random(2);
  const Quantized q = RandomQuantized(random, 4, 64, 200, 9);
  Array a = Array::Uniform(random, {1, 200});
  a.values[40] = 1000;
  const Typed got = Multiplied(a, q.Pack().tensor(), {.int8_activations = 1}),
              weights = q.Weights();
  EXPECT_TRUE(SameValues(got, q.TimesRounded(a)));
  for (int col = 0; col < 9; ++col) {
    double want = 0, bound = 0;
    for (int k = 0; k < 200; ++k) {
      want += a.values[k] * weights.values[k * 9 + col];
      bound += (k / 32 == 1 ? 1000 : 1) / 254.0 * std::abs(weights.values[k * 9 + col]);
    }
    EXPECT_NEAR(got.values[col], want, bound);
  }
}

TEST(QuantizedGemm, FollowsItsArithmeticWithOutliers) {
  ForEachSeed(15, [&](Random& random, uint64_t seed) {
    const int64_t m = random.Int(1, 9), k = seed < 3    ? random.Int(2, 33)
                                            : seed == 3 ? 258
                                                        : random.Int(30, 330);
    const Quantized q = RandomQuantized(random, kCodings[seed % 5], 16 << random.Int(0, 2), k,
                                        seed == 7 ? 270 : random.Int(1, 40));
    // Sparse, heavy-tailed, and with ties among the largest.
    Array a = Array::Uniform(random, {m, k});
    for (float& x : a.values)
      x = random.Int(0, 9) < static_cast<int64_t>(seed % 4) * 2 ? 0
          : random.Int(0, 19) == 0                              ? -500
                                                                : x * x * x;
    a.values[k - 2] = 0.01f;
    a.values[k - 1] = 999;
    const Typed typed(a, seed % 4 == 0 ? LW_BF16 : LW_F32);
    EXPECT_FALSE(q.Outliers(typed).empty());
    EXPECT_TRUE(SameValues(Multiplied(typed, q.Pack(seed).tensor(), {}, seed), q.Times(typed)));
  });
}

TEST(QuantizedGemm, KeepsTheActivationsBesideOutliers) {
  // The outliers meet weights of zero, so the result is all in what they would erase.
  ForEachSeed(6, [](Random& random, uint64_t seed) {
    const int64_t k = 516, n = 24, apart = seed < 3 ? 257 : 7;
    Array a = Array::Uniform(random, {4, k}), b = Array::Uniform(random, {k, n});
    for (int64_t row = k - 1; row >= 0; row -= apart) {
      std::fill_n(&b.values[row * n], n, 0);
      for (int64_t i = 0; i < 4; ++i) a.values[i * k + row] *= seed % 3 == 2 ? 1e9f : 1000;
    }
    const Packed packed(Quantizer(b.tensor(), {.bits = kCodings[seed % 5]}));
    const Typed want = Multiplied(a, packed.tensor(), {.float_activations = 1});
    const auto error = [&](const GemmOptions& options) {
      const Typed got = Multiplied(a, packed.tensor(), options);
      double squares = 0, size = 0;
      for (size_t i = 0; i < got.values.size(); ++i) {
        squares += std::pow(got.values[i] - want.values[i], 2);
        size += std::pow(want.values[i], 2);
      }
      return std::sqrt(squares / size);
    };
    EXPECT_LT(error({}), 0.01);
    EXPECT_GT(error({.int8_activations = 1}), 0.1);
  });
}

TEST(QuantizedGemm, GivesFiniteSumsWhoseStepsOverflow) {
  // The product of the first column's scales overflows, and so do the second's partial sums.
  Array a = Array::Filled({2, 96}, 0), b = Array::Filled({96, 2}, 0);
  for (const int k : {0, 32, 64}) a.values[k] = 0x1p90f;
  a.values[97] = 0x7Fp-7f;
  b.values[2] = 0x1p70f;
  b.values[1] = b.values[65] = 0x1p37f;
  b.values[129] = -0x1p37f;
  for (const int64_t rounds : {0, 1}) {
    const Typed got =
        Multiplied(a, Packed(Quantizer(b.tensor(), {})).tensor(), {.int8_activations = rounds});
    EXPECT_EQ(got.values, (std::vector<double>{0, 0x1p127, 0x7Fp63, 0}));
  }
}

TEST(QuantizedGemm, KeepsActivationsThatAreTooSmallForAScale) {
  const Array a = Array::Filled({1, 32}, 0x3p-149f), b = Array::Filled({32, 1}, 0x1p100f);
  EXPECT_EQ(Multiplied(a, Packed(Quantizer(b.tensor(), {})).tensor()).values[0], 0x3p-44);
}

TEST(QuantizedGemm, KeepsSpecialValuesToTheirRows) {
  Random random(3);
  const Quantized q = RandomQuantized(random, 4, 32, 70, 5);
  Array a = Array::Uniform(random, {5, 70});
  std::fill_n(&a.values[140], 70, 0);
  for (int i = 210; i < 280; ++i) a.values[i] *= 1e-42f;
  Typed want = q.Times(a);
  a.values[69] = NAN;
  a.values[70] = -INFINITY;
  std::fill_n(want.values.begin(), 10, NAN);
  EXPECT_TRUE(SameValues(Multiplied(a, q.Pack().tensor()), want));
}

TEST(QuantizedGemm, TakesBatchesEndingsAndEmptyAxes) {
  Random random(4);
  const Quantized q = RandomQuantized(random, 2, 16, 40, 300);
  Typed a = RandomValues(random, {6, 40}, LW_BF16), want = q.Times(a);
  const Array bias = Array::Uniform(random, {300});
  for (size_t i = 0; i < want.values.size(); ++i)
    want.values[i] = std::max(2 * static_cast<float>(want.values[i]) + bias.values[i % 300], 0.0f);
  a.shape = {2, 3, 40};
  const Tensor bias_tensor = bias.tensor();
  EXPECT_TRUE(SameValues(
      Multiplied(a, q.Pack().tensor(), {.alpha = 2, .bias = &bias_tensor, .activation = LW_RELU}),
      want));
  for (const int64_t floats : {0, 1}) {
    EXPECT_TRUE(SameValues(
        Multiplied(Array::Filled({2, 0}, 0), RandomQuantized(random, 4, 32, 0, 3).Pack().tensor(),
                   {.float_activations = floats}),
        Array::Filled({2, 3}, 0)));
    Array rectified = bias;
    for (float& value : rectified.values) value = std::max(value, 0.0f);
    EXPECT_TRUE(SameValues(
        Multiplied(Array::Filled({1, 0}, 0), RandomQuantized(random, 4, 32, 0, 300).Pack().tensor(),
                   {.bias = &bias_tensor, .activation = LW_RELU, .float_activations = floats}),
        rectified));
  }
}

TEST(QuantizedWeights, DequantisesChosenColumns) {
  Random random(5);
  const Quantized q = RandomQuantized(random, 4, 32, 150, 37);
  const Packed packed = q.Pack();
  const Typed columns({4}, LW_I32, {36, 0, 17, 17}), all = q.Weights();
  std::vector<double> want(600);
  for (int i = 0; i < 600; ++i)
    want[i] = all.values[i / 4 * 37 + static_cast<int>(columns.values[i % 4])];
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    Mirror on(device);
    return on.Finish(dequantize(device, on(packed.tensor()), y, {.columns = in.data()}));
  };
  EXPECT_TRUE(SameValues(
      RunEverywhere(
          {{columns}, {Array::Filled({150, 4}, 7), LW_BF16}, op, false, 0, Levels::kBytes}),
      {{150, 4}, LW_BF16, want}));

  const GuardedTensor beyond = Place({{2}, LW_I32, {0, 37}});
  EXPECT_TRUE(
      Refused(dequantize({}, packed.tensor(), Untouchable({150, 2}), {.columns = &beyond.tensor()}),
              "columns[1] is 37", LW_INVALID_DATA));
  EXPECT_TRUE(Refused(dequantize({}, packed.tensor(), Untouchable({150, 2})),
                      "y is 150x2 but must be 150x37"));
}

TEST(QuantizedWeights, StayWithinTheirBounds) {
  constexpr double kBounds[] = {1, 1, 1 / 15.0, 0.152, 1 / 255.0};
  // Against the weights' own. On uniform weights, the best single scales for 2 bits and ternary
  // give 0.325 and 0.333.
  constexpr double kRootMeanSquares[] = {0.33, 0.34, 0.075, 0.11, 0.005};
  ForEachSeed(15, [&](Random& random, uint64_t seed) {
    const int64_t group = 16 << random.Int(0, 3), k = random.Int(100, 200), n = 19;
    const float reach = seed < 5 ? 1 : seed < 10 ? 1e-30f : 1e38f;
    const Typed b(Array::Uniform(random, {k, n}, -reach, reach), seed < 5 ? LW_F16 : LW_F32);
    const WeightOptions options = {
        .bits = kCodings[seed % 5], .scale_dtype = seed % 2 ? LW_F32 : LW_BF16, .group = group};
    const Typed got = Dequantized(Packed(Quantizer(Place(b, random).tensor(), options)).tensor());
    double error = 0, size = 0;
    for (int64_t i = 0; i < k * n; ++i) {
      double largest = 0;
      for (int64_t row = i / n / group * group, end = std::min(k, row + group); row < end; ++row)
        largest = std::max(largest, std::abs(b.values[row * n + i % n]));
      ASSERT_NEAR(got.values[i], b.values[i], 1.01 * kBounds[seed % 5] * largest);
      error += std::pow(got.values[i] - b.values[i], 2);
      size += std::pow(b.values[i], 2);
    }
    EXPECT_LT(std::sqrt(error / size), kRootMeanSquares[seed % 5]);
  });
}

TEST(QuantizedWeights, StayFiniteAtTheEndsOfTheRange) {
  const Array b = {{2, 2}, {FLT_MAX, FLT_TRUE_MIN, -FLT_MAX, 0}};
  for (const lw_bits bits : kCodings) {
    const Typed got = Dequantized(Packed(Quantizer(b.tensor(), {.bits = bits})).tensor());
    for (int i = 0; i < 4; ++i)
      EXPECT_NEAR(got.values[i], b.values[i], i % 2 == 0 ? 0.51 * FLT_MAX : FLT_MIN);
  }
}

TEST(QuantizedWeights, ComeBackFiniteInTheirOwnType) {
  Random random(8);
  for (const auto& [dtype, largest] : {std::pair{LW_F16, 65504.0f}, {LW_BF16, 0x1.FEp127f}}) {
    Array b = Array::Uniform(random, {32, 40}, 0, largest);
    for (int i = 0; i < 32 * 40; ++i) {
      if (i / 40 < i % 40) b.values[i] = largest;
      if (i % 3 == 0) b.values[i] *= -1;
    }
    const GuardedTensor placed = Place({b, dtype});
    for (const lw_bits bits : kCodings) {
      for (const lw_dtype scale_dtype : {LW_BF16, LW_F32}) {
        const Packed packed(Quantizer(placed.tensor(), {.bits = bits, .scale_dtype = scale_dtype}));
        std::vector<double> want = Dequantized(packed.tensor()).values;
        for (double& weight : want) weight = std::clamp<double>(weight, -largest, largest);
        EXPECT_TRUE(SameValues(Dequantized(packed.tensor(), dtype), {b.shape, dtype, want}))
            << bits;
      }
    }
  }
  const Array beyond = Array::Filled({1, 1}, -1e5f);
  EXPECT_EQ(Dequantized(Packed(Quantizer(beyond.tensor(), {})).tensor(), LW_F16).values[0],
            -HUGE_VAL);
}

TEST(QuantizedWeights, TakeOneScaleForEachColumn) {
  Random random(9);
  for (const int64_t k : {5, 96, 301}) {
    const Quantized q = RandomQuantized(random, 4, k == 5 ? 16 : k == 96 ? 128 : 512, k, 3);
    const Array b = Array::Uniform(random, {k, 3});
    const GuardedTensor codes = Place(q.Fields(q.codes, (k + 1) / 2 * 2, {3, 1, (k + 1) / 2})),
                        scales = Place(q.scales);
    for (const int64_t group : {int64_t{LW_WHOLE_COLUMN}, k}) {
      EXPECT_EQ(Packed(Quantizer(b.tensor(), {.group = group})).Copy(),
                Packed(Quantizer(b.tensor(), q.options)).Copy());
      const Packed packed([&](void* buffer, size_t& bytes, Tensor& to) {
        return pack_quantized({}, codes.tensor(), scales.tensor(), nullptr, k, buffer, bytes, to,
                              {.group = group});
      });
      EXPECT_TRUE(SameValues(Dequantized(packed.tensor()),
                             Quantized{q.options, q.codes, q.scales}.Weights()));
    }
  }
}

TEST(QuantizedWeights, ComeBackExactlyFromAGrid) {
  Random random(6);
  Array b = RandomIntegers(random, {64, 5}, LW_F32, -1, 1).Floats();
  for (size_t i = 0; i < b.values.size(); ++i) b.values[i] *= i % 5 == 0 ? 0 : 0.37f;
  const Typed got = Dequantized(
      Packed(Quantizer(b.tensor(), {.bits = LW_TERNARY, .scale_dtype = LW_F32})).tensor());
  EXPECT_EQ(got.Floats().values, b.values);
}

TEST(QuantizedWeights, AreTheSameBytesForAnyLayoutAndThreadCount) {
  Random random(7);
  const Typed b = RandomValues(random, {70, 150}, LW_F32);
  const Packed first(Quantizer(Place(b).tensor(), {}));
  ForEachIsa(3, [&](DeviceRef device) {
    EXPECT_EQ(Packed(Quantizer(Place(b, random).tensor(), {}, device)).Copy(), first.Copy());
  });
  PackedInfo info;
  ASSERT_TRUE(Ok(describe_packed(first.tensor(), info)));
  EXPECT_EQ(std::tuple(info.kind, info.bits, info.group, info.bytes),
            std::tuple(LW_PACKED_QUANTIZED, 4, 32, 64 + 160 * 3 * (16 + 2)));
}

TEST(QuantizedWeights, RefuseWhatDoesNotFit) {
  const Array b = {{2, 2}, {1, 2, NAN, INFINITY}};
  EXPECT_TRUE(Refused(Packed::Attempt(Quantizer(b.tensor(), {})), "b[1, 0] is not finite",
                      LW_INVALID_DATA));
  EXPECT_TRUE(Refused(Packed::Attempt(Quantizer(b.tensor(), {.bits = 3})),
                      "bits is 3 but must be 2, 4, 8"));
  for (const int64_t group : {0, 8, 48})
    EXPECT_TRUE(Refused(Packed::Attempt(Quantizer(b.tensor(), {.group = group})),
                        "must be a power of two from 16"));

  const Untouchable codes({2, 1, 8}, LW_U8), scales({2, 1}), zeros({3}, LW_U8),
      bytes({2, 2}, LW_I8), square({2, 2});
  const auto import = [&](const Tensor& scale, const Tensor* zero, int64_t k, lw_bits bits) {
    return Packed::Attempt([&](void* buffer, size_t& size, Tensor& packed) {
      return pack_quantized({}, codes, scale, zero, k, buffer, size, packed, {.bits = bits});
    });
  };
  EXPECT_TRUE(Refused(import(scales, nullptr, 33, 2), "codes is 2x1x8 but must be 2x2x8"));
  EXPECT_TRUE(Refused(import(square, nullptr, 32, 2), "scales is 2x2 but must be 2x1"));
  EXPECT_TRUE(Refused(import(scales, zeros.get(), 32, 2), "zero_points is 3 but must be 2"));
  EXPECT_TRUE(Refused(import(scales, zeros.get(), 32, LW_TERNARY), "ternary takes no zero_points"));
  EXPECT_TRUE(Refused(import(scales, nullptr, 32, LW_TERNARY), "not ternary", LW_INVALID_DATA));
  EXPECT_TRUE(Refused(import(Array{{2}, {1, NAN}}.tensor(), nullptr, 32, 2),
                      "in group 0 of column 1, the scale is not finite", LW_INVALID_DATA));

  const Packed packed(Quantizer(square, {}));
  EXPECT_TRUE(
      Refused(gemm({}, bytes, packed.tensor(), square), "as b is quantised", LW_UNSUPPORTED));
  EXPECT_TRUE(Refused(gemm({}, b.tensor(), packed.tensor(), square,
                           {.float_activations = 1, .int8_activations = 1}),
                      "are both set"));
  EXPECT_TRUE(Refused(dequantize({}, Packed({}, bytes).tensor(), square), "not quantised weights"));
}

TEST(Dequantize, ReadsPackedFloatsToo) {
  Random random(3);
  for (const lw_dtype dtype : {LW_F32, LW_F16, LW_BF16}) {
    const Typed b = RandomValues(random, {5, 71}, dtype);
    EXPECT_TRUE(SameValues(Dequantized(Packed({}, Place(b).tensor()).tensor(), dtype), b));
  }
}

}  // namespace
}  // namespace lanewise::test
