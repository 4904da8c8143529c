#include <algorithm>
#include <fstream>
#include <numeric>

#include "harness/packed.h"

namespace lanewise::test {
namespace {

using rabitq::EncodeOptions;
using rabitq::Options;

/// Off centre, and with a few dimensions that outweigh the rest.
Array Vectors(Random& random, int64_t count, int64_t dimensions) {
  Array x = {{count, dimensions}, random.Floats(count * dimensions, -1, 1)};
  for (size_t i = 0; i < x.values.size(); ++i)
    x.values[i] = x.values[i] * (i % dimensions % 17 == 0 ? 8.0f : 1.0f) + 3;
  return x;
}

Packed Encode(const Array& vectors, const EncodeOptions& options, DeviceRef device = {}) {
  return Packed(
      [&](auto&&... to) { return rabitq::encode(device, vectors.tensor(), to..., options); });
}

double Exact(const Array& queries, int64_t row, const Array& vectors, int64_t index,
             lw_metric metric) {
  const int64_t dimensions = vectors.shape[1];
  double sum = 0;
  for (int64_t i = 0; i < dimensions; ++i) {
    const double q = queries.values[row * dimensions + i],
                 v = vectors.values[index * dimensions + i];
    sum += metric == LW_INNER_PRODUCT ? q * v : (q - v) * (q - v);
  }
  return sum;
}

struct Estimates {
  Estimates(const Tensor& codes, const Array& queries, const Options& options = {})
      : y(Array::Filled({queries.shape[0], codes.shape[0]}, 7)), bounds(y) {
    const Tensor to = bounds.tensor();
    EXPECT_TRUE(Ok(rabitq::distances({}, codes, queries.tensor(), y.tensor(), &to, options)));
  }
  Array y, bounds;
};

TEST(Rabitq, HasNoBiasAndErrorsOfTheSizeThatItsBoundsGive) {
  for (const auto& [dimensions, bits] : {std::pair{7, 1}, {100, 2}, {192, 1}, {320, 5}, {64, 8}}) {
    Random random(bits);
    const Array vectors = Vectors(random, 20, dimensions);
    Array queries = vectors;  // Near neighbours show a bias most.
    for (float& x : queries.values) x += random.Floats(1, -1, 1)[0];
    for (const lw_metric metric : {LW_SQUARED_DISTANCE, LW_INNER_PRODUCT}) {
      constexpr int kSeeds = 12;
      double own = 0, squares = 0, outside = 0;
      for (uint64_t seed = 0; seed < kSeeds; ++seed) {
        const Estimates e(Encode(vectors, {.bits = bits, .seed = seed}).tensor(), queries,
                          {.metric = metric, .deviations = 1});
        for (int i = 0; i < 400; ++i) {
          const double z = (e.y.values[i] - Exact(queries, i / 20, vectors, i % 20, metric)) /
                           e.bounds.values[i];
          own += i / 20 == i % 20 ? z / (20 * kSeeds) : 0;
          squares += z * z / (400 * kSeeds);
          outside += std::abs(z) > 3 ? 1.0 / (400 * kSeeds) : 0;
        }
      }
      SCOPED_TRACE(testing::Message() << dimensions << " dimensions, " << bits << " bits");
      EXPECT_LT(std::abs(own), 0.25);
      EXPECT_GT(squares, 0.4);
      EXPECT_LT(squares, 1.15);
      EXPECT_LT(outside, 0.006);
    }
  }
}

TEST(Rabitq, NearlyHalvesItsErrorWithEachBit) {
  Random random(1);
  const Array vectors = Vectors(random, 60, 256), queries = Vectors(random, 10, 256);
  double last = HUGE_VAL;
  for (int64_t bits = 1; bits <= 8; ++bits) {
    const Packed codes = Encode(vectors, {.bits = bits});
    EXPECT_EQ(codes.Copy().size(), 64 + 4 * 256 + 60 * (bits * 32 + 14));
    const Estimates e(codes.tensor(), queries);
    double error = 0;
    for (int i = 0; i < 600; ++i)
      error +=
          std::abs(e.y.values[i] - Exact(queries, i / 60, vectors, i % 60, LW_SQUARED_DISTANCE));
    EXPECT_LT(error, 0.64 * last) << bits;
    last = error;
  }
}

void ExpectTheSameEverywhere(Random& random, uint64_t seed, int64_t rows, int64_t count,
                             int64_t dimensions) {
  const Array vectors = Vectors(random, count, dimensions),
              queries = Vectors(random, rows, dimensions);
  const EncodeOptions encoding = {.bits = seed % 2 == 0 ? 1 : random.Int(2, 8), .seed = seed};
  const Packed codes = Encode(vectors, encoding);
  ForEachIsa(3, [&](DeviceRef device) {
    EXPECT_EQ(Encode(vectors, encoding, device).Copy(), codes.Copy());
  });
  const lw_metric metric = seed % 4 < 2 ? LW_SQUARED_DISTANCE : LW_INNER_PRODUCT;
  const Estimates e(codes.tensor(), queries, {.metric = metric});
  const Op estimate = [&](DeviceRef device, Inputs in, const Tensor& y) {
    Mirror on(device);
    return on.Finish(
        rabitq::distances(device, on(codes.tensor()), in[0], y, nullptr, {.metric = metric}));
  };
  EXPECT_TRUE(SameValues(RunEverywhere({{queries}, e.y, estimate, false, seed}), e.y));

  const int64_t k = random.Int(1, std::min<int64_t>(count, 20));
  Typed best({rows, k}, LW_I32, {});
  for (int64_t row = 0; row < rows; ++row) {
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t i) {
      const float y = e.y.values[row * count + i];
      return std::pair(metric == LW_INNER_PRODUCT ? -y : y, i);
    });
    best.values.insert(best.values.end(), order.begin(), order.begin() + k);
  }
  for (const double deviations : {HUGE_VAL, 0.0}) {
    const Op search = [&](DeviceRef device, Inputs in, const Tensor& y) {
      Mirror on(device);
      return on.Finish(rabitq::search(device, on(codes.tensor()), in[0], nullptr, y,
                                      {.metric = metric, .deviations = deviations}));
    };
    const Typed found =
        RunEverywhere({{queries}, {Array::Filled({rows, k}, -1), LW_I32}, search, false, seed});
    if (deviations > 0 || encoding.bits == 1) {
      EXPECT_TRUE(SameValues(found, best));
    }
  }
}

TEST(Rabitq, GivesTheSameCodesAndEstimatesEverywhereAndFindsTheBestOfThem) {
  ForEachSeed(8, [](Random& random, uint64_t seed) {
    const int64_t rows = random.Int(1, 8), count = random.Int(1, seed < 2 ? 700 : 140);
    ExpectTheSameEverywhere(random, seed, rows, count, random.Int(1, seed < 2 ? 60 : 200));
  });
}

TEST(RabitqAtScale, SpansSegmentsAndLongVectors) {
  Random random(2);
  ExpectTheSameEverywhere(random, 1, 1, 66000, 3);
  ExpectTheSameEverywhere(random, 2, 2, 3, 17000);
}

TEST(Rabitq, IsExactForTheCentreAndIgnoresNeighboursGivenOne) {
  Random random(3);
  Array vectors = Vectors(random, 70, 30), queries = Vectors(random, 2, 30);
  const Array zeros = Array::Filled({30}, 0);
  std::fill_n(vectors.values.begin(), 30, 0);
  std::fill_n(queries.values.begin(), 30, 0);
  const Tensor centre = zeros.tensor();
  for (const int64_t bits : {1, 4}) {
    const Estimates all(Encode(vectors, {.bits = bits, .centre = &centre}).tensor(), queries);
    for (const int i : {0, 1, 69, 70})
      EXPECT_FLOAT_EQ(all.y.values[i], static_cast<float>(Exact(queries, i / 70, vectors, i % 70,
                                                                LW_SQUARED_DISTANCE)));
    const Array last = {{1, 30}, {vectors.values.end() - 30, vectors.values.end()}};
    EXPECT_EQ(
        Estimates(Encode(last, {.bits = bits, .centre = &centre}).tensor(), queries).y.values[1],
        all.y.values.back());
  }
  EXPECT_TRUE(Estimates(Encode(Array::Filled({0, 30}, 0), {}).tensor(), queries).y.values.empty());
}

TEST(Rabitq, OpensVersion1) {
  Array vectors = Array::Filled({67, 130}, 0);
  for (int i = 0; i < 67 * 130; ++i) vectors.values[i] = static_cast<float>(i * i % 251 - 100) / 64;
  std::ifstream file(LW_FROZEN_DIR "/rabitq-v1.bin", std::ios::binary);
  std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  const Packed fresh = Encode(vectors, {.bits = 3, .seed = 5});
  ASSERT_EQ(fresh.Copy(), bytes);
  Tensor codes;
  ASSERT_TRUE(Ok(open_packed({}, bytes.data(), bytes.size(), codes)));
  EXPECT_EQ(Estimates(codes, vectors).y.values, Estimates(fresh.tensor(), vectors).y.values);
  EXPECT_TRUE(Refused(open_packed({}, bytes.data(), bytes.size() - 1, codes), "truncated",
                      LW_INVALID_DATA));
  bytes[999] ^= 1;
  EXPECT_TRUE(
      Refused(open_packed({}, bytes.data(), bytes.size(), codes), "damaged", LW_INVALID_DATA));
}

TEST(Rabitq, RefusesBadInputByName) {
  Random random(4);
  Array vectors = Vectors(random, 40, 6), queries = Vectors(random, 2, 6);
  const Packed packed = Encode(vectors, {}), matrix({}, vectors.tensor());
  const Tensor& codes = packed.tensor();
  const Untouchable y({2, 40}), narrow({2, 5}), wide({2, 6}), many({2, 41}, LW_I32);
  EXPECT_TRUE(Refused(rabitq::distances({}, codes, narrow, y),
                      "the queries have 5 dimensions but the codes have 6"));
  EXPECT_TRUE(Refused(rabitq::distances({}, codes, wide, narrow), "y is 2x5 but must be 2x40"));
  EXPECT_TRUE(Refused(rabitq::distances({}, codes, wide, y, nullptr, {.metric = 2}), "no metric"));
  EXPECT_TRUE(Refused(rabitq::distances({}, codes, wide, y, nullptr, {.deviations = -1}),
                      "deviations is -1"));
  EXPECT_TRUE(
      Refused(rabitq::search({}, codes, wide, nullptr, many), "k is 41, but there are 40 vectors"));
  EXPECT_TRUE(Refused(rabitq::distances({}, matrix.tensor(), wide, y), "codes is a packed matrix"));
  EXPECT_TRUE(Refused(gemm({}, y, codes, wide), "b is a set of RaBitQ codes"));
  queries.values[8] = NAN;
  EXPECT_TRUE(
      Refused(rabitq::distances({}, codes, queries.tensor(), Array::Filled({2, 40}, 0).tensor()),
              "queries[1, 2] is NaN", LW_INVALID_DATA));

  const auto attempt = [&](const EncodeOptions& options) {
    return Packed::Attempt(
        [&](auto&&... to) { return rabitq::encode({}, vectors.tensor(), to..., options); });
  };
  EXPECT_TRUE(Refused(attempt({.bits = 9}), "bits is 9"));
  vectors.values[33 * 6 + 1] = INFINITY;
  EXPECT_TRUE(Refused(attempt({}), "vectors[33, 1] is NaN or infinite", LW_INVALID_DATA));
  vectors.values[33 * 6 + 1] = 1e19f;
  EXPECT_TRUE(Refused(attempt({}), "vectors[33] lies more than 2^60", LW_INVALID_DATA));
}

}  // namespace
}  // namespace lanewise::test
