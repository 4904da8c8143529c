#include <cmath>
#include <map>

#include "harness/harness.h"
#include "probe/kernel.h"

namespace lanewise::test {
namespace {

using lw_internal::probe::Kernels;

const Kernels& KernelsOf(DeviceRef device) {
  return SelectKernels(*reinterpret_cast<const lw_internal::Device*>(device.handle()),
                       lw_internal::probe::kBuilds);
}

TEST(Dispatch, RunsEachLevelsOwnBuild) {
  const std::map<std::string, std::string> targets = {
#ifdef __x86_64__
      {"portable", "SSE2"},
#elif defined(__aarch64__)
      {"portable", "NEON_WITHOUT_AES"},
#else
      {"portable", "EMU128"},
#endif
      {"avx2", "AVX2"},
      {"avx2_vnni", "AVX2"},
      {"avx512", "AVX3"},
      {"avx512_dot", "AVX3"},
      {"amx", "AVX2"},
      {"avx512_vnni", "AVX3_DL"},
      {"avx512_bf16", "AVX3_ZEN4"},
      {"neon", "NEON_WITHOUT_AES"},
      {"neon_dot", "NEON_WITHOUT_AES"},
      {"sve", "SVE"},
      {"sve2", "SVE2"},
      {"neon_i8mm", "NEON_WITHOUT_AES"},
      {"sve_i8mm", "SVE"},
      {"sme", "NEON_WITHOUT_AES"},
      {"sme2", "NEON_WITHOUT_AES"},
      {"rvv_zvfh", "RVV"},
      {"rvv", "RVV"}};
  ForEachIsa(1, [&](DeviceRef device) {
    Report report;
    BorrowedDevice watched;
    DeviceInfo info;
    ASSERT_TRUE(Ok(watched.borrow(device, {.report = &report})));
    ASSERT_TRUE(Ok(describe(device, info)));
    EXPECT_EQ(KernelsOf(watched).highway_target(), targets.at(info.isa));
    EXPECT_STREQ(report.isa, info.isa);
  });
}

TEST(Vocabulary, FmaRoundsOnce) {
  Random random(1);
  std::vector<float> a, b, c;
  const auto add = [&](float x, float y, float z) {
    // Alone in its vector, so that no neighbour sends it down the careful path.
    for (int i = 0; i < 4; ++i) {
      a.push_back(i == 0 ? x : 0);
      b.push_back(y);
      c.push_back(i == 0 ? z : 0);
    }
  };
  for (int i = 0; i < 2000; ++i) {
    const float x = random.AnyFloat(), y = random.AnyFloat();
    add(x, y, random.Coin() ? random.AnyFloat() : -x * y);
    // The product is a hair under half of c's ULP, so rounding to f64 first makes a false tie.
    const float z = random.Float(1, 2);
    add(0x1.000002p-12f, 0x1.fffffcp-13f, z);
    add(0x1.000002p-75f, 0x1.fffffcp-76f, z * 0x1p-128f);
    // The product is a true tie, which a c that f64 loses must break.
    add(0x1.001p0f, 0x1.001p0f, (random.Coin() ? z : -z) * 0x1p-80f);
    // Factors of 8 to 14 bits, around the length that needs no care, at any distance from c.
    const auto brief = [&](int64_t exponent) {
      const int bits = static_cast<int>(random.Int(8, 14));
      const auto digits = static_cast<float>(random.Int(-(1 << bits), 1 << bits));
      return std::ldexp(digits, static_cast<int>(exponent) - bits);
    };
    for (const int scale : {0, -63, -70}) {
      for (int j = 0; j < 20; ++j)
        add(brief(scale), brief(scale + random.Int(-40, 40)), std::ldexp(z, 2 * scale));
    }
  }
  std::vector<float> want(a.size());
  for (size_t i = 0; i < a.size(); ++i) want[i] = std::fma(a[i], b[i], c[i]);
  ForEachIsa(1, [&](DeviceRef device) {
    std::vector<float> got(a.size());
    KernelsOf(device).fma(a.data(), b.data(), c.data(), got.data(), std::ssize(a));
    EXPECT_TRUE(SameBits(got, want));

    // GEMM's loop has an emulation of its own. Each of these products is 1 c + a b.
    std::vector<float> rows, columns, sums(2 * a.size());
    for (size_t i = 0; i < a.size(); i += 4) {
      rows.insert(rows.end(), {1, b[i], 1, b[i]});
      columns.insert(columns.end(), &c[i], &c[i] + 4);
      columns.insert(columns.end(), &a[i], &a[i] + 4);
    }
    const int64_t count = std::ssize(a) / 4;
    ASSERT_TRUE(
        Ok(gemm(device, Tensor(rows.data(), {count, 2, 2}), Tensor(columns.data(), {count, 2, 4}),
                Tensor(sums.data(), {count, 2, 4}))));
    for (size_t i = 0; i < a.size(); i += 4) {
      if (!std::isnan(want[i])) {
        ASSERT_EQ(sums[2 * i], want[i]) << a[i] << " " << b[i] << " " << c[i];
      }
    }
  });
}

TEST(Vocabulary, SumsInTheSpecifiedOrder) {
  ForEachSeed(100, [](Random& random, uint64_t seed) {
    const std::vector<float> x = random.Floats(random.Int(0, seed < 70 ? 100 : 3000), -1, 1);
    double want = 0;
    for (size_t first = 0; first < x.size(); first += 1024) {
      float lanes[32] = {};
      for (size_t i = first; i < std::min(x.size(), first + 1024); ++i) lanes[i % 32] += x[i];
      for (int half = 16; half > 0; half /= 2) {
        for (int i = 0; i < half; ++i) lanes[i] += lanes[i + half];
      }
      want += lanes[0];
    }
    ForEachIsa(1, [&](DeviceRef device) {
      EXPECT_EQ(KernelsOf(device).sum(x.data(), std::ssize(x)), want) << x.size() << " elements";
    });
  });
}

}  // namespace
}  // namespace lanewise::test
