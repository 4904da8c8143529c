#ifndef LANEWISE_DEVICE_HPP_
#define LANEWISE_DEVICE_HPP_

#include <cstddef>
#include <memory>

#include "lanewise/cuda.h"
#include "lanewise/device.h"
#include "lanewise/status.hpp"

namespace lanewise::inline lw_abi {

using Allocator = lw_allocator;
using BorrowOptions = lw_borrow_options;
using CudaOptions = lw_cuda_options;
using DeviceInfo = lw_device_info;
using DeviceOptions = lw_device_options;
using ParallelFor = lw_parallel_for;
using Report = lw_report;

/// What ops take: a `Device`, a `BorrowedDevice` or a C handle. It owns nothing.
class DeviceRef {
 public:
  DeviceRef(const lw_device* handle = nullptr) : handle_(handle) {}
  const lw_device* handle() const { return handle_; }

 private:
  const lw_device* handle_;
};

/// Owns a device. Until `create` succeeds it is the default one: the best ISA, the calling thread,
/// and scratch allocated per call.
class Device {
 public:
  /// On failure the device stays as it was.
  Status create(const DeviceOptions& options = {}) {
    lw_device* created = nullptr;
    const lw_status code = lw_device_create(&options, &created);
    if (code == LW_OK) handle_.reset(created);
    return Status(code);
  }

  /// The same for a GPU. It needs the library `lanewise::cuda`.
  Status create_cuda(const CudaOptions& options = {}) {
    lw_device* created = nullptr;
    const lw_status code = lw_cuda_create(&options, &created);
    if (code == LW_OK) handle_.reset(created);
    return Status(code);
  }

  operator DeviceRef() const { return handle_.get(); }

 private:
  struct Destroy {
    void operator()(lw_device* device) const { lw_device_destroy(device); }
  };
  std::unique_ptr<lw_device, Destroy> handle_;
};

/// Another device with other threads, a workspace or a report. It allocates nothing.
/// Until `borrow` succeeds it is the default device.
class BorrowedDevice {
 public:
  BorrowedDevice() = default;
  BorrowedDevice(const BorrowedDevice&) = delete;
  BorrowedDevice& operator=(const BorrowedDevice&) = delete;

  Status borrow(DeviceRef base, const BorrowOptions& options) {
    return Status(lw_device_borrow(base.handle(), &options, &storage_, &handle_));
  }

  operator DeviceRef() const { return handle_; }

 private:
  lw_device_storage storage_;
  const lw_device* handle_ = nullptr;
};

inline Status cuda_count(int32_t& count) { return Status(lw_cuda_count(&count)); }
inline Status cuda_check(int64_t index) { return Status(lw_cuda_check(index)); }

inline Status describe(DeviceRef device, DeviceInfo& info) {
  return Status(lw_device_describe(device.handle(), &info));
}

inline Status allocate(DeviceRef device, size_t bytes, void*& memory) {
  return Status(lw_allocate(device.handle(), bytes, &memory));
}

inline void free(DeviceRef device, void* memory) { lw_free(device.handle(), memory); }

inline Status copy(DeviceRef device, const void* from, void* to, size_t bytes) {
  return Status(lw_copy(device.handle(), from, to, bytes));
}

inline Status synchronize(DeviceRef device) { return Status(lw_synchronize(device.handle())); }

}  // namespace lanewise::inline lw_abi

#endif  // LANEWISE_DEVICE_HPP_
