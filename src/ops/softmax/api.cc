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
  if (!IsFinite(options.scale)) return LW_INVALID(call.op(), "scale is not finite");
  const int64_t count = call.DensePair(x_tensor, y_tensor, LW_F32);
  if (count != 0 && x_tensor->rank > 0 &&
      (options.axis == -1 || options.axis == x_tensor->rank - 1)) {
    int64_t rows = 1;
    for (int axis = 0; axis + 1 < x_tensor->rank; ++axis) rows *= x_tensor->shape[axis];
    return softmax::RunDenseOnCpu(call.device(), static_cast<const float*>(x_tensor->data),
                                  static_cast<float*>(y_tensor->data), rows,
                                  x_tensor->shape[x_tensor->rank - 1], options.scale);
  }
  Operand x, y;
  LW_TRY(call.InputAndOutput(x_tensor, y_tensor, LW_F32, x, y));
  LW_TRY(call.Axis(x, options.axis));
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
