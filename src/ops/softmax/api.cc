#include "core/call.h"
#include "core/float_bits.h"
#include "lanewise/softmax.h"
#include "ops/softmax/problem.h"

using namespace lw_internal;

lw_status lw_softmax(const lw_device* device, const lw_tensor* x_tensor, const lw_tensor* y_tensor,
                     const lw_softmax_options* given) {
  Call call("softmax");
  lw_softmax_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand x, y;
  LW_TRY(call.InputAndOutput(x_tensor, y_tensor, LW_F32, x, y));
  LW_TRY(call.Axis(x, options.axis));
  if (!IsFinite(options.scale)) return LW_INVALID(call.op(), "scale is not finite");
  if (y.count == 0) return LW_OK;

  softmax::Problem problem;
  problem.x = static_cast<const float*>(x->data);
  problem.y = static_cast<float*>(y->data);
  for (int axis = 0; axis < x->rank; ++axis) {
    if (axis != options.axis)
      problem.rows.Push(x->shape[axis], {x->strides[axis], y->strides[axis]});
  }
  problem.length = x->shape[options.axis];
  problem.x_row.Push(problem.length, {x->strides[options.axis]});
  problem.y_row.Push(problem.length, {y->strides[options.axis]});
  problem.scale = options.scale;
  return softmax::RunOnCpu(call.device(), problem);
}
