// Quantised weights, filters, and convolution of codes.
#include "call.h"
#include "packed.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

nb::object Quantize(const AnyDevice& device, nb::handle b_object, lw_bits bits, int64_t group,
                    lw_dtype scale_dtype) {
  const Array b = Array::Input(device, "b", b_object, LW_F32);
  const WeightOptions options = {.bits = bits, .scale_dtype = scale_dtype, .group = group};
  return PackBytes(device,
                   [&](auto... to) { return Call(lw_quantize, device, b.get(), to..., &options); });
}

/// The k that fills the last group. Zero where the library is about to refuse the arguments.
int64_t FullDepth(const lw_tensor& codes, lw_bits bits, int64_t group) {
  const int width = bits == LW_TERNARY ? 2 : bits == LW_NF4 ? 4 : bits;
  if (codes.rank != 3 || width < 1) return 0;
  if (group == LW_WHOLE_COLUMN) return codes.shape[2] * (8 / width);
  return codes.shape[1] * std::clamp<int64_t>(group, 0, 1 << 30);
}

nb::object PackQuantized(const AnyDevice& device, nb::handle codes_object, nb::handle scales_object,
                         nb::handle zeros_object, int64_t k, lw_bits bits, int64_t group) {
  const Array codes = Array::Input(device, "codes", codes_object, LW_U8),
              scales = Array::Input(device, "scales", scales_object, LW_F32);
  const Array zeros = Array::IntegersOr(device, "zero_points", zeros_object, LW_U8, LW_F32);
  const WeightOptions options = {.bits = bits, .group = group};
  if (k < 0) k = FullDepth(*codes.get(), bits, group);
  return PackBytes(device, [&](auto... to) {
    return Call(lw_pack_quantized, device, codes.get(), scales.get(), zeros.get(), k, to...,
                &options);
  });
}

nb::object Dequantize(const AnyDevice& device, const Packed& packed, nb::handle columns_object,
                      nb::handle out, nb::handle dtype) {
  const Array columns = Array::Optional(device, "columns", columns_object, LW_I32);
  const int64_t shape[] = {packed.tensor().shape[0],
                           columns.get() ? columns->shape[0] : packed.tensor().shape[1]};
  const Array y = TypedOutput(device, out, dtype, LW_F32, shape);
  const DequantizeOptions options = {.columns = columns.get()};
  Check(Call(lw_dequantize, device, &packed.tensor(), y.get(), &options), {{"y", "out"}});
  return y.Result();
}

nb::object QuantizeFilter(const AnyDevice& device, nb::handle weights_object, lw_bits bits,
                          const Levels& levels) {
  const Array weights = Array::Input(device, "weights", weights_object, LW_F32);
  const Array codes = Array::Output(device, nb::none(), LW_I8, weights.shape());
  const Array scales = Array::Output(device, nb::none(), LW_F32, {weights->shape, 1});
  const FilterOptions options = {.weight_bits = bits, .weight_levels = DataOf(levels)};
  Check(Call(lw_quantize_filter, device, weights.get(), codes.get(), scales.get(), &options));
  return nb::make_tuple(codes.Result(), scales.Result());
}

nb::object PackFilter(const AnyDevice& device, nb::handle codes_object, lw_bits weight_bits,
                      lw_bits activation_bits, const Levels& weight_levels,
                      const Levels& activation_levels, nb::handle zero_object,
                      lw_conv_algorithm algorithm) {
  const Array codes = Array::Input(device, "codes", codes_object, LW_I8);
  const Array zero = Array::Optional(device, "zero_point", zero_object, codes->dtype);
  const FilterOptions options = {.weight_bits = weight_bits,
                                 .activation_bits = activation_bits,
                                 .weight_levels = DataOf(weight_levels),
                                 .activation_levels = DataOf(activation_levels),
                                 .zero_point = zero.get(),
                                 .algorithm = algorithm};
  return PackBytes(device, [&](auto... to) {
    return Call(lw_pack_filter, device, codes.get(), to..., &options);
  });
}

/// The numbers are strides, dilations, padding, groups, and the three zero points. The arrays are
/// scale, bias, residual, its scale, y and codes; for each output, either an array or a dtype.
nb::object Conv2d(const AnyDevice& device, nb::handle x_object, const Packed& filter,
                  const std::array<int32_t, 12>& n, lw_activation activation, lw_bits code_bits,
                  float code_scale, const Levels& code_levels, const nb::args& arrays) {
  const Array x = Array::Input(device, "x", x_object, LW_U8);
  Conv2dOptions options = {.stride = {n[0], n[1]},
                           .dilation = {n[2], n[3]},
                           .padding = {n[4], n[5], n[6], n[7]},
                           .groups = n[8],
                           .zero_point = n[9],
                           .activation = activation,
                           .residual_zero_point = n[10],
                           .code_bits = code_bits,
                           .code_levels = DataOf(code_levels),
                           .code_scale = code_scale,
                           .code_zero_point = n[11]};
  const auto shape = ConvolvedShape(*x.get(), filter.tensor(), options);
  const Array scale = Array::Optional(device, "scale", arrays[0], LW_F32),
              residual = Array::Optional(device, "residual", arrays[2], LW_F32);
  const Array residual_scale = Array::Optional(device, "residual_scale", arrays[3], LW_F32);
  const bool wants_y = nb::cast<bool>(arrays[8]), wants_codes = nb::cast<bool>(arrays[9]);
  bool floats = scale.get() || residual.get() || wants_codes;
  if (const nb::handle given = arrays[1]; !given.is_none()) {
    floats |= IsPlain(given) ? !HoldsIntegers(given)
                             : Array::Input(device, "bias", given, LW_F32)->dtype != LW_I32;
  }
  const Array y = wants_y
                      ? TypedOutput(device, arrays[4], arrays[5], floats ? LW_F32 : LW_I32, shape)
                      : Array();
  const Array codes =
      wants_codes ? TypedOutput(device, arrays[6], arrays[7], LW_U8, shape, "codes_out") : Array();
  const Array bias = Array::IntegersOr(device, "bias", arrays[1], LW_I32,
                                       wants_y && y->dtype == LW_I32 ? LW_I32 : LW_F32);
  options.scale = scale.get();
  options.bias = bias.get();
  options.residual = residual.get();
  options.residual_scale = residual_scale.get();
  options.codes = codes.get();
  const lw_status status = Call(lw_conv2d, device, x.get(), &filter.tensor(), y.get(), &options);
  Check(status, {{"y", "out"}});
  if (wants_y && wants_codes) return nb::make_tuple(y.Result(), codes.Result());
  return wants_y ? y.Result() : codes.Result();
}

}  // namespace

void DefineLowBit(nb::module_& module) {
  module.def("quantize", Quantize, "device"_a, "b"_a.none(), "bits"_a, "group"_a, "scale_dtype"_a);
  module.def("pack_quantized", PackQuantized, "device"_a, "codes"_a.none(), "scales"_a.none(),
             "zero_points"_a.none(), "k"_a, "bits"_a, "group"_a);
  module.def("dequantize", Dequantize, "device"_a, "packed"_a, "columns"_a.none(), "out"_a.none(),
             "dtype"_a.none());
  module.def("quantize_filter", QuantizeFilter, "device"_a, "weights"_a.none(), "bits"_a,
             "levels"_a.none());
  module.def("pack_filter", PackFilter, "device"_a, "codes"_a.none(), "weight_bits"_a,
             "activation_bits"_a, "weight_levels"_a.none(), "activation_levels"_a.none(),
             "zero_point"_a.none(), "algorithm"_a);
  module.def("conv2d", Conv2d, "device"_a, "x"_a.none(), "filter"_a, "numbers"_a, "activation"_a,
             "code_bits"_a, "code_scale"_a, "code_levels"_a.none(), "arrays"_a);
}

}  // namespace lanewise::python
