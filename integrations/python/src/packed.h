#pragma once

#include <functional>

#include "array.h"
#include "device.h"

namespace lanewise::python {

/// Packed weights of any kind, in an array of bytes that this keeps alive.
class Packed {
 public:
  /// Opens packed bytes.
  Packed(const AnyDevice& device, nb::handle bytes, bool verify);

  void Save(const nb::bytes& path) const;

  const lw_tensor& tensor() const { return tensor_; }
  const PackedInfo& info() const { return info_; }
  nb::object device() const { return device_; }
  const Array& memory() const { return memory_; }

 private:
  nb::object device_;
  Array memory_;
  lw_tensor tensor_ = {};
  PackedInfo info_;
};

/// Asks one of the functions that pack for its size, and returns the bytes that it then writes.
nb::object PackBytes(
    const AnyDevice& device,
    const std::function<lw_status(void* buffer, size_t* bytes, lw_tensor* packed)>& packer);

void DefinePacked(nb::module_& module);

}  // namespace lanewise::python
