#include <algorithm>

#include "core/call.h"
#include "lanewise/quantize.h"
#include "ops/quantize/problem.h"

namespace lw_internal::quantize {
namespace {

/// Dequantising takes sums as well as codes.
[[gnu::always_inline]] inline lw_status IntegerType(const Call& call, const lw_tensor* x,
                                                    lw_dtype& dtype) {
  dtype = x == nullptr ? LW_U8 : x->dtype;
  return IsByte(dtype) || dtype == LW_I32 ? LW_OK : call.RefuseType("x", dtype, "u8, i8 or i32");
}

/// Without an axis a vector lies along the last, unless the caller may have meant ONNX's axis 1.
lw_status ChooseAxis(const Call& call, const Operand& vector, const Operand& x, int32_t& axis) {
  if (axis != LW_NO_AXIS) return call.Axis(x, axis);
  axis = -1;
  LW_TRY(call.Axis(x, axis));
  const bool fits_both = vector.count == x->shape[axis] && axis > 1 && vector.count == x->shape[1];
  if (!fits_both || vector.count == 0) return LW_OK;
  return LW_INVALID(
      call.op(), "%s is %s, which fits both axis 1 and axis %d of x, %s; give the axis",
      vector.name, ShapeText(*vector.tensor).c_str(), axis, ShapeText(*x.tensor).c_str());
}

/// Gives a scale's or zero point's stride along each axis of x.
lw_status Spread(const Call& call, const Operand& parameter, const Operand& x, int32_t axis,
                 int64_t (&strides)[LW_MAX_RANK]) {
  if (parameter->rank == 1) {
    if (parameter.count == 1) return LW_OK;
    LW_TRY(ChooseAxis(call, parameter, x, axis));
    strides[axis] = parameter->strides[0];
    if (parameter->shape[0] == x->shape[axis]) return LW_OK;
    return LW_INVALID(call.op(), "%s is %s, which does not match axis %d of x, %s", parameter.name,
                      ShapeText(*parameter.tensor).c_str(), axis, ShapeText(*x.tensor).c_str());
  }
  LW_TRY(call.Broadcasts(parameter, x));
  for (int i = 0; i < x->rank; ++i) strides[i] = BroadcastStride(*parameter.tensor, x->rank, i);
  return LW_OK;
}

/// Checks each tensor by itself, and fills in all of the problem but its `elements`.
template <CallRoute kRoute>
[[gnu::always_inline]] inline lw_status Check(const Call& call, bool encodes, const lw_tensor* x,
                                              const lw_tensor* scale, const lw_tensor* y,
                                              const lw_quantize_linear_options& options,
                                              Problem& problem, Operand (&all)[kRoles]) {
  const lw_tensor* zero = options.zero_point;
  lw_dtype x_type = 0, y_type = 0, scale_type = 0;
  LW_TRY(encodes ? call.FloatType<kRoute>("x", x, x_type) : IntegerType(call, x, x_type));
  LW_TRY(encodes ? call.ByteType("y", y, y_type) : call.FloatType<kRoute>("y", y, y_type));
  LW_TRY(call.FloatType<kRoute>("scale", scale, scale_type));
  const lw_dtype code_type = encodes ? y_type : x_type;
  lw_dtype zero_type = zero == nullptr ? 0 : code_type;
  if (zero_type == LW_I32) return LW_INVALID(call.op(), "an i32 x takes no zero_point");
  LW_TRY(DescribeCodes(call.op(), "", code_type, options.bits, options.levels, problem.codes));
  if (options.levels != nullptr && zero != nullptr)
    LW_TRY(call.ByteType("zero_point", zero, zero_type));

  LW_TRY(call.Input<kRoute>("x", x, x_type, all[kX]));
  LW_TRY(call.Input<kRoute>("scale", scale, scale_type, all[kScale]));
  if (zero != nullptr) LW_TRY(call.Input<kRoute>("zero_point", zero, zero_type, all[kZeroPoint]));
  // A dense output cannot overlap itself.
  LW_TRY(kRoute == CallRoute::kShort ? call.Input<kRoute>("y", y, y_type, all[kY])
                                     : call.Output("y", y, y_type, all[kY]));
  const auto describe = [&](Role role, const lw_tensor* tensor, lw_dtype dtype) {
    problem.data[role] = tensor == nullptr ? nullptr : tensor->data;
    problem.dtypes[role] = dtype;
  };
  describe(kX, x, x_type);
  describe(kScale, scale, scale_type);
  describe(kZeroPoint, zero, zero_type);
  describe(kY, y, y_type);
  return LW_OK;
}

[[gnu::noinline]] lw_status RunGeneral(const Call call, bool encodes, const lw_tensor* x,
                                       const lw_tensor* scale, const lw_tensor* y,
                                       const lw_quantize_linear_options options) {
  Problem problem;
  Operand all[kRoles];
  LW_TRY(Check<CallRoute::kGeneral>(call, encodes, x, scale, y, options, problem, all));
  LW_TRY(call.SameShape(all[kY], all[kX]));
  int64_t strides[kRoles][LW_MAX_RANK] = {};
  for (const Role role : {kX, kScale, kZeroPoint, kY}) {
    if (all[role].tensor == nullptr) continue;
    if (role != kY) LW_TRY(call.Disjoint(all[kY], all[role]));
    if (role == kX || role == kY) {
      std::copy_n(all[role]->strides, x->rank, strides[role]);
    } else {
      LW_TRY(Spread(call, all[role], all[kX], options.axis, strides[role]));
    }
  }
  if (all[kY].count == 0) return LW_OK;
  ForEachAxisInMemoryOrder(*y, [&](int axis) {
    problem.elements.Push(y->shape[axis], {strides[kX][axis], strides[kScale][axis],
                                           strides[kZeroPoint][axis], strides[kY][axis]});
  });
  return call.backend() != nullptr ? call.backend()->quantize(call, problem)
                                   : RunOnCpu(call.device(), problem);
}

/// A few dense elements with one scale and one zero point go to the kernel without a plan.
[[gnu::always_inline]] inline bool TryShortRoute(const Call& call, bool encodes, const lw_tensor* x,
                                                 const lw_tensor* scale, const lw_tensor* y,
                                                 const lw_quantize_linear_options& options) {
  constexpr CallRoute kShort = CallRoute::kShort;
  const auto is_single = [](const lw_tensor* t) {
    return t == nullptr || t->rank == 0 || (t->rank == 1 && t->shape[0] == 1);
  };
  if (!is_single(scale) || !is_single(options.zero_point)) return false;
  Problem problem;
  Operand all[kRoles];
  if (Check<kShort>(call, encodes, x, scale, y, options, problem, all) != LW_OK) return false;
  const int64_t count = all[kY].count;
  // Together, these three say that x and y have one shape.
  if (x->rank != y->rank || all[kX].count != count ||
      call.Broadcasts<kShort>(all[kX], all[kY]) != LW_OK)
    return false;
  const auto overlaps = [&](const Operand& input) {
    return call.Disjoint<kShort>(all[kY], input) != LW_OK;
  };
  if (count > kFewElements || overlaps(all[kX]) || overlaps(all[kScale]) ||
      overlaps(all[kZeroPoint]))
    return false;
  RunFewOnCpu(call.device(), problem, count);
  return true;
}

template <bool kEncodes>
[[gnu::always_inline]] inline lw_status Run(const lw_device* device, const lw_tensor* x,
                                            const lw_tensor* scale, const lw_tensor* y,
                                            const lw_quantize_linear_options* given) {
  Call call(kEncodes ? "quantize_linear" : "dequantize_linear");
  lw_quantize_linear_options options;
  LW_TRY(call.Begin(device, given, options));
  if (TryShortRoute(call, kEncodes, x, scale, y, options)) return LW_OK;
  return RunGeneral(call, kEncodes, x, scale, y, options);
}

}  // namespace
}  // namespace lw_internal::quantize

lw_status lw_quantize_linear(const lw_device* device, const lw_tensor* x, const lw_tensor* scale,
                             const lw_tensor* y, const lw_quantize_linear_options* options) {
  return lw_internal::quantize::Run<true>(device, x, scale, y, options);
}

lw_status lw_dequantize_linear(const lw_device* device, const lw_tensor* x, const lw_tensor* scale,
                               const lw_tensor* y, const lw_quantize_linear_options* options) {
  return lw_internal::quantize::Run<false>(device, x, scale, y, options);
}
