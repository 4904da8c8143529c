// The kernels on SME, AMX and i8mm. The other ops' tests reach them too, since most of the
// harness's tunings give them every product.
#include <algorithm>
#include <cfenv>
#include <map>

#include "harness/tunings.h"
#include "ops/gemm_products.h"
#include "support/verify.h"

namespace lanewise::test {
namespace {

TEST(Outer, GiveTheRecordedDigests) {
  ForEachIsa(1, [](DeviceRef device) {
    ForceOuterKernels(device);
    for (const support::VerifyCase& each : support::VerifyCases()) {
      if (!each.op.starts_with("gemm") && !each.op.starts_with("conv") &&
          !each.op.starts_with("attention"))
        continue;
      support::Digest digest;
      EXPECT_TRUE(Ok(each.run(each.op, device, digest)));
      EXPECT_EQ(digest.text(), each.recorded) << each.op;
    }
  });
}

TEST(Outer, MatchTheReferenceAroundEachEdgeOfATile) {
  constexpr int64_t kShapes[][3] = {{32, 32, 64}, {33, 17, 261},  {49, 65, 9}, {16, 47, 68},
                                    {25, 33, 63}, {17, 16, 1029}, {65, 18, 5}};
  ForEachSeed(3 * std::size(kShapes), [&](Random& random, uint64_t seed) {
    const auto [m, n, k] = kShapes[seed / 3];
    ExpectReference(AnyProduct(random, seed % 3, m, n, k), seed);
  });
}

TEST(Outer, MultiplyHalvesOfOneTypeAsTheirFloats) {
  ForEachSeed(8, [](Random& random, uint64_t seed) {
    const lw_dtype dtype = seed % 2 == 0 ? LW_F16 : LW_BF16;
    Product p = RandomProduct(random, random.Int(1, 7), random.Int(17, 40), seed < 4 ? 259 : 22,
                              dtype, dtype);
    // Subnormals, and in bf16 a first chain that underflows to -0.
    const double tiny = dtype == LW_F16 ? 0x1p-24 : 0x1p-133;
    std::fill_n(p.a.values.begin(), p.a.shape[1], -tiny);
    for (int64_t k = 0; k < p.b.shape[0]; ++k) p.b.values[k * p.b.shape[1]] = 3 * tiny;
    ExpectReference(p, seed);
  });
}

TEST(Outer, StayCloseWhenFast) {
  Random random(1);
  const Product p = RandomProduct(random, 35, 50, 549, LW_BF16, LW_BF16);
  const Typed want = Reference(p);
  const GuardedTensor a(p.a, DenseStrides(p.a.shape), GuardedBytes::Against::kEnd),
      b(p.b, DenseStrides(p.b.shape), GuardedBytes::Against::kEnd);
  ForEachIsa(1, [&](DeviceRef device) {
    const Array c = p.c.Floats();
    ASSERT_TRUE(Ok(gemm(device, a.tensor(), b.tensor(), c.tensor(), {.precision = LW_FAST})));
    for (size_t i = 0; i < c.values.size(); ++i) ASSERT_NEAR(c.values[i], want.values[i], 1e-4);
  });
}

TEST(Outer, TakeLargeProductsAndLeaveSmallOnes) {
  const std::map<std::string, std::string> kServes = {
      {"amx", "bytes conv fast"},
      {"neon_i8mm", "bytes conv weights"},
      {"sve_i8mm", "bytes conv weights"},
      {"sme", "bytes conv weights fast f32 f64 f16 images attention"},
      {"sme2", "bytes conv weights fast f32 f64 f16 images attention"}};
  const std::vector<double> zeros(size_t{1} << 17), room(zeros.size());
  const auto view = [](const std::vector<double>& memory, lw_dtype dtype, const Shape& shape) {
    return Tensor(
        lw_dense_tensor(memory.data(), dtype, static_cast<int32_t>(shape.size()), shape.data()));
  };
  const auto in = [&](lw_dtype dtype, const Shape& shape) { return view(zeros, dtype, shape); };
  const Packed weights([&](void* to, size_t& bytes, Tensor& packed) {
    return quantize({}, in(LW_F32, {288, 64}), to, bytes, packed);
  });
  const Packed filter([&](void* to, size_t& bytes, Tensor& packed) {
    return pack_filter({}, in(LW_I8, {64, 1, 1, 288}), to, bytes, packed);
  });
  auto isa = TestIsas();
  ForEachIsa(1, [&, next = isa.begin()](DeviceRef base) mutable {
    const std::string name = *next++;
    if (!kServes.contains(name)) return;
    for (const int64_t m : {2, 64}) {
      Report report;
      BorrowedDevice device;
      ASSERT_TRUE(Ok(device.borrow(base, {.report = &report, .dry_run = 1})));
      const auto expect = [&](const char* kind, const Status& status) {
        EXPECT_TRUE(Ok(status));
        EXPECT_EQ(report.isa == name, m == 64 && kServes.at(name).find(kind) != std::string::npos)
            << kind << " of " << m << " rows ran on " << report.isa;
      };
      const auto product = [&](lw_dtype a, lw_dtype b, lw_dtype c,
                               const GemmOptions& options = {}) {
        return gemm(device, in(a, {m, 288}), in(b, {288, 64}), view(room, c, {m, 64}), options);
      };
      expect("f32", product(LW_F32, LW_F32, LW_F32));
      expect("f64", product(LW_F64, LW_F64, LW_F64));
      expect("f16", product(LW_F32, LW_F16, LW_F32));
      expect("bytes", product(LW_I8, LW_I8, LW_I32));
      if (!name.ends_with("i8mm"))
        expect("fast", product(LW_BF16, LW_BF16, LW_F32, {.precision = LW_FAST}));
      expect("weights",
             gemm(device, in(LW_F32, {m, 288}), weights.tensor(), view(room, LW_F32, {m, 64})));
      expect("conv", conv2d(device, in(LW_U8, {1, 1, m, 288}), filter.tensor(),
                            view(room, LW_I32, {1, 1, m, 64})));
      expect("images", conv2d(device, in(LW_F32, {1, 1, m, 288}), in(LW_F32, {64, 1, 1, 288}),
                              view(room, LW_F32, {1, 1, m, 64})));
      expect("attention", attention(device, in(LW_F32, {m, 64}), in(LW_F32, {288, 64}),
                                    in(LW_F32, {288, 64}), view(room, LW_F32, {m, 64})));
    }
  });
}

#if defined(__aarch64__) && defined(__clang__)

// A caller with ZA state of its own, which follows the procedure call standard by hand.
TEST(Outer, SaveTheCallersZaAndKeepItsFlags) {
  if (!TestIsas()[0].starts_with("sme")) GTEST_SKIP() << "there is no SME";
  uint64_t side = 0;
  asm volatile(".arch_extension sme\n\trdsvl %0, #1" : "=r"(side));
  std::vector<uint8_t> own(side * side), saved(own.size());
  for (size_t i = 0; i < own.size(); ++i) own[i] = static_cast<uint8_t>(i * 7 % 251);
  const struct alignas(16) {
    uint8_t* buffer;
    uint64_t slices;
  } note = {saved.data(), side};
  const Array ones = Array::Filled({24, 300}, 1), c = Array::Filled({24, 24}, 0);
  ForEachIsa(1, [&](DeviceRef device) {
    DeviceInfo info;
    ASSERT_TRUE(Ok(describe(device, info)));
    if (!std::string_view(info.isa).starts_with("sme")) return;
    std::ranges::fill(saved, 0);
    std::feclearexcept(FE_ALL_EXCEPT);
    asm volatile(".arch_extension sme\n\tsmstart za");
    for (uint64_t i = 0; i < side; ++i) {
      asm volatile(".arch_extension sme\n\tmov w12, %w0\n\tldr za[w12, 0], [%1]"
                   :
                   : "r"(i), "r"(&own[i * side])
                   : "x12", "memory");
    }
    asm volatile(".arch_extension sme\n\tmsr tpidr2_el0, %0" : : "r"(&note) : "memory");
    const Status status = gemm(device, ones.tensor(), ones.tensor().transposed(), c.tensor());
    uint64_t left = 0, modes = 0;
    asm volatile(
        ".arch_extension sme\n\tmrs %0, tpidr2_el0\n\tmrs %1, svcr\n\tmsr tpidr2_el0, "
        "xzr\n\tsmstop za"
        : "=r"(left), "=r"(modes)
        :
        : "memory");
    EXPECT_EQ(std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), 0);
    EXPECT_TRUE(Ok(status));
    EXPECT_EQ(left, 0U) << "the caller must be told to restore ZA";
    EXPECT_EQ(modes, 0U);
    EXPECT_TRUE(saved == own);
    EXPECT_EQ(std::ranges::count(c.values, 300.0f), 24 * 24);
  });
}

#endif

}  // namespace
}  // namespace lanewise::test
