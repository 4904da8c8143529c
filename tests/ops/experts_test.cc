#include "ops/gguf_cases.h"

namespace lanewise::test {
namespace {

/// With `packed`, `b` is not read.
Typed ByExperts(const Typed& a, const Typed& b, const Tensor* packed, const Typed& ids, int64_t n,
                lw_dtype dtype, uint64_t seed) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& c) {
    Mirror on(device);
    return on.Finish(
        gemm_experts(device, in[0], packed != nullptr ? on(*packed) : in[1], in[2], c));
  };
  return RunEverywhere({{a, b, ids},
                        {Array::Filled({ids.shape[0], ids.shape[1], n}, 7), dtype},
                        op,
                        false,
                        seed,
                        packed != nullptr ? Levels::kBytes : Levels::kFloats});
}

/// `all` is every row of a by every expert, side by side.
Typed Picked(const Typed& all, const Typed& ids, int64_t n, lw_dtype dtype) {
  const int64_t picks = ids.shape[1], sharing = std::ssize(ids.values) / all.shape[0];
  std::vector<double> values;
  for (int64_t i = 0; i < std::ssize(ids.values) * n; ++i) {
    const auto id = static_cast<int64_t>(ids.values[i / n]);
    values.push_back(id < 0 ? 0 : all.values[i / n / sharing * all.shape[1] + id * n + i % n]);
  }
  return {{ids.shape[0], picks, n}, dtype, values};
}

Typed AsRows(Typed a) {
  a.shape = {Count({a.shape.begin(), a.shape.end() - 1}), a.shape.back()};
  return a;
}

Shape ShapeOfA(uint64_t seed, int64_t tokens, int64_t picks, int64_t k) {
  return seed % 3 == 0 ? Shape{tokens, k} : Shape{tokens, seed % 3 == 1 ? 1 : picks, k};
}

TEST(Experts, GiveEachRowTheBitsOfItsOwnProduct) {
  ForEachSeed(9, [](Random& random, uint64_t seed) {
    // The last has more rows for one expert than are gathered at once.
    const int64_t tokens = seed == 8 ? 150 : random.Int(1, 6), picks = random.Int(2, 3),
                  experts = seed == 8 ? 1 : 3,
                  k = seed == 0   ? 300
                      : seed == 1 ? 0
                                  : random.Int(1, 20),
                  n = random.Int(1, 20);
    const Typed a = RandomValues(random, ShapeOfA(seed, tokens, picks, k), kFloatTypes[seed / 3]),
                b = RandomValues(random, {experts, k, n}, kFloatTypes[seed % 3]),
                ids = RandomIntegers(random, {tokens, picks}, LW_I32, -1, experts - 1);
    Typed wide({k, experts * n}, b.dtype, b.values);
    for (int64_t i = 0; i < experts * k * n; ++i)
      wide.values[i / n % k * experts * n + i / n / k * n + i % n] = b.values[i];
    const Typed rows = AsRows(a),
                all = Reference({rows, wide, Array::Filled({rows.shape[0], experts * n}, 0)});
    const lw_dtype dtype = kFloatTypes[seed % 2];
    EXPECT_TRUE(
        SameValues(ByExperts(a, b, nullptr, ids, n, dtype, seed), Picked(all, ids, n, dtype)));
  });
}

TEST(Experts, TakeQuantizedWeightsSideBySide) {
  ForEachSeed(8, [](Random& random, uint64_t seed) {
    const int64_t n = 16 * random.Int(1, 2), k = seed < 5 ? 270 : 256;
    Typed a = RandomValues(random, ShapeOfA(seed, 3, 2, k), LW_F32);
    a.values[7] = 500;
    const Typed ids = RandomIntegers(random, {3, 2}, LW_I32, -1, 2);
    const auto check = [&](const auto& weights) {
      const Packed packed = weights.Pack();
      EXPECT_TRUE(SameValues(ByExperts(a, a, &packed.tensor(), ids, n, LW_F32, seed),
                             Picked(weights.Times(AsRows(a)), ids, n, LW_F32)));
    };
    seed < 5 ? check(RandomQuantized(random, kCodings[seed], 16 << seed % 3, k, 3 * n))
             : check(Gguf(random, kGgufFormats[2 * seed - 5], k, 3 * n));
  });
}

TEST(Experts, RefuseIdsAndShapesThatDoNotFit) {
  const Untouchable a({2, 32}), b({3, 32, 8}), c({2, 2, 8}), other({2, 3, 32});
  const int32_t picks[] = {0, 2, 3, -2};
  const Tensor ids(picks, {2, 2});
  EXPECT_TRUE(Refused(gemm_experts({}, a, b, ids, c), "ids[1, 0] is 3, but there are 3 experts",
                      LW_INVALID_DATA));
  EXPECT_TRUE(Refused(gemm_experts({}, other, b, ids, c), "a is 2x3x32 but must be 2x2x32"));
  EXPECT_TRUE(Refused(gemm_experts({}, a, other, ids, c), "b is 2x3x32 but must be 2x32x8"));
  Random random(1);
  const Packed narrow = Gguf(random, kGgufFormats[0], 32, 24).Pack(), floats({}, a);
  EXPECT_TRUE(
      Refused(gemm_experts({}, a, narrow.tensor(), ids, c), "a multiple of 16 columns each"));
  EXPECT_TRUE(Refused(gemm_experts({}, a, floats.tensor(), ids, c), "must be plain or quantised"));
}

}  // namespace
}  // namespace lanewise::test
