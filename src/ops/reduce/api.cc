#include <bitset>
#include <cinttypes>

#include "lanewise/reduce.h"
#include "ops/reduce/cpu.h"

namespace lw_internal::reduce {
namespace {

using Axes = std::bitset<LW_MAX_RANK>;

lw_status ReadAxes(const Call& call, const lw_reduce_options& options, const Operand& x,
                   Axes& axes) {
  if (options.axes == nullptr) {
    if (options.axis_count != 0)
      return LW_INVALID(call.op(), "axis_count is set, but axes is null");
    axes.set();
  }
  for (size_t i = 0; i < options.axis_count; ++i) {
    int32_t axis = options.axes[i];
    LW_TRY(call.Axis(x, axis));
    if (axes[static_cast<size_t>(axis)]) return LW_INVALID(call.op(), "axes has %d twice", axis);
    axes[static_cast<size_t>(axis)] = true;
  }
  return LW_OK;
}

/// Checks y's shape, and gives its stride along each axis of x that is kept.
lw_status MatchAxes(const Call& call, const Operand& x, const Operand& y, Axes axes,
                    int64_t (&strides)[LW_MAX_RANK]) {
  lw_tensor wanted = {};
  for (int axis = 0; axis < x->rank; ++axis) {
    const bool is_reduced = axes[static_cast<size_t>(axis)];
    if (is_reduced && y->rank != x->rank) continue;
    strides[axis] = wanted.rank < y->rank ? y->strides[wanted.rank] : 0;
    wanted.shape[wanted.rank++] = is_reduced ? 1 : x->shape[axis];
  }
  if (std::equal(wanted.shape, wanted.shape + wanted.rank, y->shape, y->shape + y->rank))
    return LW_OK;
  return LW_INVALID(call.op(), "y is %s but must be %s", ShapeText(*y.tensor).c_str(),
                    ShapeText(wanted).c_str());
}

lw_status Reduce(const char* op, Kind kind, bool divides, const lw_device* device,
                 const lw_tensor* x_tensor, const lw_tensor* y_tensor,
                 const lw_reduce_options* given) {
  Call call(op);
  lw_reduce_options options;
  LW_TRY(call.Begin(device, given, options));
  lw_dtype x_type = 0, y_type = LW_I32;
  Operand x, y;
  LW_TRY(call.FloatType("x", x_tensor, x_type));
  LW_TRY(call.Input("x", x_tensor, x_type, x));
  if (kind != Kind::kArgmax) LW_TRY(call.FloatType("y", y_tensor, y_type));
  LW_TRY(call.Output("y", y_tensor, y_type, y));
  Axes axes;
  int64_t y_strides[LW_MAX_RANK] = {};
  LW_TRY(ReadAxes(call, options, x, axes));
  LW_TRY(MatchAxes(call, x, y, axes, y_strides));
  LW_TRY(call.Disjoint(y, x));
  if (y.count == 0) return LW_OK;

  lw_tensor view = *x_tensor;
  if (x.count == 0) std::ranges::fill(view.strides, 0);  // Those have had no check.
  Problem p = {kind, x->data, y->data, x_type, y_type};
  for (int axis = 0; axis < x->rank; ++axis) {
    if (axes[static_cast<size_t>(axis)]) p.elements.Push(x->shape[axis], {view.strides[axis]});
  }
  ForEachAxisInMemoryOrder(view, [&](int axis) {
    if (!axes[static_cast<size_t>(axis)])
      p.outputs.Push(x->shape[axis], {view.strides[axis], y_strides[axis]});
  });
  const int64_t length = p.elements.count();
  if (kind != Kind::kSum && length == 0) return LW_INVALID(op, "the reduced axes of x are empty");
  if (kind == Kind::kArgmax && length > INT32_MAX)
    return LW_INVALID(op, "the reduced axes hold %" PRId64 " elements, which is beyond i32",
                      length);
  if (divides) p.divisor = length;
  return call.backend() != nullptr ? call.backend()->reduce(call, p) : RunOnCpu(call, p);
}

}  // namespace
}  // namespace lw_internal::reduce

#define LW_REDUCTION(name, kind, divides)                                              \
  lw_status lw_##name(const lw_device* device, const lw_tensor* x, const lw_tensor* y, \
                      const lw_reduce_options* options) {                              \
    using namespace lw_internal::reduce;                                               \
    return Reduce(#name, Kind::kind, divides, device, x, y, options);                  \
  }

LW_REDUCTION(sum, kSum, false)
LW_REDUCTION(mean, kSum, true)
LW_REDUCTION(max, kMax, false)
LW_REDUCTION(min, kMin, false)
LW_REDUCTION(argmax, kArgmax, false)
