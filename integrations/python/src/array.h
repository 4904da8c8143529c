// Python arrays as tensors, without copies.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <initializer_list>
#include <span>

#include "device.h"
#include "lanewise/tensor.h"

namespace lanewise::python {

namespace nb = nanobind;

void ImportNumpy();

/// Whether this is a Python number, list or the like, which has no element type of its own.
bool IsPlain(nb::handle object);

/// Whether a plain object holds only integers or bools.
bool HoldsIntegers(nb::handle plain);

/// The element type for a `numpy.dtype`.
lw_dtype DtypeFrom(nb::handle dtype);

nb::object NumpyDtype(lw_dtype dtype);
nb::dlpack::dtype DlpackType(lw_dtype dtype);

/// The inputs, broadcast to a new array's shape, whose memory order it keeps. With none it is
/// row-major.
using Like = std::initializer_list<const lw_tensor*>;
nb::object NewNumpyArray(lw_dtype dtype, std::span<const int64_t> shape, Like like = {});
nb::tuple ShapeOf(const lw_tensor& tensor);

/// A tensor, and whatever keeps its memory alive.
class Array {
 public:
  /// Lists and Python numbers become `plain_dtype`, if that loses nothing, and are copied to a GPU.
  static Array Input(const AnyDevice& device, const char* name, nb::handle object,
                     lw_dtype plain_dtype);

  /// For an argument beside an array of type `dtype`. As in NumPy, a Python number is rounded to
  /// it.
  static Array Beside(const AnyDevice& device, const char* name, nb::handle object, lw_dtype dtype);

  /// The same, but None is absent.
  static Array Optional(const AnyDevice& device, const char* name, nb::handle object,
                        lw_dtype plain_dtype) {
    return object.is_none() ? Array() : Beside(device, name, object, plain_dtype);
  }

  /// The same again, for an argument whose integers mean something other than floats would.
  /// Python's integers take `integer_dtype`, and its other numbers `plain_dtype`.
  static Array IntegersOr(const AnyDevice& device, const char* name, nb::handle object,
                          lw_dtype integer_dtype, lw_dtype plain_dtype);

  /// Python's bools stay bools, and its integers are refused.
  static Array Mask(const AnyDevice& device, nb::handle object);

  /// `out`; or, if that is None, a new NumPy array or row-major `GpuArray`.
  static Array Output(const AnyDevice& device, nb::handle out, lw_dtype dtype,
                      std::span<const int64_t> shape, const char* name = "out", Like like = {});

  /// A NumPy array of a supported type.
  static Array OnHost(const char* name, nb::handle object);

  /// Null if absent.
  const lw_tensor* get() const { return owner_.is_valid() ? &tensor_ : nullptr; }
  lw_tensor* operator->() { return &tensor_; }
  const lw_tensor* operator->() const { return &tensor_; }
  std::span<const int64_t> shape() const {
    return {tensor_.shape, static_cast<size_t>(tensor_.rank)};
  }

  /// What the call returns for this output. As in NumPy, a new array of rank 0 becomes a scalar.
  nb::object Result() const;

 private:
  static Array Adopt(const AnyDevice& device, const char* name, nb::handle object,
                     lw_dtype plain_dtype, bool writable);
  /// This DLPack tensor, or a copy if it is not aligned, as those mapped from a file may not be.
  Array Aligned() const;
  bool ViewNumpy(const char* name, nb::handle object, bool writable);
  void ViewDlpack(const char* name, nb::handle capsule, bool writable);

  lw_tensor tensor_ = {};
  nb::object owner_;
  nb::ndarray<nb::ro> dlpack_;
  std::shared_ptr<void>
      lease_;  // Its end leaves a DLPack tensor with the GPU that may still read it.
  bool is_new_ = false;
};

}  // namespace lanewise::python
