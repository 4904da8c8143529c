#include "bfloat16.h"

#include <nanobind/ndarray.h>

#include <cstdint>
#include <cstring>
#include <string_view>

namespace lanewise::python {
namespace {

PyTypeObject* array_class = nullptr;  // The GIL guards it.

nb::module_ PythonHalf() { return nb::module_::import_("lanewise._bfloat16"); }

}  // namespace

PyTypeObject* Bfloat16ArrayClass() {
  if (array_class == nullptr) {
    nb::object found = PythonHalf().attr("Bfloat16Array");
    array_class = reinterpret_cast<PyTypeObject*>(found.release().ptr());
  }
  return array_class;
}

bool IsBfloat16Array(nb::handle object) { return Py_IS_TYPE(object.ptr(), array_class); }

nb::object NewBfloat16Scalar(const void* value) {
  // ml_dtypes' constructor ignores subclasses. In any NumPy scalar, the value follows the header.
  const nb::object found = PythonHalf().attr("scalar_class")();
  auto* type = reinterpret_cast<PyTypeObject*>(found.ptr());
  nb::object scalar =
      nb::steal(reinterpret_cast<allocfunc>(PyType_GetSlot(type, Py_tp_alloc))(type, 0));
  if (!scalar.is_valid()) throw nb::python_error();
  std::memcpy(reinterpret_cast<char*>(scalar.ptr()) + sizeof(PyObject), value, sizeof(uint16_t));
  return scalar;
}

void LabelAsBfloat16(const nb::capsule& capsule) {
  struct Versioned {  // DLPack's DLManagedTensorVersioned. The older struct starts with the tensor.
    uint32_t version[2];
    void *context, *deleter;
    uint64_t flags;
    nb::dlpack::dltensor tensor;
  };
  auto* tensor = std::string_view(capsule.name()) == "dltensor_versioned"
                     ? &static_cast<Versioned*>(capsule.data())->tensor
                     : static_cast<nb::dlpack::dltensor*>(capsule.data());
  tensor->dtype.code = static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat);
}

}  // namespace lanewise::python
