// The thin layer under the `lanewise` package, which holds the signatures and the documentation.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <memory>

#include "call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

class Packed {
 public:
  Packed(const ThreadedDevice& device, nb::handle plain) {
    const Array b = Array::Input("b", plain, LW_F32);
    Check(lw_packed_size(device.handle(), b.get(), &bytes_));
    void* memory = nullptr;
    Check(lw_allocate(nullptr, bytes_, &memory));
    memory_.reset(memory);
    Check(Call(lw_pack, device, b.get(), memory, bytes_, &tensor_));
  }

  const lw_tensor& tensor() const { return tensor_; }
  size_t bytes() const { return bytes_; }

 private:
  struct Free {
    void operator()(void* memory) const { lw_free(nullptr, memory); }
  };
  std::unique_ptr<void, Free> memory_;
  size_t bytes_ = 0;
  lw_tensor tensor_ = {};
};

/// Inserts an axis of extent 1, with `after` axes behind it. A tensor with fewer broadcasts anyway.
void InsertAxis(lw_tensor& tensor, int after) {
  const int axis = tensor.rank - after;
  if (axis < 0 || tensor.rank == LW_MAX_RANK) return;
  std::copy_backward(tensor.shape + axis, tensor.shape + tensor.rank,
                     tensor.shape + tensor.rank + 1);
  std::copy_backward(tensor.strides + axis, tensor.strides + tensor.rank,
                     tensor.strides + tensor.rank + 1);
  tensor.shape[axis] = 1;
  ++tensor.rank;
}

nb::object Gemm(const ThreadedDevice& device, nb::handle a_object, nb::handle b_object,
                nb::handle out, float alpha, float beta, nb::handle bias_object) {
  const Array a_array = Array::Input("a", a_object, LW_F32);
  const bool packed = nb::isinstance<Packed>(b_object);
  const Array b_array = packed ? Array() : Array::Input("b", b_object, LW_F32);
  Array bias = Array::Optional("bias", bias_object, LW_F32);
  lw_tensor a = *a_array.get();
  lw_tensor b = packed ? nb::cast<const Packed&>(b_object).tensor() : *b_array.get();

  // As in `a @ b`, a vector is a matrix whose extra axis the result does not have.
  const bool a_is_vector = a.rank == 1, b_is_vector = b.rank == 1;
  if (a_is_vector) InsertAxis(a, 1);
  if (b_is_vector) InsertAxis(b, 0);
  int64_t shape[LW_MAX_RANK];
  size_t rank = 0;
  for (int i = std::max(a.rank, b.rank); i > 2; --i) {
    shape[rank++] = BroadcastExtent(a, b, i);
  }
  if (!a_is_vector) shape[rank++] = FromEnd(a, 2);
  if (!b_is_vector) shape[rank++] = FromEnd(b, 1);
  const Array result = Array::Output(out, a.dtype, {shape, rank});
  if (!std::ranges::equal(result.shape(), std::span(shape, rank))) {
    RaiseValueError("gemm: out does not have the shape of a @ b");
  }
  lw_tensor c = *result.get();
  for (lw_tensor* tensor : {&c, bias.operator->()}) {
    if (b_is_vector) InsertAxis(*tensor, 0);
    if (a_is_vector) InsertAxis(*tensor, 1);
  }

  const GemmOptions options = {.alpha = alpha, .beta = beta, .bias = bias.get()};
  Check(Call(lw_gemm, device, &a, &b, &c, &options), {{"c", "out"}});
  return result.Result();
}

void DefineClasses(nb::module_& module) {
  nb::class_<ThreadedDevice>(module, "Device")
      .def(nb::init<const std::optional<std::string>&, size_t>(), "isa"_a.none(), "threads"_a)
      .def_prop_ro(
          "isa", [](const ThreadedDevice& device) { return device.info().isa; },
          "The ISA level that it runs.")
      .def_prop_ro(
          "threads", [](const ThreadedDevice& device) { return device.info().threads; },
          "The most threads that one call uses.");
  nb::class_<Packed>(module, "Packed")
      .def(nb::init<const ThreadedDevice&, nb::handle>(), "device"_a, "b"_a.none())
      .def_prop_ro(
          "shape",
          [](const Packed& packed) {
            return nb::make_tuple(packed.tensor().shape[0], packed.tensor().shape[1]);
          },
          "(k, n), as before packing.")
      .def_prop_ro("nbytes", &Packed::bytes, "The size of the packed form.");
}

void DefineOps(nb::module_& module) {
  module.def("gemm", Gemm, "device"_a, "a"_a.none(), "b"_a.none(), "out"_a.none(), "alpha"_a,
             "beta"_a, "bias"_a.none());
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
  DefineClasses(module);
  DefineOps(module);
  DefineRows(module);
  DefineMath(module);
}
