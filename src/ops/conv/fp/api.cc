#include "ops/conv/fp/api.h"

#include "core/float_mode.h"
#include "ops/conv/arguments.h"
#include "ops/conv/fp/layer.h"

namespace lw_internal::conv::fp {
namespace {

Filter PlainFilter(const Operand& w) {
  return {ImageOf(w), false, w->shape[0], w->shape[1], w->shape[2], w->shape[3]};
}

/// `packed.memory` describes the filter's bytes, even if it is plain.
lw_status ReadFilter(const Call& call, const lw_tensor* tensor, Packed& packed, Layer& layer) {
  Operand& operand = packed.memory;
  if (tensor == nullptr || tensor->dtype != LW_PACKED) {
    lw_dtype dtype = 0;
    LW_TRY(call.FloatType("filter", tensor, dtype));
    LW_TRY(call.Input("filter", tensor, dtype, operand));
    LW_TRY(CheckExtents(call, operand));
    layer.filter = PlainFilter(operand);
    return LW_OK;
  }
  Operand descriptor;
  LW_TRY(OpenPacked(call, "filter", tensor, descriptor, packed));
  if (packed.layout.kind != LW_PACKED_FLOAT_FILTER)
    return LW_INVALID(call.op(), "filter was not packed from a filter of floats");
  const auto layout = packed.layout.As<FloatFilterLayout>();
  layer.filter = PackedFilter(layout, packed.body);
  layer.tile = layout.tile();
  return LW_OK;
}

lw_status CheckOptions(const Call& call, const lw_conv2d_options& o, const Layer& layer) {
  const char* op = call.op();
  if (const char* name = o.zero_point != 0            ? "zero_point"
                         : o.residual_zero_point != 0 ? "residual_zero_point"
                                                      : CodeOption(o))
    return LW_INVALID(op, "%s is set, but the filter holds floats", name);
  if (o.residual == nullptr && o.residual_scale != nullptr)
    return LW_INVALID(op, "there is no residual for its scale");
  if (o.activation < LW_NO_ACTIVATION || o.activation > LW_LEAKY_RELU)
    return LW_INVALID(op, "activation is %d, which names none", o.activation);
  if (layer.tile != 0 && layer.is_transposed)
    return LW_INVALID(op, "filter is Winograd's, which only conv2d takes");
  const char* name = o.stride[0] != 1 || o.stride[1] != 1       ? "stride"
                     : o.dilation[0] != 1 || o.dilation[1] != 1 ? "dilation"
                     : o.groups != 1                            ? "groups"
                                                                : nullptr;
  if (layer.tile != 0 && name != nullptr)
    return LW_INVALID(op, "filter is Winograd's, so %s must be 1", name);
  return CheckActivation(call, o);
}

lw_status FloatInput(const Call& call, const char* name, const lw_tensor* tensor,
                     Operand& operand) {
  lw_dtype dtype = 0;
  LW_TRY(call.FloatType(name, tensor, dtype));
  return call.Input(name, tensor, dtype, operand);
}

Epilogue EpilogueOf(const lw_conv2d_options& o) {
  Epilogue epilogue = {Order::kConvolution, o.activation, o.activation == LW_RELU ? 0 : o.min,
                       o.max};
  if (o.activation == LW_LEAKY_RELU) {
    const DefaultFloatMode mode;
    // Volatile, so that it is rounded within that mode.
    const volatile double slope = o.slope;
    const volatile auto rounded = static_cast<float>(slope);
    epilogue.slope = rounded;
  }
  return epilogue;
}

}  // namespace

lw_status Convolve(const Call& call, const lw_tensor* x_tensor, const lw_tensor* filter,
                   const lw_tensor* y_tensor, const lw_conv2d_options& options, bool transposed) {
  Layer layer = {.groups = options.groups, .is_transposed = transposed};
  Packed packed;
  Operand of[kRoles];
  Operand &x = of[kA], &y = of[kC], &residual = of[kResidual];
  LW_TRY(ReadFilter(call, filter, packed, layer));
  LW_TRY(FloatInput(call, "x", x_tensor, x));
  LW_TRY(CheckOptions(call, options, layer));
  LW_TRY(ReadGeometry(call, x, filter->shape, options, transposed, layer.rows, layer.cols));
  layer.batch = x->shape[0];
  const int64_t outputs = layer.filter.outputs;

  lw_dtype dtype = 0;
  LW_TRY(call.FloatType("y", y_tensor, dtype));
  LW_TRY(call.Output("y", y_tensor, dtype, y));
  LW_TRY(call.Shape(y, {layer.batch, layer.rows.outputs, layer.cols.outputs, outputs}));
  LW_TRY(PerChannel(call, "scale", options.scale, false, outputs, of[kScale]));
  LW_TRY(PerChannel(call, "bias", options.bias, false, outputs, of[kBias]));
  LW_TRY(PerChannel(call, "residual_scale", options.residual_scale, false, outputs,
                    of[kResidualScale]));
  for (const Operand* read : {&x, &packed.memory, &of[kScale], &of[kBias], &of[kResidualScale]})
    LW_TRY(call.Disjoint(y, *read));
  if (options.residual != nullptr) {
    LW_TRY(FloatInput(call, "residual", options.residual, residual));
    LW_TRY(call.Broadcasts(residual, y));
    LW_TRY(call.SameOrDisjoint(y, residual));
  }
  if (y.count == 0) return LW_OK;

  for (size_t role = 0; role < kRoles; ++role) layer.of[role] = ImageOf(of[role]);
  layer.epilogue = EpilogueOf(options);
  if (const Backend* backend = call.backend()) return backend->float_conv(call, layer);
  return layer.tile != 0 ? RunWinograd(call, layer) : RunDirect(call, layer);
}

lw_status PackFilter(const Call& call, const lw_tensor* tensor, const lw_filter_options& o,
                     Packer& packer) {
  const lw_filter_options usual;
  if (const char* name = o.weight_bits != usual.weight_bits           ? "weight_bits"
                         : o.activation_bits != usual.activation_bits ? "activation_bits"
                         : o.weight_levels != nullptr                 ? "weight_levels"
                         : o.activation_levels != nullptr             ? "activation_levels"
                         : o.zero_point != nullptr                    ? "zero_point"
                                                                      : nullptr)
    return LW_INVALID(call.op(), "%s is set, but the weights are floats", name);
  LW_TRY(CheckRange(call.op(), "algorithm", o.algorithm, LW_DIRECT, LW_WINOGRAD_2X2));
  Operand w;
  LW_TRY(packer.Input("weights", tensor, tensor->dtype, w));
  LW_TRY(CheckExtents(call, w));
  if (o.algorithm != LW_DIRECT && (w->shape[1] != 3 || w->shape[2] != 3)) {
    return LW_INVALID(call.op(), "weights is %s, but Winograd's algorithm is for 3x3 kernels",
                      ShapeText(*tensor).c_str());
  }
  const auto extent = [&](int axis) { return static_cast<int32_t>(w->shape[axis]); };
  const FloatFilterLayout layout = {extent(0), extent(1), extent(2),  extent(3),
                                    w->dtype,  0,         o.algorithm};
  LW_TRY(packer.Begin(AnyLayout::Of(layout), {&w}));
  if (!packer.measures() && w.count != 0) {
    if (const Backend* backend = call.backend()) {
      LW_TRY(backend->pack_float_filter(call, PlainFilter(w), layout, packer.body()));
    } else {
      PackOnCpu(call.device(), PlainFilter(w), layout, packer.body());
    }
  }
  return packer.End(AnyLayout::Of(layout));
}

}  // namespace lw_internal::conv::fp

lw_status lw_conv_transpose2d(const lw_device* device, const lw_tensor* x, const lw_tensor* filter,
                              const lw_tensor* y, const lw_conv2d_options* given) {
  lw_internal::Call call("conv_transpose2d");
  lw_conv2d_options options;
  LW_TRY(call.Begin(device, given, options));
  return lw_internal::conv::fp::Convolve(call, x, filter, y, options, true);
}
