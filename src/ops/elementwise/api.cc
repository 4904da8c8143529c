#include <cstdlib>

#include "core/call.h"
#include "lanewise/elementwise.h"
#include "ops/elementwise/problem.h"

namespace lw_internal::elementwise {
namespace {

lw_status Apply(const char* op, Function function, const lw_device* device,
                const lw_tensor* x_tensor, const lw_tensor* y_tensor,
                const lw_elementwise_options* given) {
  Call call(op);
  lw_elementwise_options options;
  LW_TRY(call.Begin(device, given, options));
  if (const int64_t count = call.DensePair(x_tensor, y_tensor, LW_F32); count != 0) {
    return RunDenseOnCpu(call.device(), function, static_cast<const float*>(x_tensor->data),
                         static_cast<float*>(y_tensor->data), count);
  }
  Operand x, y;
  LW_TRY(call.InputAndOutput(x_tensor, y_tensor, LW_F32, x, y));
  if (y.count == 0) return LW_OK;

  // Any order gives the same bits, so follow y's memory.
  int axes[LW_MAX_RANK];
  int count = 0;
  for (int axis = 0; axis < y->rank; ++axis) {
    if (y->shape[axis] == 1) continue;
    int i = count++;
    for (; i > 0 && std::abs(y->strides[axes[i - 1]]) < std::abs(y->strides[axis]); --i) {
      axes[i] = axes[i - 1];
    }
    axes[i] = axis;
  }
  Problem problem;
  problem.function = function;
  problem.x = static_cast<const float*>(x->data);
  problem.y = static_cast<float*>(y->data);
  for (int i = 0; i < count; ++i) {
    problem.elements.Push(y->shape[axes[i]], {x->strides[axes[i]], y->strides[axes[i]]});
  }
  return RunOnCpu(call.device(), problem);
}

}  // namespace
}  // namespace lw_internal::elementwise

using namespace lw_internal::elementwise;

lw_status lw_exp(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                 const lw_elementwise_options* options) {
  return Apply("exp", Function::kExp, device, x, y, options);
}

lw_status lw_erf(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                 const lw_elementwise_options* options) {
  return Apply("erf", Function::kErf, device, x, y, options);
}

lw_status lw_gelu(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                  const lw_elementwise_options* options) {
  return Apply("gelu", Function::kGelu, device, x, y, options);
}
