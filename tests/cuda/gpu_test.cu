#include <cuda_runtime.h>

#include "harness/harness.h"

namespace lanewise::test {

class CudaKernels : public ::testing::Test {
 protected:
  void SetUp() override {
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) GTEST_SKIP() << "no GPU";
  }

  template <class Kernel, class... Arguments>
  static std::vector<float> Launch(std::vector<float> x, Kernel kernel, Arguments... arguments) {
    const size_t bytes = x.size() * sizeof(float);
    float* data = nullptr;
    EXPECT_EQ(cudaMalloc(&data, bytes), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(data, x.data(), bytes, cudaMemcpyHostToDevice), cudaSuccess);
    kernel<<<3, 64>>>(data, data, arguments...);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(x.data(), data, bytes, cudaMemcpyDeviceToHost), cudaSuccess);
    EXPECT_EQ(cudaFree(data), cudaSuccess);
    return x;
  }
};

}  // namespace lanewise::test

#include "cuda/same_bits.h"
