#include "ops/conv/fp/api.h"
#include "core/float_bits.h"
#include "core/packed.h"
#include "lanewise/conv.h"
#include "ops/conv/arguments.h"
#include "ops/conv/problem.h"

using namespace lw_internal;
using namespace lw_internal::conv;

namespace {

lw_status ReadZeroPoint(const Call& call, const Operand& x, const lw_conv2d_options& options,
                        Problem& p) {
  const FilterLayout& filter = p.filter;
  const bool has_levels = HasActivationLevels(filter);
  p.is_signed = has_levels ? std::ranges::min(filter.activation_levels) < 0 : x->dtype == LW_I8;
  const int64_t lowest = p.is_signed ? -128 : 0;
  p.zero_point = options.zero_point;
  return CheckRange(call.op(), "zero_point", options.zero_point, lowest,
                    lowest + (has_levels ? 255 : (1 << filter.activation_bits) - 1));
}

lw_status ReadNumbers(const char* op, const lw_conv2d_options& options, lw_dtype y, Problem& p) {
  if (options.activation != LW_NO_ACTIVATION && options.activation != LW_RELU)
    return LW_INVALID(op, "activation is %d but must be none or ReLU", options.activation);
  if (y == LW_I32) {
    const char* name = options.scale != nullptr      ? "scale"
                       : options.residual != nullptr ? "residual"
                       : options.codes != nullptr    ? "codes"
                                                     : nullptr;
    if (name != nullptr) return LW_INVALID(op, "%s needs a float y, but y is i32", name);
  }
  if (options.residual == nullptr &&
      (options.residual_scale != nullptr || options.residual_zero_point != 0))
    return LW_INVALID(op, "there is no residual for its scale or zero point");
  LW_TRY(CheckRange(op, "residual_zero_point", options.residual_zero_point, -128, 255));
  p.epilogue = {Order::kConvolution, options.activation,
                options.activation == LW_RELU ? 0 : -HUGE_VAL};
  p.epilogue.residual_zero = static_cast<float>(options.residual_zero_point);
  if (options.codes == nullptr) {
    const char* name = CodeOption(options);
    return name == nullptr ? LW_OK : LW_INVALID(op, "%s is set, but codes is null", name);
  }
  Codes& values = p.epilogue.codes;
  LW_TRY(DescribeCodes(op, "code_", options.codes->dtype, options.code_bits, options.code_levels,
                       values));
  if (!IsFinite(options.code_scale) || MagnitudeBits(options.code_scale) == 0)
    return LW_INVALID(op, "code_scale must be finite and not zero");
  const bool has_levels = values.level_count != 0;
  LW_TRY(CheckRange(op, "code_zero_point", options.code_zero_point,
                    has_levels ? -128 : static_cast<int>(values.lowest),
                    has_levels ? 255 : static_cast<int>(values.highest)));
  p.epilogue.code_scale = options.code_scale;
  p.epilogue.code_zero = static_cast<float>(options.code_zero_point);
  return LW_OK;
}

lw_status ReadResidual(const Call& call, const lw_tensor* tensor, const Operand& output,
                       Operand& residual) {
  if (tensor == nullptr) return LW_OK;
  if (!IsFloat(tensor->dtype) && !IsByte(tensor->dtype) && tensor->dtype != LW_I32)
    return call.RefuseType("residual", tensor->dtype, "f32, f16, bf16, u8, i8 or i32");
  LW_TRY(call.Input("residual", tensor, tensor->dtype, residual));
  return call.Broadcasts(residual, output);
}

}  // namespace

lw_status lw_conv2d(const lw_device* device, const lw_tensor* x_tensor,
                    const lw_tensor* filter_tensor, const lw_tensor* y_tensor,
                    const lw_conv2d_options* given) {
  Call call("conv2d");
  lw_conv2d_options options;
  LW_TRY(call.Begin(device, given, options));
  if (fp::IsFloatFilter(filter_tensor))
    return fp::Convolve(call, x_tensor, filter_tensor, y_tensor, options, false);
  Operand filter, of[kRoles];
  Operand &x = of[kA], &y = of[kC], &codes = of[kCodes], &residual = of[kResidual];
  Packed packed;
  LW_TRY(OpenPacked(call, "filter", filter_tensor, filter, packed));
  if (packed.layout.kind != LW_PACKED_FILTER)
    return LW_INVALID(call.op(), "filter is %s, which only gemm takes",
                      KindText(packed.layout.kind));
  Problem p = {};
  p.filter = packed.layout.As<FilterLayout>();
  p.body = packed.body;
  lw_dtype dtype = LW_U8;
  if (p.filter.activation_bits == 8) LW_TRY(call.ByteType("x", x_tensor, dtype));
  LW_TRY(call.Input("x", x_tensor, dtype, x));
  LW_TRY(ReadGeometry(call, x, filter->shape, options, false, p.rows, p.cols));
  LW_TRY(ReadZeroPoint(call, x, options, p));
  p.batch = x->shape[0];
  p.groups = options.groups;

  const std::initializer_list<int64_t> shape = {p.batch, p.rows.outputs, p.cols.outputs,
                                                p.filter.outputs};
  if (y_tensor != nullptr || options.codes == nullptr) {
    dtype = y_tensor == nullptr ? LW_I32 : y_tensor->dtype;
    if (dtype != LW_I32 && !IsFloat(dtype))
      return call.RefuseType("y", dtype, "i32, f32, f16 or bf16");
    LW_TRY(call.Output("y", y_tensor, dtype, y));
    LW_TRY(call.Shape(y, shape));
  }
  if (options.codes != nullptr) {
    LW_TRY(call.ByteType("codes", options.codes, dtype));
    LW_TRY(call.Output("codes", options.codes, dtype, codes));
    LW_TRY(call.Shape(codes, shape));
    LW_TRY(call.Disjoint(codes, y));
  }
  const Operand& output = y_tensor != nullptr ? y : codes;
  LW_TRY(ReadNumbers(call.op(), options, output->dtype, p));
  LW_TRY(CheckActivation(call, options));
  if (output->dtype == LW_I32 && options.bias != nullptr && options.bias->dtype != LW_I32)
    return call.RefuseType("bias", options.bias->dtype, "i32, as y is");
  LW_TRY(PerChannel(call, "scale", options.scale, false, p.filter.outputs, of[kScale]));
  LW_TRY(PerChannel(call, "bias", options.bias, true, p.filter.outputs, of[kBias]));
  LW_TRY(PerChannel(call, "residual_scale", options.residual_scale, false, p.filter.outputs,
                    of[kResidualScale]));
  LW_TRY(ReadResidual(call, options.residual, output, residual));
  for (const Operand* written : {&y, &codes}) {
    if (written->tensor == nullptr) continue;
    for (const Operand* read : {&x, &packed.memory, &of[kScale], &of[kBias], &of[kResidualScale]})
      LW_TRY(call.Disjoint(*written, *read));
    if (residual.tensor != nullptr) LW_TRY(call.SameOrDisjoint(*written, residual));
  }
  if (output.count == 0) return LW_OK;

  if (x.count != 0) p.x_tensor = x_tensor;
  p.x = ImageOf(x);
  for (size_t role = kC; role < kRoles; ++role) p.of[role] = ImageOf(of[role]);
  if (y_tensor == nullptr) std::swap(p.of[kC], p.of[kCodes]);
  return call.backend() != nullptr ? call.backend()->conv(call, p) : RunOnCpu(call.device(), p);
}
