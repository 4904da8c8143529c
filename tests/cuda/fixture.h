// These tests run on each GPU, or through the host shim, and skip where there is neither.
#pragma once

#include <cuda_runtime_api.h>

#include "harness/harness.h"
#include "support/machine.h"

namespace lanewise::test {

class Cuda : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string why;
    if (support::Gpus(&why).empty()) GTEST_SKIP() << why;
    ASSERT_TRUE(Ok(gpu.create_cuda()));
  }

  static void ForEachGpu(const std::function<void(DeviceRef)>& body) {
    for (const std::string& name : support::Gpus()) {
      SCOPED_TRACE(name);
      Device device;
      ASSERT_TRUE(Ok(support::CreateDevice(name, 1, device)));
      body(device);
    }
  }

  Device gpu;
};

/// A stream that the default one does not wait for.
class Stream {
 public:
  Stream() { EXPECT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }
  cudaStream_t get() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

/// What `calls` queues on a stream. A call that waited would spoil the capture.
class Graph {
 public:
  Graph(const Stream& stream, const std::function<void()>& calls) : stream_(stream.get()) {
    EXPECT_EQ(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal), cudaSuccess);
    calls();
    EXPECT_EQ(cudaStreamEndCapture(stream_, &graph_), cudaSuccess);
    EXPECT_EQ(cudaGraphInstantiate(&instance_, graph_, 0), cudaSuccess);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cudaStreamSynchronize(stream_);
    cudaGraphExecDestroy(instance_);
    cudaGraphDestroy(graph_);
  }
  cudaGraph_t get() const { return graph_; }
  void Launch() const { EXPECT_EQ(cudaGraphLaunch(instance_, stream_), cudaSuccess); }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t instance_ = nullptr;
};

}  // namespace lanewise::test
