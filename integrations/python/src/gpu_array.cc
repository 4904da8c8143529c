#include "gpu_array.h"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "array.h"
#include "call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// The memory of shared arrays that Python has dropped. The GIL guards it.
struct Orphans {
  std::vector<void*> memory;
  size_t bytes = 0;
};
constexpr size_t kMostOrphanBytes = size_t{256} << 20;

Orphans& OrphansOf(int32_t gpu) {
  static auto* const all =
      new std::map<int32_t, Orphans>;  // Arrays may outlive static destructors.
  return (*all)[gpu];
}

nb::tuple DlpackDevice(const GpuArray& array) {
  return nb::make_tuple(nb::device::cuda::value, array.tensor().location.index);
}

nb::object Export(nb::pointer_and_handle<GpuArray> self, std::optional<int64_t> stream,
                  nb::handle max_version, nb::handle dl_device, nb::handle copy) {
  const GpuArray& array = *self.p;
  if (copy.is(Py_True) || (!dl_device.is_none() && !dl_device.equal(DlpackDevice(array))))
    throw nb::buffer_error("a GpuArray is shared only where it lies; numpy() makes a copy");
  const int64_t consumer = stream.value_or(1);
  if (consumer == 0 || consumer < -1)
    RaiseValueError("stream must be None, -1, 1, 2 or a stream's handle");
  if (const GpuStream& own = array.device().stream();
      static_cast<uintptr_t>(consumer) != own.number) {
    array.Share();
    if (consumer != -1) OrderAfter(own, static_cast<uintptr_t>(consumer));
  }
  const lw_tensor& t = array.tensor();
  size_t shape[LW_MAX_RANK];
  std::copy_n(t.shape, t.rank, shape);
  const nb::ndarray<nb::array_api> view(t.data, static_cast<size_t>(t.rank), shape, self.h,
                                        t.strides, DlpackType(t.dtype), nb::device::cuda::value,
                                        t.location.index);
  return nb::cast(view, nb::rv_policy::reference).attr("__dlpack__")("max_version"_a = max_version);
}

}  // namespace

GpuArray::GpuArray(const AnyDevice& device, lw_dtype dtype, std::span<const int64_t> shape)
    : device_(device),
      owner_(nb::find(device)),
      tensor_(lw_dense_tensor(nullptr, dtype, static_cast<int32_t>(shape.size()), shape.data())),
      bytes_(DlpackType(dtype).bits / 8) {
  tensor_.location = device.location();
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes_, extent, &bytes_)) RaiseValueError("the result is too large");
  }
  FreeOrphans(device, kMostOrphanBytes);
  if (lw_allocate(device.handle(), bytes_, &tensor_.data) == LW_OK) return;
  FreeOrphans(device);
  Check(lw_allocate(device.handle(), bytes_, &tensor_.data));
}

GpuArray::~GpuArray() {
  if (!shared_ || tensor_.data == nullptr) {
    lw_free(device_.handle(), tensor_.data);
    return;
  }
  Orphans& orphans = OrphansOf(tensor_.location.index);
  orphans.memory.push_back(tensor_.data);
  orphans.bytes += bytes_;
}

void GpuArray::FreeOrphans(const AnyDevice& device, size_t least_bytes) {
  Orphans& orphans = OrphansOf(device.location().index);
  if (orphans.bytes < least_bytes || IsCapturing(device.stream()) ||
      !WaitForGpu(device.location().index))
    return;
  for (void* memory : std::exchange(orphans, {}).memory) lw_free(device.handle(), memory);
}

nb::object GpuArray::Create(const AnyDevice& device, lw_dtype dtype,
                            std::span<const int64_t> shape) {
  return nb::cast(new GpuArray(device, dtype, shape), nb::rv_policy::take_ownership);
}

nb::object GpuArray::Upload(const AnyDevice& device, nb::handle values) {
  // The copy is queued, so it reads an array of our own that nobody can change meanwhile.
  const nb::object dense = nb::module_::import_("numpy").attr("array")(values, "order"_a = "C");
  const Array from = Array::OnHost("values", dense);
  nb::object result = Create(device, from->dtype, from.shape());
  const auto& to = nb::cast<const GpuArray&>(result);
  Check(Call(lw_copy, device, from->data, to.tensor_.data, to.bytes_));
  device.Retain(std::make_shared<Array>(from));
  return result;
}

nb::object GpuArray::Download() const {
  device_.Synchronize();  // A fault, or a capture, must stop this before the copy is queued.
  const nb::object result =
      NewNumpyArray(tensor_.dtype, {tensor_.shape, static_cast<size_t>(tensor_.rank)});
  Check(Call(lw_copy, device_, tensor_.data, Array::OnHost("result", result)->data, bytes_));
  device_.Synchronize();
  return result;
}

void DefineGpuArray(nb::module_& module) {
  nb::class_<GpuArray>(
      module, "GpuArray",
      "A dense array on a GPU, from an op or `Device.put`. Other libraries take it through DLPack.")
      .def("numpy", &GpuArray::Download, "Waits for the device, and returns a copy.")
      .def("__dlpack__", Export, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", DlpackDevice)
      .def_prop_ro("shape", [](const GpuArray& array) { return ShapeOf(array.tensor()); })
      .def_prop_ro("dtype", [](const GpuArray& array) { return NumpyDtype(array.tensor().dtype); })
      .def_prop_ro("device", [](const GpuArray& array) { return nb::find(array.device()); })
      .def("__repr__", [](nb::handle self) {
        return nb::str(
                   "<lanewise.GpuArray of shape {0.shape} and type {0.dtype} on {0.device.name}>")
            .format(self);
      });
  module.def("upload", GpuArray::Upload);
}

}  // namespace lanewise::python
