#include "ops/conv/arguments.h"

#include <cinttypes>

#include "core/float_bits.h"

namespace lw_internal::conv {
namespace {

using tile::Axis, tile::CheckRange;

lw_status CountTransposedOutputs(const char* op, int index, int64_t after, int64_t more,
                                 Axis& axis) {
  LW_TRY(CheckAxis(op, axis, after));
  LW_TRY(CheckRange(op, "output_padding", more, 0, Max(axis.stride, axis.dilation) - 1));
  if (axis.inputs == 0) return LW_OK;
  const char* const unit = index == 0 ? "rows" : "columns";
  const int64_t reach = SaturatingProduct(axis.inputs - 1, axis.stride);
  if (reach > kMaxSpan) return LW_INVALID(op, "the count of the output's %s overflows", unit);
  const int64_t whole = reach + axis.span() + more;
  axis.outputs = whole - axis.before - after;
  if (axis.outputs > 0) return LW_OK;
  return LW_INVALID(op, "the padding takes all of the output's %" PRId64 " %s", whole, unit);
}

}  // namespace

lw_status ReadGeometry(const Call& call, const Operand& x, const int64_t* filter,
                       const lw_conv2d_options& options, bool transposed, Axis& rows, Axis& cols) {
  const char* op = call.op();
  LW_TRY(call.Rank(x, 4));
  LW_TRY(CheckRange(op, "groups", options.groups, 1));
  if (x->shape[3] != options.groups * filter[3]) {
    return LW_INVALID(
        op, "x has %" PRId64 " channels, but the filter takes %" PRId64 " and groups is %" PRId64,
        x->shape[3], filter[3], options.groups);
  }
  if (filter[0] % options.groups != 0) {
    return LW_INVALID(
        op, "groups is %" PRId64 ", which does not divide the filter's %" PRId64 " outputs",
        options.groups, filter[0]);
  }
  for (int i = 0; i < 2; ++i) {
    Axis& axis = i == 0 ? rows : cols;
    axis = {x->shape[i + 1],   0, filter[i + 1], options.stride[i], options.dilation[i],
            options.padding[i]};
    const int64_t after = options.padding[i + 2], more = options.output_padding[i];
    if (!transposed && more != 0) return LW_INVALID(op, "output_padding is for conv_transpose2d");
    LW_TRY(transposed ? CountTransposedOutputs(op, i, after, more, axis)
                      : CountWindows(op, i, after, axis));
  }
  return LW_OK;
}

lw_status CheckActivation(const Call& call, const lw_conv2d_options& options) {
  const lw_conv2d_options usual;
  if (options.activation != LW_CLAMP &&
      (!Is(options.min, usual.min) || !Is(options.max, usual.max)))
    return LW_INVALID(call.op(), "min or max is set, but the activation is not a clamp");
  if (options.activation != LW_LEAKY_RELU && !Is(options.slope, usual.slope))
    return LW_INVALID(call.op(), "slope is set, but the activation is not leaky ReLU");
  if (IsNan(options.slope)) return LW_INVALID(call.op(), "slope is NaN");
  return call.Bounds(options.min, options.max);
}

const char* CodeOption(const lw_conv2d_options& options) {
  return options.codes != nullptr         ? "codes"
         : options.code_bits != 8         ? "code_bits"
         : options.code_levels != nullptr ? "code_levels"
         : !IsOne(options.code_scale)     ? "code_scale"
         : options.code_zero_point != 0   ? "code_zero_point"
                                          : nullptr;
}

lw_status PerChannel(const Call& call, const char* name, const lw_tensor* tensor, bool may_be_i32,
                     int64_t channels, Operand& operand) {
  if (tensor == nullptr) return LW_OK;
  lw_dtype dtype = tensor->dtype;
  if (!may_be_i32 || dtype != LW_I32) LW_TRY(call.FloatType(name, tensor, dtype));
  LW_TRY(call.Input(name, tensor, dtype, operand));
  return operand.count == 1 && tensor->rank <= 1 ? LW_OK : call.Shape(operand, {channels});
}

lw_status CheckExtents(const Call& call, const Operand& filter) {
  LW_TRY(call.Rank(filter, 4));
  const int64_t* shape = filter->shape;
  if (shape[1] == 0 || shape[2] == 0 || *std::max_element(shape, shape + 4) > INT32_MAX) {
    return LW_INVALID(call.op(), "%s is %s, but a kernel cannot be empty, nor an extent reach 2^31",
                      filter.name, ShapeText(*filter.tensor).c_str());
  }
  if (SaturatingProduct(shape[1] * shape[2], Max(shape[3], 1)) > INT32_MAX) {
    return LW_INVALID(call.op(), "%s is %s, but an output's taps and weights must be below 2^31",
                      filter.name, ShapeText(*filter.tensor).c_str());
  }
  return LW_OK;
}

}  // namespace lw_internal::conv
