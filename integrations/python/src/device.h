#pragma once

#include <oneapi/tbb/task_arena.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <nanobind/nanobind.h>
#include <list>
#include "lanewise/lanewise.hpp"
#include "streams.h"

namespace lanewise::python {

namespace nb = nanobind;

/// A GPU, or a CPU device on oneTBB's threads. In a child that was forked after they had started,
/// it runs on the calling thread: the workers are gone, and may have left locks held.
class AnyDevice {
 public:
  AnyDevice(const std::optional<std::string>& isa, size_t threads);
  explicit AnyDevice(const GpuStream& stream);
  AnyDevice(const AnyDevice&) = delete;
  AnyDevice& operator=(const AnyDevice&) = delete;
  ~AnyDevice();

  const lw_device* handle() const { return DeviceRef(device_).handle(); }
  DeviceInfo info() const;

  bool is_gpu() const { return stream_.number != 0; }
  const GpuStream& stream() const { return stream_; }
  lw_location location() const { return {is_gpu() ? LW_CUDA : LW_CPU, stream_.gpu}; }

  /// Waits, and raises any fault in the data.
  void Synchronize() const;
  /// Keeps `owner` until the work that is now queued has run.
  void Retain(std::shared_ptr<void> owner) const;

  /// Call it once, when the module loads.
  static void WatchForks();

 private:
  static void Run(void* self, size_t count, lw_task task, void* context) noexcept;

  std::unique_ptr<::tbb::task_arena> arena_;
  Device device_;
  GpuStream stream_;

  struct Retained {
    Retained(const GpuStream& stream, std::shared_ptr<void> kept)
        : event(stream), owner(std::move(kept)) {}
    Event event;
    std::shared_ptr<void> owner;
  };
  void DropFinished() const;
  mutable std::list<Retained> retained_;  // The GIL guards it.
};

}  // namespace lanewise::python
