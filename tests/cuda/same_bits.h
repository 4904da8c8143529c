// The CUDA kernels against the CPU's bits. The file that includes this first defines the fixture,
// `OnDevice` memory and `Launch`.
#pragma once

#include <algorithm>
#include <cmath>

#include "harness/harness.h"
#include "ops/elementwise/cuda-inl.h"
#include "ops/elementwise/functions.h"
#include "ops/softmax/cuda-inl.h"
#include "support/digest.h"
#include "support/math_functions.h"

namespace lanewise::test {

template <class T, auto kFunction, class... Second>
void ExpectCpusBits(const char* name) {
  const support::MathFunction& function = *support::FindMathFunction(name);
  const support::Arguments<T> in = support::HardArguments<T>(function, 5, 3000);
  const int64_t count = std::ssize(in.a);
  std::vector<T> want(count);
  ASSERT_TRUE(Ok(function.call({}, Tensor(in.a.data(), {count}), Tensor(in.b.data(), {count}),
                               Tensor(want.data(), {count}))));
  const OnDevice<T> x(in.a), second(in.b);
  Launch(lw_internal::elementwise::Map<kFunction, T, Second...>, x.data(), x.data(), count,
         static_cast<const Second*>(second.data())...);
  const std::vector<T> got = x.Read();
  for (int64_t i = 0; i < count; ++i) {
    ASSERT_EQ(support::CanonicalBits(got[i]), support::CanonicalBits(want[i]))
        << name << "(" << in.a[i] << ", " << in.b[i] << ")";
  }
}

TEST_F(CudaKernels, GiveTheCpusBitsForMath) {
  using lw_internal::One;
  namespace math = lw_internal::math;
#define LW_IN_F32(name, function) ExpectCpusBits<float, math::function<One<float>>>(#name);
#define LW_IN_F64(name, function) ExpectCpusBits<double, math::function<One<double>>>(#name);
#define LW_OF_TWO(name, function)                                  \
  ExpectCpusBits<float, math::function<One<float>>, float>(#name); \
  ExpectCpusBits<double, math::function<One<double>>, double>(#name);
  LW_UNARY_FUNCTIONS(LW_IN_F32)
  LW_UNARY_FUNCTIONS(LW_IN_F64)
  LW_ACTIVATIONS(LW_IN_F32)
  LW_BINARY_FUNCTIONS(LW_OF_TWO)
}

TEST_F(CudaKernels, GiveTheCpusBitsForSoftmax) {
  Random random(2);
  constexpr int64_t kRows = 9;
  for (const int64_t length : {1, 3, 31, 32, 33, 197, 1024, 2500, 9000}) {
    Array x = Array::Uniform(random, {kRows, length}, -70, 70);
    x.values[0] = NAN;
    x.values[length] = INFINITY;
    x.values[2 * length] = -INFINITY;
    for (const float scale : {0.03f, 0.7f}) {
      Array want = Array::Filled(x.shape, 0);
      ASSERT_TRUE(Ok(softmax({}, x.tensor(), want.tensor(), {.scale = scale})));
      const OnDevice<float> y(x.values);
      Launch(lw_internal::softmax::DenseRows, y.data(), y.data(), kRows, length, scale);
      EXPECT_TRUE(SameBits(y.Read(), want.values)) << "length " << length;
    }
  }
}

}  // namespace lanewise::test
