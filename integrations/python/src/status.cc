#include "status.h"

#include <nanobind/nanobind.h>

namespace lanewise::python {

namespace nb = nanobind;

void Check(lw_status status, const char* output) {
  if (status == LW_OK) return;
  nb::object message = nb::str(lw_last_error());
  if (output != nullptr) {
    const nb::str word = nb::str("\\b{}\\b").format(output);
    message = nb::module_::import_("re").attr("sub")(word, "out", message);
  }
  PyErr_SetObject(status == LW_OUT_OF_MEMORY ? PyExc_MemoryError
                  : status == LW_UNSUPPORTED ? PyExc_TypeError
                                             : PyExc_ValueError,
                  message.ptr());
  throw nb::python_error();
}

void RaiseTypeError(const std::string& message) { throw nb::type_error(message.c_str()); }

void RaiseValueError(const std::string& message) { throw nb::value_error(message.c_str()); }

}  // namespace lanewise::python
