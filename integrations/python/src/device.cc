#include "device.h"

#include <unordered_set>

#include "gpu_array.h"
#include "pool.h"
#include "status.h"

namespace lanewise::python {
namespace {

/// The GIL guards it.
struct DefaultThreads {
  size_t threads = 0;
  std::unordered_set<AnyDevice*> followers;
};

DefaultThreads& Default() {
  static auto* const state = new DefaultThreads;  // Devices may outlive static destructors.
  return *state;
}

}  // namespace

AnyDevice::AnyDevice(const std::optional<std::string>& isa, size_t threads, bool follows_default) {
  const Status status =
      device_.create({.isa = isa ? isa->c_str() : nullptr, .parallel_for = PoolThreads(threads)});
  if (status.code() == LW_UNSUPPORTED) RaiseValueError(status.message());
  Check(status.code());
  UseThreads(follows_default ? Default().threads : 0);
  if (follows_default) Default().followers.insert(this);
}

AnyDevice::AnyDevice(const GpuStream& stream) : stream_(stream) {
  CreateOnGpu(stream, device_);
  handle_ = DeviceRef(device_).handle();
}

AnyDevice::~AnyDevice() {
  Default().followers.erase(this);
  if (!retained_.empty()) lw_synchronize(handle());
}

void AnyDevice::SetDefaultThreads(size_t threads) {
  Default().threads = threads;
  for (AnyDevice* device : Default().followers) device->UseThreads(threads);
}

void AnyDevice::UseThreads(size_t threads) {
  DeviceRef chosen = device_;
  if (threads != 0) {
    BorrowedDevice& resized = resized_[threads];
    if (DeviceRef(resized).handle() == nullptr)
      Check(resized.borrow(device_, {.parallel_for = PoolThreads(threads)}).code());
    chosen = resized;
  }
  handle_ = chosen.handle();
}

DeviceInfo AnyDevice::info() const {
  DeviceInfo info;
  Check(lw_device_describe(handle(), &info));
  return info;
}

void AnyDevice::Synchronize() const {
  if (!is_gpu()) return;
  const lw_status status = [&] {
    const nb::gil_scoped_release unlocked;
    return lw_synchronize(handle());
  }();
  Check(status);
  DropFinished();
  GpuArray::FreeOrphans(*this);
}

void AnyDevice::Retain(std::shared_ptr<void> owner) const {
  DropFinished();
  retained_.emplace_back(stream_, std::move(owner));
}

void AnyDevice::DropFinished() const {
  // Dropping an owner can run any Python code, so it is taken off the list first.
  std::list<Retained> finished;
  for (auto next = retained_.begin(); next != retained_.end();) {
    const auto each = next++;
    if (each->event.reached()) {
      finished.splice(finished.end(), retained_, each);
    } else if (!each->event.captured()) {
      break;
    }
  }
}

}  // namespace lanewise::python
