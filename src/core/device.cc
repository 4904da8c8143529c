// A device's memory, and borrowing a device.
#include "core/device.h"

#include <cinttypes>
#include <cstring>
#include <new>

#include "core/options.h"
#include "os/memory.h"

namespace lw_internal {

lw_status LendThreads(const char* op, const lw_parallel_for& parallel_for, Device& device) {
  // Far beyond any machine, and small enough that sizes per thread cannot overflow.
  constexpr size_t kMaxThreads = size_t{1} << 16;
  if (parallel_for.run == nullptr) {
    if (parallel_for.threads <= 1) return LW_OK;
    return LW_INVALID(op, "parallel_for has %zu threads but no run function", parallel_for.threads);
  }
  if (parallel_for.threads == 0 || parallel_for.threads > kMaxThreads) {
    return LW_INVALID(op, "parallel_for has %zu threads; it needs 1 to %zu", parallel_for.threads,
                      kMaxThreads);
  }
  device.parallel_for = parallel_for;
  return LW_OK;
}

lw_status RefuseBytes(const char* op, uint64_t bytes) {
  return LW_FAIL(LW_OUT_OF_MEMORY, op, "cannot allocate %" PRIu64 " bytes", bytes);
}

lw_status Allocate(const char* op, const lw_allocator& allocator, uint64_t bytes, void*& memory) {
  void* result = nullptr;
  if (bytes <= kMostBytes) {
    const size_t rounded = static_cast<size_t>(bytes + kAlignment - 1) / kAlignment * kAlignment;
    result = allocator.allocate != nullptr
                 ? allocator.allocate(allocator.context, rounded, kAlignment)
                 : os::AllocateAligned(rounded, kAlignment);
  }
  if (result == nullptr) return RefuseBytes(op, bytes);
  if (reinterpret_cast<uintptr_t>(result) % kAlignment != 0) {
    Release(allocator, result);
    return LW_INVALID(op, "the allocator's memory is not aligned to %zu bytes", kAlignment);
  }
  memory = result;
  return LW_OK;
}

void Release(const lw_allocator& allocator, void* memory) {
  if (memory == nullptr) return;
  if (allocator.release != nullptr) {
    allocator.release(allocator.context, memory);
  } else {
    os::FreeAligned(memory);
  }
}

lw_status Allocate(const char* op, const Device& device, uint64_t bytes, void*& memory) {
  if (device.backend == nullptr) return Allocate(op, device.allocator, bytes, memory);
  return device.backend->allocate(op, device, static_cast<size_t>(bytes), memory);
}

void Release(const Device& device, void* memory) {
  if (device.backend == nullptr) return Release(device.allocator, memory);
  if (memory != nullptr) device.backend->release(device, memory);
}

}  // namespace lw_internal

using namespace lw_internal;

lw_status lw_device_borrow(const lw_device* base, const lw_borrow_options* given,
                           lw_device_storage* storage, const lw_device** device) {
  static_assert(sizeof(Device) <= sizeof *storage && alignof(Device) <= alignof(lw_device_storage));
  constexpr const char* kOp = "device_borrow";
  if (storage == nullptr) return LW_INVALID(kOp, "storage is null");
  if (device == nullptr) return LW_INVALID(kOp, "device is null");
  lw_borrow_options options;
  LW_TRY(ReadOptions(kOp, given, options));
  const Device* original = nullptr;
  LW_TRY(ResolveDevice(kOp, base, original));

  Device borrowed = *original;
  borrowed.borrowed = true;
  LW_TRY(LendThreads(kOp, options.parallel_for, borrowed));
  if (options.workspace != nullptr) {
    borrowed.workspace = options.workspace;
    borrowed.workspace_bytes = options.workspace_bytes;
  } else if (options.workspace_bytes != 0) {
    return LW_INVALID(kOp, "workspace is null but has %zu bytes", options.workspace_bytes);
  }
  if (options.stream != nullptr) {
    if (borrowed.backend == nullptr) return LW_INVALID(kOp, "a CPU device takes no stream");
    borrowed.stream = options.stream;
  }
  if (options.report != nullptr) {
    LW_TRY(CheckStructSize(kOp, "report", options.report->size, sizeof(lw_report)));
    if (options.report->size < sizeof(lw_report))
      return LW_INVALID(kOp, "report->size is too small; start from LW_REPORT_INIT");
    borrowed.report = options.report;
  }
  if (options.dry_run != 0) borrowed.dry_run = true;
  *device = reinterpret_cast<const lw_device*>(new (storage) Device(borrowed));
  return LW_OK;
}

lw_status lw_allocate(const lw_device* handle, size_t bytes, void** memory) {
  if (memory == nullptr) return LW_INVALID("allocate", "memory is null");
  const Device* device = nullptr;
  LW_TRY(ResolveDevice("allocate", handle, device));
  if (bytes != 0) return Allocate("allocate", *device, bytes, *memory);
  *memory = nullptr;
  return LW_OK;
}

void lw_free(const lw_device* handle, void* memory) {
  const Device* device = nullptr;
  if (memory != nullptr && ResolveDevice("free", handle, device) == LW_OK) {
    Release(*device, memory);
  }
}

lw_status lw_copy(const lw_device* handle, const void* from, void* to, size_t bytes) {
  const Device* device = nullptr;
  LW_TRY(ResolveDevice("copy", handle, device));
  if (bytes == 0 || device->dry_run) return LW_OK;
  if (from == nullptr) return LW_INVALID("copy", "from is null");
  if (to == nullptr) return LW_INVALID("copy", "to is null");
  const auto a = reinterpret_cast<uintptr_t>(from);
  const auto b = reinterpret_cast<uintptr_t>(to);
  if ((a < b ? b - a : a - b) < bytes) return LW_INVALID("copy", "to overlaps from");
  if (device->backend != nullptr) return device->backend->copy("copy", *device, from, to, bytes);
  std::memcpy(to, from, bytes);
  return LW_OK;
}

lw_status lw_synchronize(const lw_device* handle) {
  const Device* device = nullptr;
  LW_TRY(ResolveDevice("synchronize", handle, device));
  if (device->backend == nullptr || device->dry_run) return LW_OK;
  return device->backend->synchronize("synchronize", *device);
}
