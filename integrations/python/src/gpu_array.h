#pragma once

#include <nanobind/nanobind.h>

#include <span>

#include "device.h"

namespace lanewise::python {

/// A dense array in a GPU's memory, which is allocated and freed in its device's stream.
class GpuArray {
 public:
  GpuArray(const AnyDevice& device, lw_dtype dtype, std::span<const int64_t> shape);
  GpuArray(const GpuArray&) = delete;
  GpuArray& operator=(const GpuArray&) = delete;
  ~GpuArray();

  static nb::object Create(const AnyDevice& device, lw_dtype dtype, std::span<const int64_t> shape);
  /// A copy of anything that NumPy can hold.
  static nb::object Upload(const AnyDevice& device, nb::handle values);
  /// A NumPy copy. It waits.
  nb::object Download() const;

  const lw_tensor& tensor() const { return tensor_; }
  const AnyDevice& device() const { return device_; }

  /// Says that other streams may use it. Only a wait for the whole GPU tells when they have
  /// finished. That would spoil a capture, and Python may drop an array at any time. So its memory
  /// is kept.
  void Share() const { shared_ = true; }
  /// Waits and frees such memory, if there is that much and the device's stream is not captured.
  static void FreeOrphans(const AnyDevice& device, size_t least_bytes = 1);

 private:
  const AnyDevice& device_;
  nb::object owner_;
  lw_tensor tensor_;
  size_t bytes_;
  mutable bool shared_ = false;
};

void DefineGpuArray(nb::module_& module);

}  // namespace lanewise::python
