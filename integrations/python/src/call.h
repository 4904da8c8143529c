// Calling the library from Python.
#pragma once

#include "array.h"
#include "device.h"
#include "status.h"

namespace lanewise::python {

/// Calls a C function without the GIL.
template <class Function, class... Arguments>
lw_status Call(Function function, const ThreadedDevice& device, Arguments... arguments) {
  const nb::gil_scoped_release unlocked;
  return function(device.handle(), arguments...);
}

/// An op from x to an array like it.
template <class Function, class Options>
nb::object Map(Function function, const ThreadedDevice& device, const Array& x, nb::handle out,
               const Options& options) {
  const Array y = Array::Output(out, x->dtype, x.shape());
  Check(Call(function, device, x.get(), y.get(), &options), {{"y", "out"}});
  return y.Result();
}

/// The extent of the i-th axis from the end, counting from 1.
inline int64_t FromEnd(const lw_tensor& tensor, int i) {
  return i <= tensor.rank ? tensor.shape[tensor.rank - i] : 1;
}

inline int64_t BroadcastExtent(const lw_tensor& a, const lw_tensor& b, int i) {
  return FromEnd(a, i) == 1 ? FromEnd(b, i) : FromEnd(a, i);
}

void DefineGemm(nb::module_& module);
void DefineRows(nb::module_& module);
void DefineMath(nb::module_& module);

}  // namespace lanewise::python
