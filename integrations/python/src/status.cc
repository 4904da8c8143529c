#include "status.h"

#include <nanobind/nanobind.h>

namespace lanewise::python {

namespace nb = nanobind;

void Check(lw_status status, std::initializer_list<std::pair<const char*, const char*>> names) {
  if (status == LW_OK) return;
  const nb::str text(lw_last_error());
  nb::dict renames;
  for (const auto& [from, to] : names) renames[from] = to;
  const nb::object message = nb::module_::import_("lanewise._arrays").attr("rename")(text, renames);
  PyErr_SetObject(status == LW_OUT_OF_MEMORY  ? PyExc_MemoryError
                  : status == LW_UNSUPPORTED  ? PyExc_TypeError
                  : status == LW_DEVICE_ERROR ? PyExc_RuntimeError
                                              : PyExc_ValueError,
                  message.ptr());
  throw nb::python_error();
}

void RaiseTypeError(const std::string& message) { throw nb::type_error(message.c_str()); }

void RaiseValueError(const std::string& message) { throw nb::value_error(message.c_str()); }

}  // namespace lanewise::python
