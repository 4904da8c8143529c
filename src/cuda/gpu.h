// What a CUDA device holds, and its memory.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <cstdint>

#include "core/device.h"

namespace lw_internal::inline cuda {

struct Blas;

/// In the device's memory, and all zeros until a kernel finds a fault in the data. The first two
/// are the host's addresses of strings.
struct FaultRecord {
  unsigned long long cause, op;
  unsigned long long inverted_index;  // So that the lowest index is the largest.
  lw_status code;
};

struct Gpu : Backend {
  int multiprocessors = 0;
  int major = 0;
  cudaMemPool_t pool = nullptr;
  FaultRecord* fault = nullptr;
  mutable std::atomic<Blas*> blas = nullptr;  // Loaded by the first call that needs it.
  mutable std::atomic<cudaError_t> failed_free = cudaSuccess;  // For the next wait to report.
  char model[96] = "";

  static const Gpu& Of(const Device& device) { return *static_cast<const Gpu*>(device.backend); }
};

inline cudaStream_t StreamOf(const Device& device) {
  return static_cast<cudaStream_t>(device.stream);
}

/// Fails with the runtime's reason, unless `error` is success. The runtime then forgets the error,
/// so the caller's own checks do not find it.
lw_status CheckCuda(const char* op, cudaError_t error);

/// Makes a GPU the thread's current one, and then puts back what it found.
class CurrentGpu {
 public:
  explicit CurrentGpu(int index);
  explicit CurrentGpu(const Device& device) : CurrentGpu(device.location.index) {}
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();

  lw_status Check(const char* op) const { return CheckCuda(op, error_); }

 private:
  int previous_ = -1;
  cudaError_t error_;
};

bool IsCapturing(const Device& device);

/// Lets this thread allocate, free and wait in one stream while another is captured. CUDA would
/// otherwise refuse, and spoil that capture.
class BesideCaptures {
 public:
  BesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() {
    if (cudaThreadExchangeStreamCaptureMode(&mode_) != cudaSuccess) cudaGetLastError();
  }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Frees what was released while the device's stream was captured. It no longer is.
void FreePostponed(const Device& device);

/// Fails unless this build has kernels that the current GPU can run.
lw_status CheckKernels(const char* op);

// These are `Backend`'s entries.
lw_status AllocateOnGpu(const char* op, const Device& device, size_t bytes, void*& memory);
void ReleaseOnGpu(const Device& device, void* memory);
lw_status CopyOnGpu(const char* op, const Device& device, const void* from, void* to, size_t bytes);
lw_status ClearOnGpu(const char* op, const Device& device, void* memory, size_t bytes);
lw_status SynchronizeGpu(const char* op, const Device& device);
lw_status CheckGpuMemory(const char* op, const Device& device, const char* name, const void* data);

}  // namespace lw_internal::inline cuda
