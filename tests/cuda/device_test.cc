#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>

#include "cuda/fixture.h"
#include "harness/packed.h"
#include "support/verify.h"

namespace lanewise::test {
namespace {

TEST(CudaAnywhere, ServesOrSaysWhyNotAndLeavesTheCpuWorking) {
  int32_t count = -1;
  Device device;
  const Status counted = cuda_count(count), created = device.create_cuda();
  EXPECT_EQ(counted.code(), created.code());
  if (!created.ok()) {
    EXPECT_TRUE(Refused(created, "cuda_create: there is no ", LW_UNSUPPORTED));
    EXPECT_EQ(count, 0);
  }
  float x = 0;
  Mirror on(device);  // If creation failed, this is still the default device.
  EXPECT_TRUE(Ok(on.Finish(exp(device, on(Tensor(&x, {1})), on(Tensor(&x, {1}))))));
  EXPECT_EQ(x, 1);
}

TEST_F(Cuda, GivesTheRecordedDigests) {
  for (const std::string& name : support::Gpus()) {
    for (const support::VerifyCase& op : support::VerifyCases()) {
      const support::Verdict verdict = support::Verify(op, name);
      EXPECT_TRUE(verdict.ok) << op.op << " on " << name << ": " << verdict.fault;
      EXPECT_EQ(verdict.kernel_isa, "cuda");
    }
  }
}

TEST_F(Cuda, DescribesItself) {
  DeviceInfo info;
  ASSERT_TRUE(Ok(describe(gpu, info)));
  EXPECT_EQ(info.location.kind, LW_CUDA);
  EXPECT_STREQ(info.isa, "cuda");
  EXPECT_NE(std::string(info.name).find("(sm_"), std::string::npos);
}

TEST_F(Cuda, RefusesABadIndexAndAStreamForTheCpu) {
  for (const int64_t index : {int64_t{-1}, int64_t{1} << 32})
    EXPECT_TRUE(Refused(Device().create_cuda({.index = index}), "but the GPUs are 0 to"));
  EXPECT_TRUE(
      Refused(BorrowedDevice().borrow({}, {.stream = cudaStreamLegacy}), "takes no stream"));
}

TEST_F(Cuda, RefusesTheHostsMemory) {
  const Array x = Array::Filled({4, 4}, 1), y = Array::Filled({4, 4}, 1);
  Mirror on(gpu);
  const Tensor out = on(y.tensor());
  EXPECT_TRUE(Refused(exp(gpu, x.tensor(), out), "x is on cpu:0 but the device is cuda:0"));
  EXPECT_TRUE(
      Refused(exp(gpu, x.tensor().on(on.location()), out), "x points to the host's memory"));
  EXPECT_TRUE(Refused(exp({}, out, x.tensor()), "x is on cuda:0 but the device is cpu:0"));
  const Packed packed({}, x.tensor());
  EXPECT_TRUE(Refused(gemm(gpu, on(x.tensor()), packed.tensor(), out),
                      "b is on cpu:0 but the device is cuda:0"));
  EXPECT_TRUE(Refused(gemm(gpu, on(x.tensor()), packed.tensor().on(on.location()), out),
                      "b points to the host's memory"));
  Tensor opened;
  EXPECT_TRUE(Refused(open_packed(gpu, packed.tensor().data, 4096, opened),
                      "memory points to the host's memory"));
  const Tensor scales = on(x.tensor());
  std::vector<int32_t> symbols(4);
  double bits = 0;
  EXPECT_TRUE(Refused(rans::cost(gpu, on(Tensor(symbols.data(), {4})), {.scales = &scales}, &bits),
                      "bits points to the host's memory"));
  EXPECT_TRUE(Ok(on.Finish()));
  EXPECT_TRUE(SameBits(y.values, x.values));
}

TEST_F(Cuda, SurvivesRunningOutOfMemory) {
  void* memory = nullptr;
  for (const size_t bytes : {size_t{1} << 45, SIZE_MAX})
    EXPECT_TRUE(Refused(allocate(gpu, bytes, memory), "cuda:0 is out of memory", LW_OUT_OF_MEMORY));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  ASSERT_TRUE(Ok(allocate(gpu, 100, memory)));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 64, 0U);
  free(gpu, memory);
  EXPECT_TRUE(Ok(synchronize(gpu)));
}

TEST_F(Cuda, ReportsTheFirstFaultInTheDataOnceWhenItWaits) {
  const Array ones = Array::Filled({40, 3}, 1);
  Array b = ones;
  b.values[100] = NAN;
  b.values[17] = INFINITY;
  std::vector<double> buffer(1000);
  Mirror on(gpu);
  Tensor packed;
  size_t bytes = 8000;
  EXPECT_TRUE(Ok(quantize(gpu, on(b.tensor()), on(buffer.data(), 1000), bytes, packed)));
  const int32_t columns[] = {0, 3};
  const Array y = Array::Filled({40, 2}, 0);
  const Tensor chosen = on(Tensor(columns, {2}));
  EXPECT_TRUE(Ok(dequantize(gpu, packed, on(y.tensor()), {.columns = &chosen})));
  EXPECT_TRUE(
      Refused(synchronize(gpu), "quantize: element 17 of b is not finite", LW_INVALID_DATA));
  EXPECT_TRUE(Ok(synchronize(gpu)));
  EXPECT_TRUE(Refused(on.Finish(dequantize(gpu, packed, on(y.tensor()), {.columns = &chosen})),
                      "columns[1] is outside", LW_INVALID_DATA));
}

TEST_F(Cuda, OpensAndSavesWeightsInItsOwnMemory) {
  Random random(1);
  const Packed packed({}, Array::Uniform(random, {70, 50}).tensor());
  std::vector<uint8_t> bytes = packed.Copy(), damaged = bytes;
  damaged[bytes.size() / 2] ^= 4;
  Mirror on(gpu);
  Tensor opened;
  EXPECT_TRUE(Refused(open_packed(gpu, on(damaged.data(), bytes.size()), bytes.size(), opened),
                      "their checksum differs", LW_INVALID_DATA));
  ASSERT_TRUE(Ok(open_packed(gpu, on(bytes.data(), bytes.size()), bytes.size(), opened)));
  const std::string path = ::testing::TempDir() + "lanewise-cuda-" + std::to_string(getpid());
  ASSERT_TRUE(Ok(save_packed(gpu, opened, path.c_str())));
  std::ifstream file(path, std::ios::binary);
  EXPECT_EQ(std::vector<uint8_t>(std::istreambuf_iterator<char>(file), {}), bytes);
  std::filesystem::remove(path);
}

/// Every kind of call, with long rows and deep products so that they take scratch.
Status RunChain(DeviceRef device, Mirror& on, const Array& x, const Array& weights, const Array& y,
                std::vector<double>& buffer) {
  Tensor packed;
  size_t bytes = 8 * buffer.size();
  Status status = layer_norm(device, on(x.tensor()), on(x.tensor()));
  if (status.ok()) status = gelu(device, on(x.tensor()), on(x.tensor()));
  if (status.ok()) status = softmax(device, on(x.tensor()), on(x.tensor()));
  if (status.ok())
    status = gemm(device, on(x.tensor()), on(weights.tensor()), on(y.tensor()), {.beta = 1});
  if (status.ok())
    status =
        quantize(device, on(weights.tensor()), on(buffer.data(), buffer.size()), bytes, packed);
  return status.ok() ? gemm(device, on(x.tensor()), packed, on(y.tensor()), {.beta = 1}) : status;
}

TEST_F(Cuda, IsCapturedInAGraphOnABorrowedStream) {
  Random random(2);
  const Array x = Array::Uniform(random, {2, 4200}), weights = Array::Uniform(random, {4200, 3}),
              y = Array::Filled({2, 3}, 0);
  const Array cpu_x = {x.shape, x.values}, cpu_y = {y.shape, y.values};
  std::vector<double> buffer(8000);
  Mirror host({});
  for (int i = 0; i < 2; ++i) ASSERT_TRUE(Ok(RunChain({}, host, cpu_x, weights, cpu_y, buffer)));

  const Stream stream;
  BorrowedDevice borrowed;
  ASSERT_TRUE(Ok(borrowed.borrow(gpu, {.stream = stream.get()})));
  Mirror on(borrowed);
  for (const Array* array : {&x, &weights, &y}) on(array->tensor());
  on(buffer.data(), buffer.size());
  const Graph graph(stream, [&] {
    EXPECT_TRUE(Ok(RunChain(borrowed, on, x, weights, y, buffer)));
    EXPECT_TRUE(Refused(synchronize(borrowed), "while it is captured"));
  });
  graph.Launch();
  graph.Launch();
  ASSERT_TRUE(Ok(on.Finish()));
  EXPECT_TRUE(SameBits(x.values, cpu_x.values));
  EXPECT_TRUE(SameBits(y.values, cpu_y.values));
}

TEST_F(Cuda, ServesManyCallersAtOnce) {
  Random random(3);
  const Array x = Array::Uniform(random, {2, 4200}), want = Array::Filled(x.shape, 0);
  ASSERT_TRUE(Ok(softmax({}, x.tensor(), want.tensor())));
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([&] {
      const Array y = Array::Filled(x.shape, 0);
      Mirror on(gpu);
      EXPECT_TRUE(Ok(on.Finish(softmax(gpu, on(x.tensor()), on(y.tensor())))));
      EXPECT_TRUE(SameBits(y.values, want.values));
    });
  }
}

}  // namespace
}  // namespace lanewise::test
