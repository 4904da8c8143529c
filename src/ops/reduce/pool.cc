#include "lanewise/image.h"
#include "ops/reduce/cpu.h"

namespace lw_internal::reduce {
namespace {

using tile::CheckRange;

lw_status ReadAxis(const char* op, const lw_pool2d_options& o, const Operand& x, int i,
                   PoolAxis& axis) {
  const int64_t inputs = x->shape[i + 1], after = o.padding[i + 2];
  const int64_t window = o.window[i] == 0 ? Max(inputs, 1) : o.window[i];
  LW_TRY(CheckRange(op, "window", window, 1));
  axis = {{inputs, 0, window, o.stride[i] == 0 ? window : o.stride[i], o.dilation[i], o.padding[i]},
          inputs,
          o.count_include_pad != 0};
  LW_TRY(CountWindows(op, i, after, axis, o.ceil_mode != 0));
  LW_TRY(CheckRange(op, "padding", Max(axis.before, after), 0, axis.span() - 1));
  if (axis.counts_before) axis.counted_end += after;
  return LW_OK;
}

lw_status Pool(const char* op, Kind kind, const lw_device* device, const lw_tensor* x_tensor,
               const lw_tensor* y_tensor, const lw_pool2d_options* given) {
  Call call(op);
  lw_pool2d_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand x, y;
  LW_TRY(tile::ReadImages(call, x_tensor, y_tensor, x, y));
  Pooling p = {kind, tile::ImageOf(x), tile::ImageOf(y), x->shape[0], x->shape[3], {}, {}};
  LW_TRY(ReadAxis(op, options, x, 0, p.rows));
  LW_TRY(ReadAxis(op, options, x, 1, p.cols));
  LW_TRY(call.Shape(y, {p.batch, p.rows.outputs, p.cols.outputs, p.channels}));
  if (y.count == 0) return LW_OK;
  return call.backend() != nullptr ? call.backend()->pool(call, p) : PoolOnCpu(call, p);
}

}  // namespace
}  // namespace lw_internal::reduce

using namespace lw_internal::reduce;

lw_status lw_max_pool2d(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                        const lw_pool2d_options* options) {
  return Pool("max_pool2d", Kind::kMax, device, x, y, options);
}

lw_status lw_avg_pool2d(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                        const lw_pool2d_options* options) {
  return Pool("avg_pool2d", Kind::kSum, device, x, y, options);
}
