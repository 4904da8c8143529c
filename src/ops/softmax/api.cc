#include <algorithm>

#include "core/call.h"
#include "core/float_bits.h"
#include "lanewise/softmax.h"
#include "ops/softmax/problem.h"
#include "ops/softmax/tiny.h"

namespace lw_internal::softmax {
namespace {

lw_status CheckMask(const Call& call, const lw_tensor* tensor, const Operand& x, const Operand& y) {
  const lw_dtype dtype = tensor->dtype;
  if (dtype != LW_BOOL && !IsFloat(dtype)) {
    return call.RefuseType("mask", dtype, "bool, f32, f16 or bf16");
  }
  Operand mask;
  LW_TRY(call.Input("mask", tensor, dtype, mask));
  LW_TRY(call.Broadcasts(mask, x));
  return call.Disjoint(y, mask);
}

[[gnu::always_inline]] inline lw_status CheckCausal(const Call& call,
                                                    const lw_softmax_options& options,
                                                    const Operand& x) {
  if (options.causal == 0) {
    if (options.causal_offset == LW_ALIGN_ENDS) return LW_OK;
    return LW_INVALID(call.op(), "causal_offset is set but causal is not");
  }
  if (x->rank < 2) return LW_INVALID(call.op(), "causal needs two axes, but x has rank 1");
  if (options.axis != x->rank - 1) {
    return LW_INVALID(call.op(), "causal needs the last axis, but axis is %d", options.axis);
  }
  return LW_OK;
}

/// How many keys query 0 sees.
int64_t FirstVisible(const lw_softmax_options& options, const Operand& x) {
  const int64_t keys = x->shape[options.axis];
  if (options.causal == 0) return keys;
  const int64_t queries = x->shape[x->rank - 2];
  const bool aligned = options.causal_offset == LW_ALIGN_ENDS;
  return 1 + (aligned ? keys - queries : std::clamp(options.causal_offset, -queries, keys));
}

/// Runs a call that has passed its checks. `y_strides` has y's stride along each axis of x.
lw_status Run(const Call& call, Result result, const Operand& x, const Operand& y,
              const int64_t* y_strides, const lw_softmax_options& options) {
  if (y.count == 0) return LW_OK;
  const lw_dtype dtype = x->dtype;
  const lw_tensor* mask = options.mask;
  Problem problem;
  problem.causal = options.causal != 0;
  problem.first_visible = FirstVisible(options, x);
  const bool masked = mask != nullptr && x.count != 0;
  const auto strides = [&](int axis) -> Rows::Steps {
    if (x->shape[axis] == 1) return {};
    return {x.count != 0 ? x->strides[axis] : 0, y_strides[axis],
            masked ? BroadcastStride(*mask, x->rank, axis) : 0,
            problem.causal && axis == x->rank - 2 ? 1 : 0};
  };
  const auto push = [&](int axis) {
    if (axis != options.axis) problem.rows.Push(x->shape[axis], strides(axis));
  };
  // Rows that are neighbours in memory become neighbours in the loops.
  if (x->rank > 2 && x.count != 0) {
    ForEachAxisInMemoryOrder(*x.tensor, push);
  } else {
    for (int axis = 0; axis < x->rank; ++axis) push(axis);
  }
  problem.op = call.op();
  problem.result = result;
  problem.data[kX] = x->data;
  problem.data[kY] = y->data;
  problem.data[kMask] = masked ? mask->data : nullptr;
  problem.dtypes[kX] = problem.dtypes[kY] = dtype;
  problem.dtypes[kMask] = masked ? mask->dtype : 0;
  problem.length = x->shape[options.axis];
  std::copy_n(strides(options.axis).begin(), 3, problem.steps);
  problem.scale = options.scale;
  problem.zero_masked_rows = options.zero_masked_rows != 0;
  return call.backend() != nullptr ? call.backend()->softmax(call, problem)
                                   : RunOnCpu(call.device(), problem);
}

/// Only log-sum-exp fills in `reduced_strides`, with y's stride along each axis of x.
template <CallRoute kRoute>
[[gnu::always_inline]] inline lw_status Check(const Call& call, Result result,
                                              const lw_tensor* x_tensor, const lw_tensor* y_tensor,
                                              lw_softmax_options& options, Operand& x, Operand& y,
                                              int64_t (&reduced_strides)[LW_MAX_RANK]) {
  if (!IsFinite(options.scale)) return LW_INVALID(call.op(), "scale is not finite");
  lw_dtype dtype = 0;
  LW_TRY(call.FloatType<kRoute>("x", x_tensor, dtype));
  if (result == Result::kLogSumExp) {
    LW_TRY(call.Input<kRoute>("x", x_tensor, dtype, x));
    // A dense output cannot overlap itself.
    LW_TRY(kRoute == CallRoute::kShort ? call.Input<kRoute>("y", y_tensor, dtype, y)
                                       : call.Output("y", y_tensor, dtype, y));
    LW_TRY(call.Axis(x, options.axis));
    LW_TRY(call.Reduces(y, x, options.axis, options.axis + 1, reduced_strides));
    LW_TRY(call.Disjoint<kRoute>(y, x));
  } else {
    LW_TRY(call.InputAndOutput<kRoute>(x_tensor, y_tensor, dtype, x, y));
    LW_TRY(call.Axis(x, options.axis));
  }
  if (options.mask != nullptr)
    LW_TRY(kRoute == CallRoute::kShort ? kDeclined : CheckMask(call, options.mask, x, y));
  return CheckCausal(call, options, x);
}

[[gnu::noinline]] lw_status RunGeneral(const lw_device* device, const lw_tensor* x_tensor,
                                       const lw_tensor* y_tensor, const lw_softmax_options* given,
                                       const char* op, Result result) {
  Call call(op);
  lw_softmax_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand x, y;
  int64_t reduced_strides[LW_MAX_RANK];
  LW_TRY(
      Check<CallRoute::kGeneral>(call, result, x_tensor, y_tensor, options, x, y, reduced_strides));
  return Run(call, result, x, y, result == Result::kLogSumExp ? reduced_strides : y->strides,
             options);
}

[[gnu::always_inline]] inline lw_status Softmax(const char* op, Result result,
                                                const lw_device* device, const lw_tensor* x_tensor,
                                                const lw_tensor* y_tensor,
                                                const lw_softmax_options* given) {
  Call call(op);
  lw_softmax_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand x, y;
  int64_t unused[LW_MAX_RANK];
  if (options.causal == 0 && options.zero_masked_rows == 0 &&
      Check<CallRoute::kShort>(call, result, x_tensor, y_tensor, options, x, y, unused) == LW_OK &&
      x.count <= kTinyElements && options.axis == x->rank - 1) {
    RunTinyOnCpu(call.device(), result, static_cast<const float*>(x->data),
                 static_cast<float*>(y->data), x.count, x->shape[options.axis], options.scale);
    return LW_OK;
  }
  return RunGeneral(device, x_tensor, y_tensor, given, op, result);
}

/// These two share one copy of the short route, which keeps a program that calls softmax small.
[[gnu::noinline]] lw_status Logarithm(const lw_device* device, const lw_tensor* x,
                                      const lw_tensor* y, const lw_softmax_options* given,
                                      bool reduces) {
  return Softmax(reduces ? "logsumexp" : "log_softmax",
                 reduces ? Result::kLogSumExp : Result::kLogSoftmax, device, x, y, given);
}

}  // namespace
}  // namespace lw_internal::softmax

using namespace lw_internal::softmax;

lw_status lw_softmax(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                     const lw_softmax_options* options) {
  return Softmax("softmax", Result::kSoftmax, device, x, y, options);
}

lw_status lw_log_softmax(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                         const lw_softmax_options* options) {
  return Logarithm(device, x, y, options, false);
}

lw_status lw_logsumexp(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                       const lw_softmax_options* options) {
  return Logarithm(device, x, y, options, true);
}
