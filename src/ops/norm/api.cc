#include "core/call.h"
#include "core/float_bits.h"
#include "lanewise/norm.h"
#include "ops/norm/problem.h"

using namespace lw_internal;

namespace {

/// Lays `operand` out as one row of `x`, and returns its data, or null if it is absent.
float* AsRow(const Operand& operand, const Operand& x, int first_axis, RowLayout& row) {
  if (operand.tensor == nullptr) return nullptr;
  for (int axis = first_axis; axis < x->rank; ++axis) {
    row.Push(x->shape[axis], {BroadcastStride(*operand.tensor, x->rank, axis)});
  }
  return static_cast<float*>(operand->data);
}

}  // namespace

lw_status lw_layer_norm(const lw_device* device, const lw_tensor* x_tensor,
                        const lw_tensor* y_tensor, const lw_layer_norm_options* given) {
  Call call("layer_norm");
  lw_layer_norm_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand x, y, weight, bias;
  LW_TRY(call.InputAndOutput(x_tensor, y_tensor, LW_F32, x, y));
  LW_TRY(call.Axis(x, options.axis));
  LW_TRY(call.OptionalInput("weight", options.weight, LW_F32, weight));
  LW_TRY(call.OptionalInput("bias", options.bias, LW_F32, bias));
  for (const Operand* operand : {&weight, &bias}) {
    LW_TRY(call.Broadcasts(*operand, x, options.axis));
    LW_TRY(call.Disjoint(y, *operand));
  }
  if (!IsFinite(options.eps)) return LW_INVALID(call.op(), "eps is not finite");
  if (IsNegative(options.eps)) return LW_INVALID(call.op(), "eps is negative");
  if (y.count == 0) return LW_OK;

  norm::Problem problem;
  problem.x = AsRow(x, x, options.axis, problem.x_row);
  problem.y = AsRow(y, x, options.axis, problem.y_row);
  problem.weight = AsRow(weight, x, options.axis, problem.weight_row);
  problem.bias = AsRow(bias, x, options.axis, problem.bias_row);
  for (int axis = 0; axis < options.axis; ++axis) {
    problem.rows.Push(x->shape[axis], {x->strides[axis], y->strides[axis]});
  }
  problem.length = problem.x_row.count();
  problem.eps = options.eps;
  return norm::RunOnCpu(call.device(), problem);
}
