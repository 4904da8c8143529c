#include <algorithm>

#include "core/call.h"
#include "core/float_bits.h"
#include "lanewise/softmax.h"
#include "ops/softmax/problem.h"

namespace lw_internal::softmax {
namespace {

lw_status CheckMask(const Call& call, const lw_tensor* tensor, const Operand& x, const Operand& y,
                    Operand& mask) {
  if (tensor == nullptr) return LW_OK;
  const lw_dtype dtype = tensor->dtype;
  if (dtype != LW_BOOL && !IsFloat(dtype)) {
    return call.RefuseType("mask", dtype, "bool, f32, f16 or bf16");
  }
  LW_TRY(call.Input("mask", tensor, dtype, mask));
  LW_TRY(call.Broadcasts(mask, x));
  return call.Disjoint(y, mask);
}

lw_status SetCausal(const Call& call, const lw_softmax_options& options, const Operand& x,
                    Problem& problem) {
  problem.causal = options.causal != 0;
  problem.first_seen = x->shape[options.axis];
  if (!problem.causal) {
    if (options.causal_offset == LW_ALIGN_ENDS) return LW_OK;
    return LW_INVALID(call.op(), "causal_offset is set but causal is not");
  }
  if (x->rank < 2) return LW_INVALID(call.op(), "causal needs two axes, but x has rank 1");
  if (options.axis != x->rank - 1) {
    return LW_INVALID(call.op(), "causal needs the last axis, but axis is %d", options.axis);
  }
  const int64_t queries = x->shape[x->rank - 2], keys = x->shape[x->rank - 1];
  const bool aligned = options.causal_offset == LW_ALIGN_ENDS;
  problem.first_seen =
      1 + (aligned ? keys - queries : std::clamp(options.causal_offset, -queries, keys));
  return LW_OK;
}

lw_status CheckAndRun(const Call& call, Result result, const lw_tensor* x_tensor,
                      const lw_tensor* y_tensor, lw_softmax_options& options) {
  lw_dtype dtype = 0;
  Operand x, y, mask;
  int64_t y_strides[LW_MAX_RANK];
  LW_TRY(call.FloatType("x", x_tensor, dtype));
  if (result == Result::kLogSumExp) {
    LW_TRY(call.Input("x", x_tensor, dtype, x));
    LW_TRY(call.Output("y", y_tensor, dtype, y));
    LW_TRY(call.Axis(x, options.axis));
    LW_TRY(call.Reduces(y, x, options.axis, options.axis + 1, y_strides));
    LW_TRY(call.Disjoint(y, x));
  } else {
    LW_TRY(call.InputAndOutput(x_tensor, y_tensor, dtype, x, y));
    LW_TRY(call.Axis(x, options.axis));
    std::copy_n(y->strides, LW_MAX_RANK, y_strides);
  }
  LW_TRY(CheckMask(call, options.mask, x, y, mask));
  Problem problem;
  LW_TRY(SetCausal(call, options, x, problem));
  if (y.count == 0) return LW_OK;

  const bool masked = mask.tensor != nullptr && x.count != 0;
  const auto strides = [&](int axis) -> Rows::Steps {
    if (x->shape[axis] == 1) return {};
    return {x.count != 0 ? x->strides[axis] : 0, y_strides[axis],
            masked ? BroadcastStride(*mask.tensor, x->rank, axis) : 0,
            problem.causal && axis == x->rank - 2 ? 1 : 0};
  };
  // Rows that are neighbours in memory become neighbours in the loops.
  ForEachAxisInMemoryOrder(
      x.count != 0 ? *x.tensor : lw_dense_tensor(nullptr, dtype, x->rank, x->shape), [&](int axis) {
        if (axis != options.axis) problem.rows.Push(x->shape[axis], strides(axis));
      });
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

[[gnu::always_inline]] inline lw_status Run(const char* op, Result result, const lw_device* device,
                                            const lw_tensor* x, const lw_tensor* y,
                                            const lw_softmax_options* given) {
  Call call(op);
  lw_softmax_options options;
  LW_TRY(call.Begin(device, given, options));
  if (!IsFinite(options.scale)) return LW_INVALID(op, "scale is not finite");
  if (result == Result::kSoftmax && options.mask == nullptr && options.zero_masked_rows == 0 &&
      options.causal == 0 && options.causal_offset == LW_ALIGN_ENDS) {
    const int64_t count = call.DensePair(x, y, LW_F32);
    if (count != 0 && count <= kFewElements && x->rank > 0 &&
        (options.axis == -1 || options.axis == x->rank - 1)) {
      return RunFewOnCpu(call.device(), static_cast<const float*>(x->data),
                         static_cast<float*>(y->data), count, x->shape[x->rank - 1], options.scale);
    }
  }
  return CheckAndRun(call, result, x, y, options);
}

}  // namespace
}  // namespace lw_internal::softmax

using lw_internal::softmax::Result;
using lw_internal::softmax::Run;

lw_status lw_softmax(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                     const lw_softmax_options* options) {
  return Run("softmax", Result::kSoftmax, device, x, y, options);
}

lw_status lw_log_softmax(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                         const lw_softmax_options* options) {
  return Run("log_softmax", Result::kLogSoftmax, device, x, y, options);
}

lw_status lw_logsumexp(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                       const lw_softmax_options* options) {
  return Run("logsumexp", Result::kLogSumExp, device, x, y, options);
}
