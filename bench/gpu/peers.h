// What lanewise is timed beside on a GPU. NVIDIA's libraries are loaded when they are first needed.
#pragma once

#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "bench/peer.h"

namespace lanewise::bench {

inline void Require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

inline std::shared_ptr<void> GpuMemory(size_t bytes) {
  void* memory = nullptr;
  Require(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

inline void* FindIn(const std::string& library, const char* name) {
  void* opened = dlopen(library.c_str(), RTLD_NOW);
  void* function = opened == nullptr ? nullptr : dlsym(opened, name);
  if (function == nullptr)
    throw std::runtime_error(library + " is not installed, or lacks " + name);
  return function;
}

/// STREAM's copy, with sixteen bytes for each thread.
Run PlainCopy(const void* from, void* to, int64_t bytes, cudaStream_t stream);
Run BareLaunch(cudaStream_t stream);

struct Operands {
  void *a, *b, *c;
};

enum class BlasType { kF32, kTf32, kI8 };

/// Row-major c = a b, by the fastest of the algorithms that cuBLASLt suggests. Its fast 8-bit
/// kernels need b by columns, so they get that.
Run CublasLt(BlasType type, const Operands& of, int64_t m, int64_t n, int64_t k,
             cudaStream_t stream);

/// Square, and padded by half its taps.
struct ConvShape {
  int64_t batch, side, inputs, outputs, taps, stride = 1, groups = 1;

  int64_t output_side() const { return (side - 1) / stride + 1; }
};

/// In f32 without TF32, by the fastest algorithm that cuDNN finds in either NHWC or NCHW. It is
/// null in a build without cuDNN's headers.
Run Cudnn(const Operands& of, const ConvShape& shape, cudaStream_t stream);

}  // namespace lanewise::bench
