// Calling the library from Python.
#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "array.h"
#include "device.h"
#include "status.h"

namespace lanewise::python {

/// Calls a C function without the GIL.
template <class Function, class... Arguments>
lw_status Call(Function function, const AnyDevice& device, Arguments... arguments) {
  const nb::gil_scoped_release unlocked;
  return function(device.handle(), arguments...);
}

/// An op from x to an array like it.
template <class Function, class Options>
nb::object Map(Function function, const AnyDevice& device, const Array& x, nb::handle out,
               const Options& options) {
  const Array y = Array::Output(device, out, x->dtype, x.shape(), "out", {x.get()});
  Check(Call(function, device, x.get(), y.get(), &options), {{"y", "out"}});
  return y.Result();
}

/// An output of `dtype` if that is not None, and else of `usual`.
inline Array TypedOutput(const AnyDevice& device, nb::handle out, nb::handle dtype, lw_dtype usual,
                         std::span<const int64_t> shape, const char* name = "out", Like like = {}) {
  const lw_dtype type = dtype.is_none() ? usual : DtypeFrom(dtype);
  Array result = Array::Output(device, out, type, shape, name, like);
  if (!dtype.is_none() && result->dtype != type)
    RaiseTypeError(std::string(name) + " does not have the given dtype");
  return result;
}

/// The package has checked that there is one for each code.
using Levels = std::optional<std::vector<int32_t>>;
inline const int32_t* DataOf(const Levels& levels) { return levels ? levels->data() : nullptr; }

/// The extent of the i-th axis from the end, counting from 1.
inline int64_t FromEnd(const lw_tensor& tensor, int i) {
  return i <= tensor.rank ? tensor.shape[tensor.rank - i] : 1;
}

inline int64_t BroadcastExtent(const lw_tensor& a, const lw_tensor& b, int i) {
  return FromEnd(a, i) == 1 ? FromEnd(b, i) : FromEnd(a, i);
}

/// The windows along an axis. Zero where the library is about to refuse the options.
inline int64_t CountWindows(int64_t padded, int64_t taps, int64_t stride, int64_t dilation) {
  const int64_t room = padded - dilation * (std::min<int64_t>(taps, INT32_MAX) - 1) - 1;
  return room < 0 || stride < 1 || dilation < 1 ? 0 : room / stride + 1;
}

/// The shape of a convolution's output, likewise.
std::array<int64_t, 4> ConvolvedShape(const lw_tensor& x, const lw_tensor& filter,
                                      const Conv2dOptions& options, bool transposed = false);

void DefineGemm(nb::module_& module);
void DefineImages(nb::module_& module);
void DefineLanguage(nb::module_& module);
void DefineLowBit(nb::module_& module);
void DefineRabitq(nb::module_& module);
void DefineRans(nb::module_& module);
void DefineReduce(nb::module_& module);
void DefineRows(nb::module_& module);
void DefineMath(nb::module_& module);

}  // namespace lanewise::python
