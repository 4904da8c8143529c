// That the shim catches what it should, and the failures that only it can stage.
#include <shim.h>

#include "cuda/fixture.h"
#include "support/verify.h"

namespace lanewise::test {
namespace {

class Shim : public Cuda {
 protected:
  void TearDown() override { shim::settings = {}; }

  Status Multiply(DeviceRef device, lw_precision precision) {
    Mirror on(device);
    return on.Finish(gemm(device, on(a.tensor()), on(a.tensor().transposed()), on(c.tensor()),
                          {.precision = precision}));
  }

  Array a = Array::Filled({2, 600}, 1), c = Array::Filled({2, 2}, 0);
};

TEST_F(Shim, CatchesMissingBarriers) {
  shim::settings.skips_barriers = true;
  for (const char* op : {"gemm", "gemm_q4", "conv2d"}) {
    // Either the digest is wrong, or a thread reads too early where its tile lies, and strays.
    EXPECT_DEATH(
        {
          const support::Verdict verdict = support::Verify(*support::FindVerifyCase(op), "cuda:0");
          if (!verdict.ok) shim::Die(verdict.fault.c_str());
        },
        "the recorded digest is|Sanitizer|runtime error")
        << op;
  }
}

TEST_F(Shim, CatchesAnIndexOutOfRangeAndTheHostInDeviceMemory) {
#ifdef __has_feature
#if __has_feature(address_sanitizer)
  Mirror on(gpu);
  Tensor x = on(Tensor(a.values.data(), {5}));
  EXPECT_DEATH(*static_cast<volatile float*>(x.data) = 0, "use-after-poison");
  ++x.shape[0];
  EXPECT_DEATH((void)on.Finish(exp(gpu, x, x)), "heap-buffer-overflow");
  return;
#endif
#endif
  GTEST_SKIP() << "this needs ASan";
}

TEST_F(Shim, SeesNoWaitOrCopyInAnyCall) {
  Mirror on(gpu);
  const Tensor x = on(a.tensor()), y = on(c.tensor());
  const shim::Counts before = shim::counts;
  EXPECT_TRUE(Ok(softmax(gpu, x, x)));
  EXPECT_TRUE(Ok(gemm(gpu, x, x.transposed(), y)));
  EXPECT_TRUE(Ok(gemm(gpu, x, x.transposed(), y, {.precision = LW_FAST})));
  EXPECT_EQ(shim::counts.waits, before.waits);
  EXPECT_EQ(shim::counts.copies, before.copies);
  EXPECT_EQ(shim::counts.blas_products, before.blas_products + 1);
  EXPECT_TRUE(Ok(on.Finish()));
}

TEST_F(Shim, NamesAMissingDriverOrDevice) {
  shim::settings.start_error = cudaErrorInsufficientDriver;
  EXPECT_TRUE(Refused(Device().create_cuda(), "there is no NVIDIA driver", LW_UNSUPPORTED));
  shim::settings.start_error = cudaErrorNoDevice;
  EXPECT_TRUE(Refused(Device().create_cuda(), "there is no CUDA device", LW_UNSUPPORTED));
}

TEST_F(Shim, NamesAMissingCublasAndServesWhatItDeclines) {
  shim::settings.has_blas = false;
  EXPECT_TRUE(Refused(Multiply(gpu, LW_FAST), "fast precision needs cuBLASLt: libcublasLt",
                      LW_UNSUPPORTED));
  shim::settings = {.blas_has_kernels = false};
  EXPECT_TRUE(Ok(Multiply(gpu, LW_FAST)));
  EXPECT_TRUE(SameBits(c.values, {600, 600, 600, 600}));
}

TEST_F(Shim, KeepsGpusApartAndTheCurrentOneAsItWas) {
  Device second;
  ASSERT_TRUE(Ok(second.create_cuda({.index = 1})));
  EXPECT_TRUE(Ok(Multiply(second, LW_EXACT)));
  int current = -1;
  cudaGetDevice(&current);
  EXPECT_EQ(current, 0);
  Mirror on(gpu);
  const Tensor x = on(a.tensor()).on({LW_CUDA, 1});
  EXPECT_TRUE(
      Refused(exp(second, x, x), "x points to the memory of cuda:0 but the device is cuda:1"));

  const Stream firsts;
  BorrowedDevice crossed;
  ASSERT_TRUE(Ok(crossed.borrow(second, {.stream = firsts.get()})));
  EXPECT_TRUE(Refused(Multiply(crossed, LW_EXACT), "CUDA failed: invalid resource handle",
                      LW_DEVICE_ERROR));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_TRUE(Ok(on.Finish()));
}

TEST_F(Shim, RefusesTheHostsMemoryThoughTheGpuCanAddressIt) {
  shim::settings.addresses_host = true;
  const Tensor x = a.tensor().on({LW_CUDA, 0});
  EXPECT_TRUE(Refused(exp(gpu, x, x), "x points to the host's memory"));
}

TEST_F(Shim, NeitherListsNorCreatesAGpuThatIsTooOld) {
  shim::settings.second_major = 7;
  for (const Status& status : {Device().create_cuda({.index = 1}), cuda_check(1)})
    EXPECT_TRUE(Refused(status, "cuda:1 is sm_70, but the kernels need sm_80", LW_UNSUPPORTED));
  EXPECT_EQ(support::Gpus(), std::vector<std::string>{"cuda:0"});
}

TEST_F(Shim, ReportsAFailedFreeOnceAtTheNextWait) {
  void* memory = nullptr;
  ASSERT_TRUE(Ok(allocate(gpu, 100, memory)));
  shim::settings.frees_fail = true;
  free(gpu, memory);
  shim::settings.frees_fail = false;
  EXPECT_TRUE(Refused(synchronize(gpu), "free: CUDA failed", LW_DEVICE_ERROR));
  free(gpu, memory);
  EXPECT_TRUE(Ok(synchronize(gpu)));
}

TEST_F(Shim, FreesDuringACaptureWithoutSpoilingItOrLeaking) {
  shim::RunEverything();
  const int64_t before = shim::counts.allocations;
  {
    const Stream stream;
    Device captured, doomed;
    ASSERT_TRUE(Ok(captured.create_cuda({.index = 0, .stream = stream.get()})));
    ASSERT_TRUE(Ok(doomed.create_cuda({.index = 0, .stream = stream.get()})));
    const Array x = Array::Filled({9000}, 1);
    Mirror on(captured);
    const Tensor there = on(x.tensor());
    void *own = nullptr, *others = nullptr;
    ASSERT_TRUE(Ok(allocate(captured, 100, own)));
    const Graph graph(stream, [&] {
      EXPECT_TRUE(Ok(softmax(captured, there, there)));  // It takes scratch.
      free(captured, own);
      doomed = Device();
      EXPECT_TRUE(Ok(allocate(gpu, 100, others)));
      free(gpu, others);
      EXPECT_TRUE(Ok(synchronize(gpu)));
    });
    EXPECT_EQ(shim::CountUnfreed(graph.get()), 0);
    graph.Launch();
    graph.Launch();
    EXPECT_TRUE(Ok(on.Finish()));
  }
  shim::RunEverything();
  EXPECT_EQ(shim::counts.allocations, before);
}

TEST_F(Shim, LeaksNothingWhereverAnAllocationFails) {
  shim::RunEverything();
  const int64_t before = shim::counts.allocations;
  for (const char* op : {"gemm_q2", "rans_encode"}) {
    for (int64_t allowed = 0; allowed < 12; ++allowed) {
      shim::settings.allocations_left = allowed;
      const support::Verdict verdict = support::Verify(*support::FindVerifyCase(op), "cuda:1");
      EXPECT_NE(verdict.fault.find("out of memory"), std::string::npos) << verdict.fault;
      shim::RunEverything();
      EXPECT_EQ(shim::counts.allocations, before);
    }
  }
}

}  // namespace
}  // namespace lanewise::test
