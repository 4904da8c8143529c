#include <cinttypes>

#include "core/call.h"
#include "lanewise/reduce.h"
#include "ops/top_k/problem.h"

using namespace lw_internal;
using namespace lw_internal::top_k;

lw_status lw_top_k(const lw_device* device, const lw_tensor* x_tensor,
                   const lw_tensor* values_tensor, const lw_tensor* indices_tensor,
                   const lw_top_k_options* given) {
  Call call("top_k");
  lw_top_k_options options;
  LW_TRY(call.Begin(device, given, options));
  lw_dtype dtype = 0;
  Operand x, values, indices;
  LW_TRY(call.FloatType("x", x_tensor, dtype));
  LW_TRY(call.Input("x", x_tensor, dtype, x));
  LW_TRY(call.Axis(x, options.axis));
  LW_TRY(call.Output("indices", indices_tensor, LW_I32, indices));
  LW_TRY(call.Rank(indices, x->rank));
  const int64_t length = x->shape[options.axis], k = indices->shape[options.axis];
  lw_tensor wanted = *x_tensor;
  wanted.shape[options.axis] = k;
  LW_TRY(call.ShapeLike(indices, wanted));
  if (values_tensor != nullptr) {
    LW_TRY(call.Output("values", values_tensor, dtype, values));
    LW_TRY(call.ShapeLike(values, wanted));
    LW_TRY(call.Disjoint(values, x));
  }
  LW_TRY(call.Disjoint(indices, x));
  LW_TRY(call.Disjoint(indices, values));
  if (k > length)
    return LW_INVALID(call.op(), "k is %" PRId64 ", but the axis of x has %" PRId64 " elements", k,
                      length);
  if (length > INT32_MAX)
    return LW_INVALID(call.op(), "the axis of x has %" PRId64 " elements, which i32 cannot count",
                      length);
  if (indices.count == 0) return LW_OK;

  const auto stride = [&](const lw_tensor* tensor, int axis) {
    return tensor == nullptr
               ? 0
               : BroadcastStride(*tensor, x->rank, axis) * ElementBytes(tensor->dtype);
  };
  const auto row = [&](const lw_tensor* tensor) {
    if (tensor == nullptr) return tile::Matrix();
    return tile::Matrix{static_cast<char*>(tensor->data), 0, stride(tensor, options.axis),
                        tensor->dtype};
  };
  Problem p = {row(x_tensor),        row(values_tensor), row(indices_tensor), {}, length, k,
               options.smallest != 0};
  for (int axis = 0; axis < x->rank; ++axis) {
    if (axis == options.axis) continue;
    p.rows.Push(x->shape[axis], {stride(x_tensor, axis), stride(values_tensor, axis),
                                 stride(indices_tensor, axis)});
  }
  return call.backend() != nullptr ? call.backend()->top_k(call, p) : RunOnCpu(call.device(), p);
}
