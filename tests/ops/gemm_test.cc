#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "harness/harness.h"

namespace lanewise::test {
namespace {

struct Product {
  Array a, b, c;
  std::optional<Array> bias = std::nullopt;
  float alpha = 1;
  float beta = 0;
};

Product RandomProduct(Random& random, int64_t m, int64_t n, int64_t k) {
  return {Array::Uniform(random, {m, k}), Array::Uniform(random, {k, n}),
          Array::Filled({m, n}, NAN)};
}

void RandomiseEnding(Random& random, Product& p) {
  if (random.Coin()) p.alpha = random.Float(-2, 2);
  if (random.Coin()) {
    p.beta = random.Float(-2, 2);
    p.c = Array::Uniform(random, p.c.shape);
  }
  if (random.Coin()) p.bias = Array::Uniform(random, RandomBroadcastSource(random, p.c.shape));
}

class Packed {
 public:
  Packed(DeviceRef device, const Tensor& b) : bytes_(Size(device, b)), memory_(bytes_) {
    EXPECT_TRUE(Ok(pack(device, b, memory_.data(), bytes_, tensor_)));
    memory_.MakeReadOnly();
  }
  const Tensor& tensor() const { return tensor_; }
  std::vector<float> Copy() const {
    std::vector<float> copy(bytes_ / sizeof(float));
    std::memcpy(copy.data(), memory_.data(), bytes_);
    return copy;
  }

 private:
  static size_t Size(DeviceRef device, const Tensor& b) {
    size_t bytes = 0;
    EXPECT_TRUE(Ok(packed_size(device, b, bytes)));
    return bytes;
  }
  size_t bytes_;
  GuardedBytes memory_;
  Tensor tensor_;
};

std::vector<float> Gemm(const Product& p, uint64_t seed = 0, bool packed = false) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& c) {
    const GemmOptions options = {
        .alpha = p.alpha, .beta = p.beta, .bias = p.bias ? &in[2] : nullptr};
    return gemm(device, in[0], packed ? Packed(device, in[1]).tensor() : in[1], c, options);
  };
  return RunEverywhere({{p.a, p.b, p.bias.value_or(Array::Filled({}, 0))}, p.c, op, false, seed})
      .Floats()
      .values;
}

/// The arithmetic that docs/reproducibility.md specifies, in plain scalar code. Each sum is also
/// checked against double precision, with the header's bound.
std::vector<float> Reference(const Product& p) {
  const size_t rank = p.c.shape.size();
  const int64_t m = p.c.shape[rank - 2], n = p.c.shape[rank - 1], k = p.a.shape.back();
  Shape a_shape = p.c.shape, b_shape = p.c.shape;
  a_shape[rank - 1] = b_shape[rank - 2] = k;
  const std::vector<float> a = p.a.BroadcastTo(a_shape).values;
  const std::vector<float> b = p.b.BroadcastTo(b_shape).values;
  const Array bias = p.bias ? p.bias->BroadcastTo(p.c.shape) : Array{};
  const double bound = static_cast<double>(std::min<int64_t>(k, 256) + (k >> 8) + 1) * 0x1p-24;

  std::vector<float> c = p.c.values;
  for (int64_t at = 0; at < std::ssize(c); ++at) {
    const int64_t row = at / n, batch = row / m;
    float sum = 0;
    double exact = 0, magnitude = 0;
    for (int64_t first = 0; first < k; first += 256) {
      float chain = 0;
      for (int64_t i = first; i < std::min(k, first + 256); ++i) {
        const float x = a[row * k + i], y = b[(batch * k + i) * n + at % n];
        chain = std::fma(x, y, chain);
        exact += double{x} * y;
        magnitude += std::abs(double{x} * y);
      }
      sum = first == 0 ? chain : sum + chain;
    }
    if (std::isnormal(sum)) {
      EXPECT_NEAR(sum, exact, bound * magnitude);
    }
    c[at] = p.beta == 0 ? sum * p.alpha : std::fma(p.beta, c[at], sum * p.alpha);
    if (p.bias) c[at] += bias.values[at];
  }
  return c;
}

void ExpectReference(const Product& p, uint64_t seed = 0) {
  const std::vector<float> want = Reference(p);
  EXPECT_TRUE(SameBits(Gemm(p, seed), want));
  if (p.b.shape.size() == 2) {
    EXPECT_TRUE(SameBits(Gemm(p, seed + 1, true), want)) << "packed";
  }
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
    p.beta = 1;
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
  Product p = {{{2, 0}, {}}, {{0, 2}, {}}, {{2, 2}, {1, 2, 3, 4}}};
  EXPECT_TRUE(SameBits(Gemm(p), {0, 0, 0, 0}));
  p.beta = 2;
  p.bias = {{2}, {10, 20}};
  for (const bool packed : {false, true}) {
    EXPECT_TRUE(SameBits(Gemm(p, 0, packed), {12, 24, 16, 28}));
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
  for (float& value : p.a.values) value *= 1e-20f;
  for (float& value : p.b.values) value *= 1e-20f;
  p.a.values[0] = NAN;
  p.a.values[4] = INFINITY;
  p.b.values[20] = 0;
  ExpectReference(p);
  p.alpha = 0;
  ExpectReference(p);
}

TEST(Gemm, GivesARowTheSameBitsInAnyBatch) {
  Random random(6);
  Product p = RandomProduct(random, 1, 37, 300);
  const Array alone = {{37}, Gemm(p)};
  p.a = p.a.BroadcastTo({13, 300});
  p.c = p.c.BroadcastTo({13, 37});
  EXPECT_TRUE(SameBits(Gemm(p), alone.BroadcastTo({13, 37}).values));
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

TEST(Gemm, ReadsWeightsThatAnyIsaPackedAndThatHaveMoved) {
  Random random(7);
  const Product p = RandomProduct(random, 2, 1100, 5);
  const Product deep = RandomProduct(random, 3, 77, 300);
  for (const Product& product : {p, deep}) {
    const std::vector<float> want = Reference(product);
    ForEachIsa(1, [&](DeviceRef packer) {
      const Packed packed(packer, product.b.tensor());
      std::vector<float> moved = packed.Copy();
      Tensor weights = packed.tensor();
      weights.data = moved.data();
      ForEachIsa(2, [&](DeviceRef device) {
        Array c = product.c;
        ASSERT_TRUE(Ok(gemm(device, product.a.tensor(), weights, c.tensor())));
        EXPECT_TRUE(SameBits(c.values, want));
      });
    });
  }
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

TEST(Gemm, RefusesWeightsThatAreNotAsPacked) {
  const Untouchable a({4, 4}), c({4, 4});
  const Packed packed({}, a);
  Tensor weights = packed.tensor();
  weights.shape[1] = 5;
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "b is 4x5 but was packed as 4x4"));

  std::vector<float> bytes = packed.Copy();
  weights = packed.tensor();
  weights.data = bytes.data();
  bytes[8] = 0;  // The panel width.
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "header of packed b is damaged", LW_INVALID_DATA));
  bytes[0] = 0;
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "not point to packed weights", LW_INVALID_DATA));
  weights.data = nullptr;
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "the data of b is null"));
  EXPECT_TRUE(
      Refused(gemm({}, packed.tensor(), a, c), "a is packed but must be f32", LW_UNSUPPORTED));
}

TEST(Pack, RefusesABadBufferOrShape) {
  const Untouchable b({4, 4}), room({4096});
  auto* buffer = static_cast<std::byte*>(Tensor(room).data);
  Tensor packed;
  size_t bytes = 0;
  EXPECT_TRUE(Refused(pack({}, b, buffer, 100, packed), "pack: buffer has 100 bytes but needs"));
  EXPECT_TRUE(Refused(pack({}, b, nullptr, 4096, packed), "buffer is null"));
  EXPECT_TRUE(Refused(pack({}, b, buffer + 1, 4096, packed), "buffer is not aligned"));
  EXPECT_TRUE(Refused(pack({}, b, Tensor(b).data, 4096, packed), "buffer overlaps b"));
  EXPECT_TRUE(Refused(packed_size({}, room, bytes), "b has rank 1"));
  const Tensor tall(static_cast<const float*>(nullptr), {int64_t{1} << 58, 1});
  EXPECT_TRUE(Refused(packed_size({}, tall, bytes), "packed size overflows"));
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
