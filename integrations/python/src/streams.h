// Ordering against other libraries' CUDA streams. Streams are numbered as DLPack numbers them: 1 is
// the legacy default one, 2 is the per-thread one, and anything larger is a handle.
#pragma once

#include <cstdint>
#include <lanewise/lanewise.hpp>
#include <vector>

namespace lanewise::python {

struct GpuStream {
  int32_t gpu = 0;
  uintptr_t number = 0;

  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how Python passes streams.
  void* handle() const { return reinterpret_cast<void*>(number); }
};

/// Raises ValueError with the cause if there is no such GPU, or no CUDA in this build.
void CreateOnGpu(const GpuStream& stream, Device& device);
std::vector<int32_t> UsableGpus();

bool IsCapturing(const GpuStream& stream);

/// A point in a stream.
class Event {
 public:
  /// While the stream is captured, it marks a point that is never reached.
  explicit Event(const GpuStream& stream);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  bool reached() const;
  bool captured() const { return event_ == nullptr; }

 private:
  void* event_ = nullptr;
};

/// Makes later work on stream `waiter` wait for what `stream` holds now.
void OrderAfter(const GpuStream& stream, uintptr_t waiter);

/// Waits for all of a GPU's streams, which spoils any capture. Returns whether it succeeded.
bool WaitForGpu(int32_t gpu);

}  // namespace lanewise::python
