#include <cfloat>

#include "ops/gguf_cases.h"

namespace lanewise::test {
namespace {

TEST(Gated, MultipliesByTheActivationInFloats) {
  const std::pair<decltype(&lw_swiglu), decltype(&lw_silu)> all[] = {
      {lw_swiglu, lw_silu}, {lw_geglu, lw_gelu}, {lw_geglu_tanh, lw_gelu_tanh}};
  ForEachSeed(9, [&](Random& random, uint64_t seed) {
    const auto functions = all[seed % 3];
    const Shape shape = {3, random.Int(4, 90)};
    Array values = Array::Uniform(random, shape, -12, 12);
    std::ranges::copy(std::array{NAN, INFINITY, -INFINITY, -0.0f}, values.values.begin());
    const Typed gate(values, kFloatTypes[seed / 3]),
        x = RandomValues(random, RandomBroadcastSource(random, shape), gate.dtype);
    Array want = gate.Floats();
    const Tensor in_place = want.tensor();
    ASSERT_EQ(functions.second(nullptr, &in_place, &in_place, nullptr), LW_OK);
    std::ranges::transform(want.values, x.BroadcastTo(shape).Floats().values, want.values.begin(),
                           std::multiplies());
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
      return Status(functions.first(device.handle(), in.data(), &in[1], &y, nullptr));
    };
    EXPECT_TRUE(SameValues(RunEverywhere({{gate, x}, gate, op, true, seed}), {want, gate.dtype}));
  });
  const Untouchable wide({2}, LW_F64);
  EXPECT_TRUE(Refused(swiglu({}, wide, wide, wide), "must be f32, f16 or bf16", LW_UNSUPPORTED));
}

TEST(Gated, ScalesAProductOfFloats) {
  ForEachSeed(8, [](Random& random, uint64_t seed) {
    const lw_dtype dtype = seed == 7 ? LW_F64 : LW_F32;
    Product p = RandomProduct(random, random.Int(1, 9), random.Int(1, 40), seed == 0 ? 600 : 9,
                              dtype, dtype, dtype);
    p.scale = RandomValues(random, RandomBroadcastSource(random, p.c.shape), dtype);
    if (random.Coin()) p.bias = RandomValues(random, {p.c.shape[1]}, dtype);
    ExpectReference(p, seed);
  });
}

TEST(Gated, FusesIntoTwoProductsWithOneOutput) {
  ForEachSeed(6, [](Random& random, uint64_t seed) {
    const int64_t m = seed % 3 == 0 ? 1 : random.Int(2, 9), n = seed < 3 ? 32 : 21;
    const Gguf gate(random, kGgufFormats[0], 64, n), up(random, kGgufFormats[4], 64, n);
    const Typed a = RandomValues(random, {m, 64}, LW_F32);
    const bool is_plain = seed % 2 == 0;
    const auto times = [&](const Gguf& w) {
      return (is_plain ? Reference({a, w.Weights(), Array::Filled({m, n}, 0)}) : w.Times(a))
          .Floats();
    };
    const Array want = times(gate), x = times(up);
    ASSERT_TRUE(Ok(swiglu({}, want.tensor(), x.tensor(), want.tensor())));
    const Packed packed[] = {gate.Pack(), up.Pack()};
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& c) {
      Mirror on(device);
      const Status first = gemm(device, in[0], is_plain ? in[1] : on(packed[0].tensor()), c,
                                {.activation = LW_SILU});
      return on.Finish(first.ok() ? gemm(device, in[0], is_plain ? in[2] : on(packed[1].tensor()),
                                         c, {.scale = &c})
                                  : first);
    };
    const Case fused = {
        {a, gate.Weights(), up.Weights()},          Array::Filled({m, n}, 7), op, false, seed,
        is_plain ? Levels::kFloats : Levels::kBytes};
    EXPECT_TRUE(SameValues(RunEverywhere(fused), want));
  });
}

}  // namespace
}  // namespace lanewise::test
