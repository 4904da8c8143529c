#pragma once

#include <oneapi/tbb/task_arena.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "lanewise/lanewise.hpp"

namespace lanewise::python {

/// A CPU device on oneTBB's threads. In a child that was forked after they had started, it runs on
/// the calling thread: the workers are gone, and may have left locks held.
class ThreadedDevice {
 public:
  ThreadedDevice(const std::optional<std::string>& isa, size_t threads);
  ThreadedDevice(const ThreadedDevice&) = delete;
  ThreadedDevice& operator=(const ThreadedDevice&) = delete;
  ~ThreadedDevice();

  const lw_device* handle() const { return DeviceRef(device_).handle(); }
  DeviceInfo info() const;

  /// Call it once, when the module loads.
  static void WatchForks();

 private:
  static void Run(void* self, size_t count, lw_task task, void* context) noexcept;

  std::unique_ptr<::tbb::task_arena> arena_;
  Device device_;
};

}  // namespace lanewise::python
