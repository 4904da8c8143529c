#include "packed.h"

#include <cerrno>
#include <cstring>

#include "call.h"
#include "gpu_array.h"

namespace lanewise::python {

using namespace nb::literals;

nb::object PackBytes(const AnyDevice& device,
                     const std::function<lw_status(void*, size_t*, lw_tensor*)>& packer) {
  size_t bytes = 0;
  lw_tensor packed;
  Check(packer(nullptr, &bytes, &packed));
  const auto count = static_cast<int64_t>(bytes);
  const Array memory = Array::Output(
      device,
      device.is_gpu() ? nb::none()
                      : nb::module_::import_("lanewise._arrays").attr("aligned_bytes")(bytes),
      LW_U8, {&count, 1});
  Check(packer(memory->data, &bytes, &packed));
  return memory.Result();
}

Packed::Packed(const AnyDevice& device, nb::handle bytes, bool verify)
    : device_(nb::find(device)), memory_(Array::Input(device, "bytes", bytes, LW_U8)) {
  device.Synchronize();  // It raises any fault that packing found.
  if (device.is_gpu()) nb::cast<const GpuArray&>(bytes).Share();
  const auto size = static_cast<size_t>(memory_->shape[0]);
  const OpenOptions options = {.skip_checksum = !verify};
  // A newer format is a fault in the value here, not in a type.
  if (Call(lw_open_packed, device, memory_->data, size, &tensor_, &options) != LW_OK) {
    RaiseValueError(lw_last_error());
  }
  Check(lw_describe_packed(&tensor_, &info_));
  if (info_.bytes != size)
    RaiseValueError("the weights are followed by " + std::to_string(size - info_.bytes) +
                    " stray bytes");
}

void Packed::Save(const nb::bytes& path) const {
  if (std::strlen(path.c_str()) != path.size()) RaiseValueError("path holds a null byte");
  const lw_device* device = nb::cast<const AnyDevice&>(device_).handle();
  int error = 0;
  lw_status status = LW_OK;
  {
    const nb::gil_scoped_release unlocked;
    status = lw_save_packed(device, &tensor_, path.c_str());
    error = errno;
  }
  if (status != LW_IO_ERROR) return Check(status);
  const nb::object name = nb::module_::import_("os").attr("fsdecode")(path);
  errno = error;
  PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, name.ptr());
  throw nb::python_error();
}

void DefinePacked(nb::module_& module) {
  module.def(
      "pack",
      [](const AnyDevice& device, nb::handle plain) {
        const Array b = Array::Input(device, "b", plain, LW_F32);
        return PackBytes(
            device, [&](auto... to) { return Call(lw_pack, device, b.get(), to..., nullptr); });
      },
      "device"_a, "b"_a.none());
  nb::class_<Packed>(module, "Packed")
      .def(nb::init<const AnyDevice&, nb::handle, bool>(), "device"_a, "bytes"_a, "verify"_a)
      .def("_save", &Packed::Save)
      .def_prop_ro("_memory", [](const Packed& packed) { return packed.memory().Result(); })
      .def_prop_ro("_device", &Packed::device)
      .def_prop_ro("_kind", [](const Packed& packed) { return packed.info().kind; })
      .def_prop_ro("_dtype", [](const Packed& packed) { return NumpyDtype(packed.info().dtype); })
      .def_prop_ro("_bits", [](const Packed& packed) { return packed.info().bits; })
      .def_prop_ro("_activation_bits",
                   [](const Packed& packed) { return packed.info().activation_bits; })
      .def_prop_ro("_algorithm", [](const Packed& packed) { return packed.info().algorithm; })
      .def_prop_ro("_group", [](const Packed& packed) { return packed.info().group; })
      .def_prop_ro(
          "shape", [](const Packed& packed) { return ShapeOf(packed.tensor()); },
          "As before packing.")
      .def_prop_ro(
          "nbytes", [](const Packed& packed) { return packed.memory()->shape[0]; },
          "The size of the packed form.");
}

}  // namespace lanewise::python
