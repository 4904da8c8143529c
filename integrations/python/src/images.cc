// Convolution of floats, pooling and resizing.
#include <algorithm>

#include "call.h"
#include "packed.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// The numbers are strides, dilations, padding, groups and output padding. The reals are min, max
/// and slope. The arrays are scale, bias, residual, its scale, out and its dtype.
nb::object Convolve(const AnyDevice& device, nb::handle x_object, nb::handle filter_object,
                    bool transposed, const std::array<int32_t, 11>& n, lw_activation activation,
                    const std::array<double, 3>& reals, const nb::args& arrays) {
  const Array x = Array::Input(device, "x", x_object, LW_F32);
  const bool is_packed = nb::isinstance<Packed>(filter_object);
  const Array plain = is_packed ? Array() : Array::Input(device, "filter", filter_object, LW_F32);
  const lw_tensor& filter =
      is_packed ? nb::cast<const Packed&>(filter_object).tensor() : *plain.get();
  const Array scale = Array::Optional(device, "scale", arrays[0], LW_F32),
              bias = Array::Optional(device, "bias", arrays[1], LW_F32),
              residual = Array::Optional(device, "residual", arrays[2], LW_F32),
              residual_scale = Array::Optional(device, "residual_scale", arrays[3], LW_F32);
  const Conv2dOptions options = {.stride = {n[0], n[1]},
                                 .dilation = {n[2], n[3]},
                                 .padding = {n[4], n[5], n[6], n[7]},
                                 .groups = n[8],
                                 .activation = activation,
                                 .scale = scale.get(),
                                 .bias = bias.get(),
                                 .residual = residual.get(),
                                 .residual_scale = residual_scale.get(),
                                 .min = reals[0],
                                 .max = reals[1],
                                 .slope = reals[2],
                                 .output_padding = {n[9], n[10]}};
  const Array y = TypedOutput(device, arrays[4], arrays[5], x->dtype,
                              ConvolvedShape(*x.get(), filter, options, transposed));
  Check(Call(transposed ? lw_conv_transpose2d : lw_conv2d, device, x.get(), &filter, y.get(),
             &options),
        {{"y", "out"}});
  return y.Result();
}

/// An output that has the batch, the channels, the type and the memory order of `x`.
template <class Function, class Options>
nb::object MapImage(Function function, const AnyDevice& device, const Array& x, int64_t height,
                    int64_t width, nb::handle out, const Options& options) {
  const int64_t shape[] = {x->shape[0], height, width, x->shape[3]};
  const Array y = Array::Output(device, out, x->dtype, shape, "out", {x.get()});
  Check(Call(function, device, x.get(), y.get(), &options), {{"y", "out"}, {"window", "size"}});
  return y.Result();
}

/// The numbers are the window, strides, dilations, padding and the two flags.
nb::object Pool(const AnyDevice& device, nb::handle x_object, bool averages,
                const std::array<int32_t, 12>& n, nb::handle out) {
  const Array x = Array::Input(device, "x", x_object, LW_F32);
  const Pool2dOptions o = {.window = {n[0], n[1]},
                           .stride = {n[2], n[3]},
                           .dilation = {n[4], n[5]},
                           .padding = {n[6], n[7], n[8], n[9]},
                           .ceil_mode = n[10],
                           .count_include_pad = n[11]};
  const auto extent = [&](int i) {
    const int64_t taps = o.window[i] == 0 ? std::max<int64_t>(x->shape[i + 1], 1) : o.window[i];
    const int64_t stride = o.stride[i] == 0 ? taps : o.stride[i],
                  end = x->shape[i + 1] + o.padding[i];
    if (o.ceil_mode == 0) return CountWindows(end + o.padding[i + 2], taps, stride, o.dilation[i]);
    return std::min(CountWindows(end + o.padding[i + 2] + stride - 1, taps, stride, o.dilation[i]),
                    CountWindows(end, 1, stride, 1));
  };
  return MapImage(averages ? lw_avg_pool2d : lw_max_pool2d, device, x, extent(0), extent(1), out,
                  o);
}

nb::object Resize(const AnyDevice& device, nb::handle x, const std::array<int32_t, 4>& n,
                  nb::handle out) {
  return MapImage(lw_resize2d, device, Array::Input(device, "x", x, LW_F32), n[0], n[1], out,
                  Resize2dOptions{.mode = n[2], .coordinates = n[3]});
}

}  // namespace

std::array<int64_t, 4> ConvolvedShape(const lw_tensor& x, const lw_tensor& filter,
                                      const Conv2dOptions& o, bool transposed) {
  if (x.rank != 4 || filter.rank != 4) return {};
  const auto extent = [&](int i) -> int64_t {
    const int64_t inputs = x.shape[i + 1], taps = filter.shape[i + 1];
    const int64_t padding = o.padding[i] + o.padding[i + 2];
    if (!transposed) return CountWindows(inputs + padding, taps, o.stride[i], o.dilation[i]);
    if (inputs == 0 || std::max(inputs, taps) > INT32_MAX) return 0;
    return std::max<int64_t>(
        (inputs - 1) * o.stride[i] + (taps - 1) * o.dilation[i] + 1 - padding + o.output_padding[i],
        0);
  };
  return {x.shape[0], extent(0), extent(1), filter.shape[0]};
}

void DefineImages(nb::module_& module) {
  module.def("convolve_floats", Convolve, "device"_a, "x"_a.none(), "filter"_a.none(),
             "transposed"_a, "numbers"_a, "activation"_a, "reals"_a, "arrays"_a);
  module.def("pool2d", Pool, "device"_a, "x"_a.none(), "averages"_a, "numbers"_a, "out"_a.none());
  module.def("resize2d", Resize, "device"_a, "x"_a.none(), "numbers"_a, "out"_a.none());
}

}  // namespace lanewise::python
