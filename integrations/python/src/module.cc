// The thin layer under the `lanewise` package, which holds the signatures and the documentation.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bfloat16.h"
#include "call.h"
#include "daemon_threads.h"
#include "gpu_array.h"
#include "packed.h"
#include "pool.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

void DefineDevice(nb::module_& module) {
  nb::class_<AnyDevice>(module, "Device")
      .def(nb::init<const std::optional<std::string>&, size_t, bool>(), "isa"_a.none(), "threads"_a,
           "follows_default"_a)
      .def(
          "__init__",
          [](AnyDevice* self, int32_t gpu, uintptr_t stream) {
            new (self) AnyDevice({gpu, stream});
          },
          "gpu"_a, "stream"_a)
      .def("synchronize", &AnyDevice::Synchronize,
           "Waits for a GPU's queued ops, and raises the first fault that they found in the data.")
      .def_prop_ro("name",
                   [](const AnyDevice& device) {
                     return device.is_gpu() ? "cuda:" + std::to_string(device.stream().gpu) : "cpu";
                   })
      .def_prop_ro(
          "isa", [](const AnyDevice& device) { return device.info().isa; },
          "The ISA level that it runs.")
      .def_prop_ro(
          "threads", [](const AnyDevice& device) { return device.info().threads; },
          "The most threads that one call uses.");
  module.def("set_default_threads", AnyDevice::SetDefaultThreads);
}

}  // namespace
}  // namespace lanewise::python

/// threadpoolctl tells this module from other packages' `_core` by this symbol.
extern "C" NB_EXPORT void lanewise_python_module() {}

NB_MODULE(_core, module) {
  using namespace lanewise::python;
  // Daemon threads may still hold devices when the interpreter ends, which is no fault.
  nb::set_leak_warnings(false);
  ImportNumpy();
  WatchDaemonThreads();
  lanewise::WatchForks();
  module.attr("version") = lw_version();
  module.def("isa", lw_cpu_isa);
  module.def("usable_gpus", UsableGpus);
  module.def("label_as_bfloat16", LabelAsBfloat16);
  DefineDevice(module);
  DefineGpuArray(module);
  DefinePacked(module);
  DefineGemm(module);
  DefineImages(module);
  DefineLanguage(module);
  DefineLowBit(module);
  DefineRabitq(module);
  DefineRans(module);
  DefineReduce(module);
  DefineRows(module);
  DefineMath(module);
}
