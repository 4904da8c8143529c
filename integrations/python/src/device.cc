#include "device.h"

#include <oneapi/tbb/global_control.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "lanewise/tbb.hpp"
#include "status.h"

namespace lanewise::python {
namespace {

std::atomic<bool> threads_started = false;
std::atomic<bool> threads_lost = false;

}  // namespace

void AnyDevice::WatchForks() {
  pthread_atfork(nullptr, nullptr, [] { threads_lost = threads_started.load(); });
#ifdef __GLIBC__
  // oneTBB's exit handler takes locks that a lost thread may hold. This one runs just before it,
  // after Python has finalised, and ends such a child there.
  const auto leave = [](int status, void*) {
    if (!threads_lost) return;
    std::fflush(nullptr);
    std::_Exit(status);
  };
  on_exit(leave, nullptr);
#endif
}

AnyDevice::AnyDevice(const std::optional<std::string>& isa, size_t threads) {
  const Status status =
      device_.create({.isa = isa ? isa->c_str() : nullptr, .parallel_for = {Run, this, threads}});
  if (status.code() == LW_UNSUPPORTED) RaiseValueError(status.message());
  Check(status.code());
  if (threads > 1 && !threads_lost) {
    // oneTBB prints a warning if an arena is wider than it allows. Further tasks just queue.
    const size_t allowed =
        ::tbb::global_control::active_value(::tbb::global_control::max_allowed_parallelism);
    arena_ = std::make_unique<::tbb::task_arena>(static_cast<int>(std::min(threads, allowed)));
  }
}

AnyDevice::AnyDevice(const GpuStream& stream) : stream_(stream) { CreateOnGpu(stream, device_); }

AnyDevice::~AnyDevice() {
  if (!retained_.empty()) lw_synchronize(handle());
  if (threads_lost) std::ignore = arena_.release();  // Destroying it would take those locks.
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

void AnyDevice::Run(void* self, size_t count, lw_task task, void* context) noexcept {
  if (threads_lost) {
    for (size_t i = 0; i < count; ++i) task(context, i);
    return;
  }
  threads_started = true;
  const ParallelFor pool = tbb_parallel_for(*static_cast<AnyDevice*>(self)->arena_);
  pool.run(pool.pool, count, task, context);
}

}  // namespace lanewise::python
