#pragma once

#include "array.h"
#include "device.h"

namespace lanewise::python {

/// Packed weights, in a NumPy array of bytes that this keeps alive.
class Packed {
 public:
  /// Packs a matrix.
  Packed(const ThreadedDevice& device, nb::handle plain);
  /// Opens packed bytes.
  Packed(const ThreadedDevice& device, nb::handle bytes, bool verify);

  void Save(const nb::bytes& path) const;

  const lw_tensor& tensor() const { return tensor_; }
  lw_dtype dtype() const { return static_cast<lw_dtype>(tensor_.strides[1]); }
  const Array& memory() const { return memory_; }

 private:
  Array memory_;
  lw_tensor tensor_ = {};
};

void DefinePacked(nb::module_& module);

}  // namespace lanewise::python
