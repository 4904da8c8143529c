// The thin layer under the `lanewise` package, which holds the signatures and the documentation.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "call.h"
#include "packed.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

void DefineDevice(nb::module_& module) {
  nb::class_<ThreadedDevice>(module, "Device")
      .def(nb::init<const std::optional<std::string>&, size_t>(), "isa"_a.none(), "threads"_a)
      .def_prop_ro(
          "isa", [](const ThreadedDevice& device) { return device.info().isa; },
          "The ISA level that it runs.")
      .def_prop_ro(
          "threads", [](const ThreadedDevice& device) { return device.info().threads; },
          "The most threads that one call uses.");
}

}  // namespace
}  // namespace lanewise::python

NB_MODULE(_core, module) {
  using namespace lanewise::python;
  // Daemon threads may still hold devices when the interpreter ends, which is no fault.
  nb::set_leak_warnings(false);
  ImportNumpy();
  ThreadedDevice::WatchForks();
  module.attr("version") = lw_version();
  module.def("isa", lw_cpu_isa);
  DefineDevice(module);
  DefinePacked(module);
  DefineGemm(module);
  DefineLowBit(module);
  DefineRans(module);
  DefineRows(module);
  DefineMath(module);
}
