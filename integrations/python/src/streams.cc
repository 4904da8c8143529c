#include "streams.h"

#include <stdexcept>

#include "status.h"

#ifdef LANEWISE_HAS_CUDA
#include <cuda_runtime_api.h>

namespace lanewise::python {
namespace {

/// Calls `body` with `gpu` as the current one, and leaves no error for other libraries to find.
template <class Body>
cudaError_t OnGpu(int32_t gpu, const Body& body) {
  int previous = gpu;
  cudaGetDevice(&previous);
  cudaError_t error = previous == gpu ? cudaSuccess : cudaSetDevice(gpu);
  if (error == cudaSuccess) error = body();
  if (previous != gpu) cudaSetDevice(previous);
  if (error != cudaSuccess) cudaGetLastError();
  return error;
}

cudaError_t Record(const GpuStream& stream, cudaEvent_t& event) {
  const cudaError_t error = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  return error != cudaSuccess ? error
                              : cudaEventRecord(event, static_cast<cudaStream_t>(stream.handle()));
}

}  // namespace

void CreateOnGpu(const GpuStream& stream, Device& device) {
  const Status status = device.create_cuda({.index = stream.gpu, .stream = stream.handle()});
  if (status.code() == LW_UNSUPPORTED) RaiseValueError(status.message());
  Check(status.code());
}

std::vector<int32_t> UsableGpus() {
  int32_t count = 0;
  std::vector<int32_t> usable;
  if (!cuda_count(count).ok()) return usable;
  for (int32_t i = 0; i < count; ++i) {
    if (cuda_check(i).ok()) usable.push_back(i);
  }
  return usable;
}

bool IsCapturing(const GpuStream& stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t error = OnGpu(stream.gpu, [&] {
    return cudaStreamIsCapturing(static_cast<cudaStream_t>(stream.handle()), &capture);
  });
  return error != cudaSuccess || capture != cudaStreamCaptureStatusNone;
}

Event::Event(const GpuStream& stream) {
  cudaEvent_t event = nullptr;
  if (!IsCapturing(stream)) OnGpu(stream.gpu, [&] { return Record(stream, event); });
  event_ = event;
}

Event::~Event() {
  if (event_ != nullptr) cudaEventDestroy(static_cast<cudaEvent_t>(event_));
}

bool Event::reached() const {
  // A query would otherwise spoil any capture that is under way.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  const bool done =
      event_ != nullptr && cudaEventQuery(static_cast<cudaEvent_t>(event_)) == cudaSuccess;
  cudaThreadExchangeStreamCaptureMode(&mode);
  return done;
}

void OrderAfter(const GpuStream& stream, uintptr_t waiter) {
  cudaEvent_t event = nullptr;
  const cudaError_t error = OnGpu(stream.gpu, [&] {
    const cudaError_t recorded = Record(stream, event);
    return recorded != cudaSuccess
               ? recorded
               : cudaStreamWaitEvent(
                     static_cast<cudaStream_t>(GpuStream{stream.gpu, waiter}.handle()), event, 0);
  });
  if (event != nullptr) cudaEventDestroy(event);
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

bool WaitForGpu(int32_t gpu) { return OnGpu(gpu, cudaDeviceSynchronize) == cudaSuccess; }

}  // namespace lanewise::python

#else

// No device on a GPU can be made, so nothing reaches the rest.
namespace lanewise::python {

void CreateOnGpu(const GpuStream&, Device&) {
  RaiseValueError("this build has no CUDA; install it with CMAKE_ARGS=-DLANEWISE_CUDA=ON");
}
std::vector<int32_t> UsableGpus() { return {}; }
bool IsCapturing(const GpuStream&) { return false; }
Event::Event(const GpuStream&) {}
Event::~Event() = default;
bool Event::reached() const { return event_ == nullptr; }
void OrderAfter(const GpuStream&, uintptr_t) {}
bool WaitForGpu(int32_t) { return true; }

}  // namespace lanewise::python

#endif
