// The CUDA kernels against the CPU's bits. The file that includes this first defines `Launch`,
// which runs `kernel(data, data, arguments...)` over a copy of `x` and returns the result.
#pragma once

#include <algorithm>
#include <cmath>

#include "harness/harness.h"
#include "ops/elementwise/cuda-inl.h"
#include "ops/softmax/cuda-inl.h"

namespace lanewise::test {

TEST_F(CudaKernels, GiveTheCpusBitsForMath) {
  Random random(1);
  Array x = Array::Uniform(random, {20001}, -15, 15);
  for (int i = 0; i < 5000; ++i) x.values[i] = random.AnyFloat();
  for (int i = 5000; i < 10000; ++i) x.values[i] = random.Float(-105, 90);
  std::ranges::copy(std::vector{0.0f, -0.0f, INFINITY, -INFINITY, NAN}, x.values.begin());
  const auto expect = [&](auto kernel, auto on_cpu) {
    Array want = x;
    ASSERT_TRUE(Ok(on_cpu(DeviceRef(), x.tensor(), want.tensor(), {})));
    EXPECT_TRUE(SameBits(Launch(x.values, kernel, x.shape[0]), want.values));
  };
  using lw_internal::elementwise::Map;
  expect(Map<lw_internal::Exp>, lanewise::exp);
  expect(Map<lw_internal::Erf>, lanewise::erf);
  expect(Map<lw_internal::Gelu>, lanewise::gelu);
}

TEST_F(CudaKernels, GiveTheCpusBitsForSoftmax) {
  Random random(2);
  constexpr int64_t kRows = 9;
  for (const int64_t length : {1, 3, 31, 32, 33, 197, 1024, 2500}) {
    Array x = Array::Uniform(random, {kRows, length}, -70, 70);
    x.values[0] = NAN;
    x.values[length] = INFINITY;
    x.values[2 * length] = -INFINITY;
    for (const float scale : {0.03f, 0.7f}) {
      Array want = Array::Filled(x.shape, 0);
      ASSERT_TRUE(Ok(softmax({}, x.tensor(), want.tensor(), {.scale = scale})));
      const auto got = Launch(x.values, lw_internal::softmax::DenseRows, kRows, length, scale);
      EXPECT_TRUE(SameBits(got, want.values)) << "length " << length;
    }
  }
}

}  // namespace lanewise::test
