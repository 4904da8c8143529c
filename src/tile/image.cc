#include "tile/image.h"

#include <cinttypes>

#include "core/call.h"

namespace lw_internal::tile {

Image ImageOf(const Operand& operand) {
  if (operand.tensor == nullptr) return {};
  Image image = {static_cast<char*>(operand->data), operand->dtype};
  for (int axis = 0; axis < 4 && operand.count != 0; ++axis)
    image.strides[axis] = BroadcastStride(*operand.tensor, 4, axis) * ElementBytes(image.dtype);
  return image;
}

lw_status ReadImages(const Call& call, const lw_tensor* x_tensor, const lw_tensor* y_tensor,
                     Operand& x, Operand& y) {
  lw_dtype dtype = 0;
  LW_TRY(call.FloatType("x", x_tensor, dtype));
  LW_TRY(call.Input("x", x_tensor, dtype, x));
  LW_TRY(call.Rank(x, 4));
  LW_TRY(call.FloatType("y", y_tensor, dtype));
  LW_TRY(call.Output("y", y_tensor, dtype, y));
  LW_TRY(call.Rank(y, 4));
  return call.Disjoint(y, x);
}

lw_status CheckRange(const char* op, const char* name, int64_t value, int64_t low, int64_t high) {
  if (value >= low && value <= high) return LW_OK;
  return LW_INVALID(op, "%s is %" PRId64 ", outside %" PRId64 " to %" PRId64, name, value, low,
                    high);
}

lw_status CheckAxis(const char* op, const Axis& axis, int64_t after) {
  LW_TRY(CheckRange(op, "stride", axis.stride, 1));
  LW_TRY(CheckRange(op, "dilation", axis.dilation, 1));
  LW_TRY(CheckRange(op, "padding", axis.before, 0));
  return CheckRange(op, "padding", after, 0);
}

lw_status CountWindows(const char* op, int index, int64_t after, Axis& axis, bool overhangs) {
  LW_TRY(CheckAxis(op, axis, after));
  const int64_t padded = axis.inputs + axis.before + after;
  const int64_t room = padded + (overhangs ? axis.stride - 1 : 0) - axis.span();
  axis.outputs = room >= 0 ? room / axis.stride + 1 : 0;
  if (overhangs) axis.outputs = Min(axis.outputs, CeilDiv(axis.inputs + axis.before, axis.stride));
  if (axis.outputs != 0 || axis.inputs == 0) return LW_OK;
  return LW_INVALID(op,
                    "the kernel spans %" PRId64 " %s, but x has only %" PRId64 " with its padding",
                    axis.span(), index == 0 ? "rows" : "columns", padded);
}

}  // namespace lw_internal::tile
