// Calls of the ops on images of floats.
#include "fuzz/calls.h"

namespace lanewise::test {
namespace {

__extension__ using Wide = __int128;

Shape AnyImage(Choices& c) { return {c.Usually(c.Int(1, 2)), c.Extent(), c.Extent(), c.Extent()}; }

}  // namespace

int64_t CountWindows(int64_t extent, int64_t taps, int64_t stride, int64_t dilation, int64_t before,
                     int64_t after) {
  const Wide room = Wide{extent} + before + after - (Wide{taps} - 1) * dilation - 1;
  return room < 0 ? 0 : static_cast<int64_t>(room / std::max<int64_t>(stride, 1) + 1);
}

Trial FloatConvWith(Choices& c, Arena& arena, const lw_tensor* filter, const Shape& shape,
                    decltype(&lw_conv2d) op) {
  const int64_t outputs = shape[0], batch = c.Usually(c.Int(1, 2));
  const bool transposed = op == lw_conv_transpose2d, is_unit = !transposed && c.Coin();
  lw_conv2d_options o;
  o.groups = c.Usually(!is_unit && c.Coin() ? (c.Coin() ? outputs : 2) : 1);
  Shape in = {batch, 0, 0, Times(shape[3], o.groups)}, out = {batch, 0, 0, outputs};
  for (int i = 0; i < 2; ++i) {
    in[i + 1] = c.Extent();
    o.stride[i] = c.Usually(is_unit ? 1 : c.Int(1, 3));
    o.dilation[i] = c.Usually(!is_unit && c.Sometimes() ? c.Int(2, 3) : 1);
    o.padding[i] = c.Usually(c.Int(0, 2));
    o.padding[i + 2] = c.Usually(c.Int(0, 2));
    o.output_padding[i] = c.Usually(transposed && c.Sometimes());
    out[i + 1] = transposed
                     ? static_cast<int64_t>(Wide{Times(in[i + 1], o.stride[i])} - o.stride[i] +
                                            Times(shape[i + 1], o.dilation[i]) - o.dilation[i] + 1 -
                                            o.padding[i] - o.padding[i + 2] + o.output_padding[i])
                     : CountWindows(in[i + 1], shape[i + 1], o.stride[i], o.dilation[i],
                                    o.padding[i], o.padding[i + 2]);
  }
  const lw_tensor *x = arena.In(c.FloatType(), in), *y = arena.Out(c.FloatType(), out);
  const auto per_channel = [&] { return arena.Maybe(c.FloatType(), c.Narrowed({outputs})); };
  o.scale = per_channel();
  o.bias = per_channel();
  if (c.Coin()) {
    o.residual = c.Sometimes() ? y : arena.In(c.FloatType(), c.Narrowed(out));
    o.residual_scale = per_channel();
  }
  o.activation = c.Usually32(c.Int(LW_NO_ACTIVATION, LW_LEAKY_RELU));
  if (o.activation == LW_CLAMP) o.min = c.UsuallyFloat(0), o.max = c.UsuallyFloat(6);
  if (o.activation == LW_LEAKY_RELU) o.slope = c.UsuallyFloat(0.2f);
  o = c.Sized(o);
  return {[=](const lw_device* device) { return op(device, x, filter, y, &o); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_max_pool2d) op) {
  const Shape in = AnyImage(c);
  Shape out = in;
  lw_pool2d_options o = {.ceil_mode = c.Sometimes(), .count_include_pad = c.Coin()};
  for (int i = 0; i < 2; ++i) {
    o.window[i] = c.Usually(c.Int(0, c.Sometimes() ? 12 : 3));
    o.stride[i] = c.Usually(c.Int(1, 3));
    o.dilation[i] = c.Usually(c.Sometimes() ? 2 : 1);
    o.padding[i] = c.Usually(c.Coin() ? o.window[i] / 2 : 0);
    o.padding[i + 2] = c.Usually(c.Coin() ? o.window[i] / 2 : 0);
    out[i + 1] = CountWindows(in[i + 1], o.window[i] == 0 ? in[i + 1] : o.window[i], o.stride[i],
                              o.dilation[i], o.padding[i], o.padding[i + 2]);
    if (o.ceil_mode != 0 && out[i + 1] < INT64_MAX) out[i + 1] += c.Coin();
  }
  o = c.Sized(o);
  const lw_tensor *x = arena.In(c.FloatType(), in), *y = arena.Out(c.FloatType(), out);
  return {[=](const lw_device* device) { return op(device, x, y, &o); }};
}

Trial CallOf(Choices& c, Arena& arena, decltype(&lw_resize2d) op) {
  const Shape in = AnyImage(c);
  const auto options = c.Sized<lw_resize2d_options>(
      {.mode = c.Usually32(c.Coin()), .coordinates = c.Usually32(c.Int(0, 2))});
  const lw_tensor* x = arena.In(c.FloatType(), in);
  const lw_tensor* y = arena.Out(c.FloatType(), {in[0], c.Extent(), c.Extent(), in[3]});
  return {[=](const lw_device* device) { return op(device, x, y, &options); }};
}

}  // namespace lanewise::test
