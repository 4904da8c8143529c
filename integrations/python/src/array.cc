// NumPy arrays go through NumPy's own C interface, since the buffer and DLPack protocols each cost
// more than a small op does. Anything unusual is left to `lanewise._arrays`.
#include "array.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>

#include "bfloat16.h"
#include "daemon_threads.h"
#include "gpu_array.h"
#include "status.h"

namespace lanewise::python {
namespace {

using DlpackCode = nb::dlpack::dtype_code;

struct ElementType {
  lw_dtype dtype;
  int numpy;
  DlpackCode code;
  int bits;
};

constexpr ElementType kTypes[] = {
    {LW_F32, NPY_FLOAT32, DlpackCode::Float, 32}, {LW_F64, NPY_FLOAT64, DlpackCode::Float, 64},
    {LW_F16, NPY_FLOAT16, DlpackCode::Float, 16}, {LW_BF16, NPY_NOTYPE, DlpackCode::Bfloat, 16},
    {LW_I8, NPY_INT8, DlpackCode::Int, 8},        {LW_U8, NPY_UINT8, DlpackCode::UInt, 8},
    {LW_I32, NPY_INT32, DlpackCode::Int, 32},     {LW_BOOL, NPY_BOOL, DlpackCode::Bool, 8},
};

/// Zero if there is none.
lw_dtype DtypeOf(const PyArray_Descr& descriptor) {
  for (const ElementType& type : kTypes) {
    if (type.numpy == descriptor.type_num) return type.dtype;
  }
  static const PyTypeObject* bfloat16 = nullptr;  // The GIL guards it, and ml_dtypes keeps it.
  if (descriptor.typeobj != bfloat16) {
    const nb::str name = nb::type_name(reinterpret_cast<PyObject*>(descriptor.typeobj));
    if (!std::string_view(name.c_str()).ends_with("bfloat16")) return 0;
    bfloat16 = descriptor.typeobj;
  }
  return LW_BF16;
}

/// NumPy's letter for what a plain object holds: 'b' for bools, 'i' or 'u' for integers, and so on.
char KindOf(nb::handle plain) {
  return *nb::str(nb::module_::import_("lanewise._arrays").attr("kind")(plain)).c_str();
}

void CheckRank(const char* name, size_t rank) {
  if (rank <= LW_MAX_RANK) return;
  RaiseValueError(std::string(name) + " has " + std::to_string(rank) + " axes; the limit is " +
                  std::to_string(LW_MAX_RANK));
}

/// Whether the inputs put one axis inside another in memory: positive if all that step along both
/// do, negative if any does not, and zero if none steps along both. Axes count from the last.
int LiesInside(Like like, int axis, int other) {
  int verdict = 0;
  for (const lw_tensor* input : like) {
    const auto step = [&](int from_end) {
      const int i = input->rank - 1 - from_end;
      return i < 0 || input->shape[i] == 1 ? 0 : std::abs(input->strides[i]);
    };
    if (step(axis) == 0 || step(other) == 0) continue;
    if (step(axis) >= step(other)) return -1;
    verdict = 1;
  }
  return verdict;
}

/// Sorts the axes, which count from the last, innermost first. This is NumPy's order "K":
/// row-major, except where the inputs agree on something else.
void SortAxes(Like like, std::span<int> axes) {
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i] = static_cast<int>(i);
    size_t place = i;
    for (size_t j = i; j-- > 0;) {
      const int inside = LiesInside(like, axes[i], axes[j]);
      if (inside < 0) break;
      if (inside > 0) place = j;
    }
    std::ranges::rotate(axes.subspan(place, i + 1 - place), axes.begin() + static_cast<int>(i));
  }
}

/// A Python number as a NumPy array with no axes, if that is quick to make; or else null. The
/// package takes longer over a number than an op does over thousands of elements.
nb::object UsualNumber(nb::handle number, lw_dtype dtype) {
  const auto make = [&]<class T>(T value) {
    nb::object array = NewNumpyArray(dtype, {});
    *static_cast<T*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr()))) = value;
    return array;
  };
  double x = 0;
  if (!nb::try_cast(number, x)) return {};
  if (dtype == LW_F64) return make(x);
  using Floats = std::numeric_limits<float>;
  if (dtype == LW_F32 && (x == 0 || (std::abs(x) >= Floats::min() && std::abs(x) <= Floats::max())))
    return make(static_cast<float>(x));
  if (!PyLong_CheckExact(number.ptr())) return {};
  if (dtype == LW_U8 && x >= 0 && x <= UINT8_MAX) return make(static_cast<uint8_t>(x));
  if (dtype == LW_I8 && x >= INT8_MIN && x <= INT8_MAX) return make(static_cast<int8_t>(x));
  return {};
}

}  // namespace

nb::object NumpyDtype(lw_dtype dtype) {
  if (dtype == LW_BF16) {
    return nb::module_::import_("numpy").attr("dtype")(
        nb::module_::import_("ml_dtypes").attr("bfloat16"));
  }
  const int number = std::ranges::find(kTypes, dtype, &ElementType::dtype)->numpy;
  return nb::steal(reinterpret_cast<PyObject*>(PyArray_DescrFromType(number)));
}

nb::dlpack::dtype DlpackType(lw_dtype dtype) {
  const ElementType& type = *std::ranges::find(kTypes, dtype, &ElementType::dtype);
  return {static_cast<uint8_t>(type.code), static_cast<uint8_t>(type.bits), 1};
}

nb::object NewNumpyArray(lw_dtype dtype, std::span<const int64_t> shape, Like like) {
  npy_intp extents[LW_MAX_RANK], strides[LW_MAX_RANK];
  std::ranges::copy(shape, extents);
  PyTypeObject* const type = dtype == LW_BF16 ? Bfloat16ArrayClass() : &PyArray_Type;
  auto* descriptor = reinterpret_cast<PyArray_Descr*>(NumpyDtype(dtype).release().ptr());
  int all_axes[LW_MAX_RANK];
  const std::span axes(all_axes, shape.size());
  SortAxes(like, axes);
  const bool row_major = std::ranges::is_sorted(axes);
  auto stride = static_cast<size_t>(PyDataType_ELSIZE(descriptor));  // NumPy refuses an overflow.
  for (const int from_end : axes) {
    const size_t i = shape.size() - 1 - static_cast<size_t>(from_end);
    strides[i] = static_cast<npy_intp>(stride);
    stride *= static_cast<size_t>(shape[i]);
  }
  nb::object created =
      nb::steal(PyArray_NewFromDescr(type, descriptor, static_cast<int>(shape.size()), extents,
                                     row_major ? nullptr : strides, nullptr, 0, nullptr));
  if (!created.is_valid()) throw nb::python_error();
  return created;
}

nb::tuple ShapeOf(const lw_tensor& tensor) {
  nb::list extents;
  for (int i = 0; i < tensor.rank; ++i) extents.append(tensor.shape[i]);
  return nb::tuple(extents);
}

void ImportNumpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool IsPlain(nb::handle object) {
  if (PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr())) return true;
  return !PyArray_Check(object.ptr()) && !nb::hasattr(object, "dtype") &&
         !nb::hasattr(object, "__dlpack__");
}

bool HoldsIntegers(nb::handle plain) {
  return std::string_view("biu").find(KindOf(plain)) != std::string_view::npos;
}

lw_dtype DtypeFrom(nb::handle dtype) {
  const auto* descriptor = reinterpret_cast<const PyArray_Descr*>(dtype.ptr());
  const bool usable = PyArray_DescrCheck(dtype.ptr()) && PyArray_ISNBO(descriptor->byteorder);
  if (const lw_dtype result = usable ? DtypeOf(*descriptor) : 0; result != 0) return result;
  RaiseTypeError(std::string("dtype is ") + nb::str(dtype).c_str() +
                 ", which lanewise does not support");
}

Array Array::Input(const AnyDevice& device, const char* name, nb::handle object,
                   lw_dtype plain_dtype) {
  return Adopt(device, name, object, plain_dtype, false);
}

Array Array::Beside(const AnyDevice& device, const char* name, nb::handle object, lw_dtype dtype) {
  if (!PyFloat_CheckExact(object.ptr()) && !PyLong_CheckExact(object.ptr()))
    return Input(device, name, object, dtype);
  nb::object rounded = UsualNumber(object, dtype);
  if (!rounded.is_valid())
    rounded =
        nb::module_::import_("lanewise._arrays").attr("number")(name, object, NumpyDtype(dtype));
  return Input(device, name, device.is_gpu() ? GpuArray::Upload(device, rounded) : rounded, dtype);
}

Array Array::IntegersOr(const AnyDevice& device, const char* name, nb::handle object,
                        lw_dtype integer_dtype, lw_dtype plain_dtype) {
  if (object.is_none()) return {};
  const bool integers = IsPlain(object) && HoldsIntegers(object);
  return Beside(device, name, object, integers ? integer_dtype : plain_dtype);
}

Array Array::Mask(const AnyDevice& device, nb::handle object) {
  if (object.is_none() || !IsPlain(object)) return Optional(device, "mask", object, LW_F32);
  const char kind = KindOf(object);
  if (kind == 'i' || kind == 'u') {
    RaiseTypeError(
        "mask holds integers, which could be flags or terms; pass bools to hide elements, or "
        "floats to add to them");
  }
  return Beside(device, "mask", object, kind == 'b' ? LW_BOOL : LW_F32);
}

Array Array::Output(const AnyDevice& device, nb::handle out, lw_dtype dtype,
                    std::span<const int64_t> shape, const char* name, Like like) {
  if (!out.is_none()) return Adopt(device, name, out, dtype, true);
  Array array = Adopt(
      device, name,
      device.is_gpu() ? GpuArray::Create(device, dtype, shape) : NewNumpyArray(dtype, shape, like),
      dtype, true);
  array.is_new_ = !device.is_gpu();
  return array;
}

Array Array::OnHost(const char* name, nb::handle object) {
  Array array;
  array.owner_ = nb::borrow(object);
  if (!array.ViewNumpy(name, object, false))
    RaiseTypeError(std::string(name) + " is " + nb::str("{.dtype}").format(object).c_str() +
                   ", which lanewise does not support");
  return array;
}

nb::object Array::Result() const {
  if (!is_new_ || tensor_.rank > 0) return owner_;
  if (tensor_.dtype == LW_BF16) return NewBfloat16Scalar(tensor_.data);
  return nb::steal(PyArray_Return(reinterpret_cast<PyArrayObject*>(owner_.inc_ref().ptr())));
}

Array Array::Adopt(const AnyDevice& device, const char* name, nb::handle object,
                   lw_dtype plain_dtype, bool writable) {
  NoteCallingThread();
  Array array;
  array.owner_ = nb::borrow(object);
  if (array.ViewNumpy(name, object, writable)) [[likely]]
    return array;

  if (const GpuArray* own = nullptr;
      nb::try_cast(object, own, false) && own != nullptr && &own->device() == &device) {
    array.tensor_ = own->tensor();
    return array;
  }
  const nb::object usable =
      nb::module_::import_("lanewise._arrays")
          .attr("adopt")(name, object, NumpyDtype(plain_dtype), writable, device.stream().number);
  if (PyCapsule_CheckExact(usable.ptr())) {
    array.ViewDlpack(name, usable, writable);
    if (device.is_gpu()) {
      array.lease_ = {new nb::ndarray<nb::ro>(array.dlpack_), [&device](nb::ndarray<nb::ro>* view) {
                        device.Retain(std::shared_ptr<nb::ndarray<nb::ro>>(view));
                      }};
    }
    if (!writable) return array.Aligned();
  } else if (!array.ViewNumpy(name, usable, writable)) {
    RaiseTypeError(std::string(name) + " is " + nb::str("{.dtype}").format(usable).c_str() +
                   ", which lanewise does not support");
  } else if (device.is_gpu() && !PyArray_Check(object.ptr())) {
    return Input(device, name, GpuArray::Upload(device, usable), plain_dtype);
  } else if (!writable) {
    array.owner_ = usable;
  }
  return array;
}

Array Array::Aligned() const {
  const auto element = static_cast<int64_t>(dlpack_.itemsize());
  if (tensor_.location.kind != LW_CPU || reinterpret_cast<intptr_t>(tensor_.data) % element == 0)
    return *this;
  npy_intp strides[LW_MAX_RANK];
  for (int i = 0; i < tensor_.rank; ++i) strides[i] = tensor_.strides[i] * element;
  auto* descriptor = reinterpret_cast<PyArray_Descr*>(NumpyDtype(tensor_.dtype).release().ptr());
  const nb::object view = nb::steal(PyArray_NewFromDescr(
      &PyArray_Type, descriptor, tensor_.rank, tensor_.shape, strides, tensor_.data, 0, nullptr));
  if (!view.is_valid()) throw nb::python_error();
  return OnHost("the copy", view.attr("copy")());
}

bool Array::ViewNumpy(const char* name, nb::handle object, bool writable) {
  if (!PyArray_CheckExact(object.ptr()) && !IsBfloat16Array(object)) return false;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  tensor_.dtype = DtypeOf(*PyArray_DESCR(array));
  if (tensor_.dtype == 0 || !(writable ? PyArray_ISBEHAVED(array) : PyArray_ISBEHAVED_RO(array))) {
    return false;
  }
  CheckRank(name, PyArray_NDIM(array));
  tensor_.data = PyArray_DATA(array);
  tensor_.rank = PyArray_NDIM(array);
  for (int i = 0; i < tensor_.rank; ++i) {
    tensor_.shape[i] = PyArray_DIM(array, i);
    tensor_.strides[i] = PyArray_STRIDE(array, i) / PyArray_ITEMSIZE(array);
  }
  return true;
}

void Array::ViewDlpack(const char* name, nb::handle capsule, bool writable) {
  nb::ndarray<> mutable_view;
  if (writable ? !nb::try_cast(capsule, mutable_view, false)
               : !nb::try_cast(capsule, dlpack_, false)) {
    RaiseValueError(std::string(name) +
                    (writable ? " is read-only" : " is no usable DLPack tensor"));
  }
  if (writable) dlpack_ = nb::ndarray<nb::ro>(mutable_view);

  const nb::dlpack::dtype given = dlpack_.dtype();
  const auto* type = std::ranges::find_if(kTypes, [&](const ElementType& known) {
    return given.code == static_cast<uint8_t>(known.code) && given.bits == known.bits &&
           given.lanes == 1;
  });
  if (type == std::end(kTypes)) {
    RaiseTypeError(std::string(name) + " has an element type that lanewise does not support");
  }
  CheckRank(name, dlpack_.ndim());
  tensor_.data = const_cast<void*>(dlpack_.data());
  tensor_.dtype = type->dtype;
  tensor_.rank = static_cast<int32_t>(dlpack_.ndim());
  std::copy_n(dlpack_.shape_ptr(), tensor_.rank, tensor_.shape);
  std::copy_n(dlpack_.stride_ptr(), tensor_.rank, tensor_.strides);
  const int device = dlpack_.device_type();
  if (device != nb::device::cpu::value && device != nb::device::cuda_host::value) {
    tensor_.location = {device == nb::device::cuda::value ? LW_CUDA : -1, dlpack_.device_id()};
  }
}

}  // namespace lanewise::python
