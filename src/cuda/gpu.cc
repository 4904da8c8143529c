#include "cuda/gpu.h"

#include <cstdio>

namespace lw_internal::inline cuda {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): kernels store these with integer atomics.
const char* TextAt(unsigned long long address) { return reinterpret_cast<const char*>(address); }

}  // namespace

lw_status CheckCuda(const char* op, cudaError_t error) {
  if (error == cudaSuccess) return LW_OK;
  cudaGetLastError();
  switch (error) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      return LW_FAIL(LW_UNSUPPORTED, op, "there is no NVIDIA driver, or it is too old for CUDA %d",
                     CUDART_VERSION / 1000);
    case cudaErrorNoDevice:
      return LW_FAIL(LW_UNSUPPORTED, op, "there is no CUDA device");
    case cudaErrorNoKernelImageForDevice:
      return LW_FAIL(LW_UNSUPPORTED, op, "this build has no kernels for the GPU's architecture");
    default:
      return LW_FAIL(error == cudaErrorMemoryAllocation ? LW_OUT_OF_MEMORY : LW_DEVICE_ERROR, op,
                     "CUDA failed: %s", cudaGetErrorString(error));
  }
}

CurrentGpu::CurrentGpu(int index) {
  int current = 0;
  error_ = cudaGetDevice(&current);
  if (error_ != cudaSuccess || current == index) return;
  error_ = cudaSetDevice(index);
  if (error_ == cudaSuccess) previous_ = current;
}

CurrentGpu::~CurrentGpu() {
  if (previous_ >= 0 && cudaSetDevice(previous_) != cudaSuccess) cudaGetLastError();
}

bool IsCapturing(const Device& device) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(StreamOf(device), &status) != cudaSuccess) cudaGetLastError();
  return status != cudaStreamCaptureStatusNone;
}

lw_status CopyOnGpu(const char* op, const Device& device, const void* from, void* to,
                    size_t bytes) {
  const CurrentGpu current(device);
  LW_TRY(current.Check(op));
  return CheckCuda(op, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, StreamOf(device)));
}

lw_status ClearOnGpu(const char* op, const Device& device, void* memory, size_t bytes) {
  if (device.dry_run) return LW_OK;
  const CurrentGpu current(device);
  LW_TRY(current.Check(op));
  return CheckCuda(op, cudaMemsetAsync(memory, 0, bytes, StreamOf(device)));
}

lw_status SynchronizeGpu(const char* op, const Device& device) {
  const CurrentGpu current(device);
  LW_TRY(current.Check(op));
  // Trying would spoil the caller's capture.
  if (IsCapturing(device))
    return LW_INVALID(op, "it waits, which a stream cannot while it is captured");
  const BesideCaptures relaxed;
  FreePostponed(device);
  FaultRecord* remote = Gpu::Of(device).fault;
  FaultRecord record = {};
  LW_TRY(CopyOnGpu(op, device, remote, &record, sizeof record));
  LW_TRY(CheckCuda(op, cudaStreamSynchronize(StreamOf(device))));
  if (const cudaError_t error = Gpu::Of(device).failed_free.exchange(cudaSuccess);
      error != cudaSuccess)
    return LW_FAIL(LW_DEVICE_ERROR, "free", "CUDA failed: %s", cudaGetErrorString(error));
  // Half a record is another stream's, whose own wait will find it whole.
  if (record.op == 0 || record.code == LW_OK || record.inverted_index == 0) return LW_OK;
  LW_TRY(CheckCuda(op, cudaMemsetAsync(remote, 0, sizeof record, StreamOf(device))));
  LW_TRY(CheckCuda(op, cudaStreamSynchronize(StreamOf(device))));
  char cause[LW_MAX_MESSAGE];
  std::snprintf(cause, sizeof cause, TextAt(record.cause), ~record.inverted_index);
  return LW_FAIL(record.code, TextAt(record.op), "%s", cause);
}

lw_status CheckGpuMemory(const char* op, const Device& device, const char* name, const void* data) {
  const CurrentGpu current(device);
  LW_TRY(current.Check(op));
  cudaPointerAttributes memory = {};
  const cudaError_t error = cudaPointerGetAttributes(&memory, data);
  if (error != cudaErrorInvalidValue) LW_TRY(CheckCuda(op, error));
  if (error != cudaSuccess) cudaGetLastError();
  const int here = device.location.index;
  if (memory.type == cudaMemoryTypeDevice && memory.device != here)
    return LW_INVALID(op, "%s points to the memory of cuda:%d but the device is cuda:%d", name,
                      memory.device, here);
  // Managed and mapped memory will do. Some GPUs can address any memory, so that alone is no proof.
  if (memory.type != cudaMemoryTypeUnregistered && memory.devicePointer == data) return LW_OK;
  if (IsCapturing(device)) return LW_OK;  // What a graph allocates may not be mapped yet.
  return LW_INVALID(op, "%s points to the host's memory but the device is cuda:%d", name, here);
}

}  // namespace lw_internal::inline cuda
