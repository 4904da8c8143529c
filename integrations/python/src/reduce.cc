// Reductions.
#include <algorithm>

#include "call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

void DefineReduction(nb::module_& module, const char* name, decltype(&lw_sum) function) {
  const auto call = [=](const AnyDevice& device, nb::handle object,
                        const std::optional<std::vector<int32_t>>& axes, bool keeps,
                        nb::handle dtype, nb::handle out) {
    const Array x = Array::Input(device, "x", object, LW_F32);
    int64_t shape[LW_MAX_RANK];
    size_t rank = 0;
    for (int32_t i = 0; i < x->rank; ++i) {
      const bool reduces = !axes || std::ranges::any_of(*axes, [&](int32_t axis) {
        return axis == i || axis == i - x->rank;
      });
      if (keeps || !reduces) shape[rank++] = reduces ? 1 : x->shape[i];
    }
    const Array y =
        TypedOutput(device, out, dtype, function == lw_argmax ? LW_I32 : x->dtype, {shape, rank});
    const int32_t none = 0;  // An empty list is not a null one.
    ReduceOptions options;
    if (axes) options = {.axes = axes->empty() ? &none : axes->data(), .axis_count = axes->size()};
    Check(Call(function, device, x.get(), y.get(), &options), {{"y", "out"}});
    return y.Result();
  };
  module.def(name, call, "device"_a, "x"_a.none(), "axes"_a.none(), "keeps"_a, "dtype"_a.none(),
             "out"_a.none());
}

}  // namespace

void DefineReduce(nb::module_& module) {
  DefineReduction(module, "sum", lw_sum);
  DefineReduction(module, "mean", lw_mean);
  DefineReduction(module, "max", lw_max);
  DefineReduction(module, "min", lw_min);
  DefineReduction(module, "argmax", lw_argmax);
}

}  // namespace lanewise::python
