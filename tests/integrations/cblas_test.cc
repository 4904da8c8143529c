// What the netlib tester, in tests/embedding, does not cover.
#include "lanewise/cblas.h"

#include "harness/harness.h"

namespace lanewise::test {
namespace {

TEST(Cblas, GivesGemmsBitsInBothLayouts) {
  Random random(1);
  const Array a = Array::Uniform(random, {9, 300}), b = Array::Uniform(random, {300, 21});
  Array want = Array::Uniform(random, {9, 21});
  std::vector<float> by_rows = want.values, by_columns = want.values;
  ASSERT_TRUE(Ok(gemm({}, a.tensor(), b.tensor(), want.tensor(), {.alpha = 0.3f, .beta = 0.7f})));

  const int m = 9, n = 21, k = 300;
  const float alpha = 0.3f, beta = 0.7f;
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, alpha, a.values.data(), k,
              b.values.data(), n, beta, by_rows.data(), n);
  sgemm_("n", "N", &n, &m, &k, &alpha, b.values.data(), &n, a.values.data(), &k, &beta,
         by_columns.data(), &n);
  EXPECT_TRUE(SameBits(by_rows, want.values));
  EXPECT_TRUE(SameBits(by_columns, want.values));
}

TEST(Cblas, ReadsNoInputsWhenAlphaIsZero) {
  std::vector<float> c = {1, 2};
  cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 2, 1, 5, 0, nullptr, 2, nullptr, 5, 3,
              c.data(), 2);
  EXPECT_TRUE(SameBits(c, {3, 6}));
}

TEST(Cblas, NamesTheCauseWithoutAHandler) {
  const Untouchable memory({4});
  auto* c = static_cast<float*>(Tensor(memory).data);
  const auto call = [&](int m, int lda) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, 2, 2, 1, c, lda, c, 2, 0, c, 2);
    return lw_cblas_last_error();
  };
  EXPECT_STREQ(call(2, 1), "gemm: lda is 1 but must be positive and span the matrix");
  EXPECT_STREQ(call(2, 2), "gemm: c overlaps a");
  EXPECT_STREQ(call(0, 2), nullptr);
}

}  // namespace
}  // namespace lanewise::test
