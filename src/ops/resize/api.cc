#include "core/call.h"
#include "core/parallel.h"
#include "ops/resize/kernel.h"

using namespace lw_internal;
using namespace lw_internal::resize;

lw_status lw_resize2d(const lw_device* device, const lw_tensor* x_tensor, const lw_tensor* y_tensor,
                      const lw_resize2d_options* given) {
  const char* const op = "resize2d";
  Call call(op);
  lw_resize2d_options options;
  LW_TRY(call.Begin(device, given, options));
  LW_TRY(tile::CheckRange(op, "mode", options.mode, LW_NEAREST, LW_LINEAR));
  LW_TRY(tile::CheckRange(op, "coordinates", options.coordinates, LW_HALF_PIXEL, LW_ASYMMETRIC));
  Operand x, y;
  LW_TRY(tile::ReadImages(call, x_tensor, y_tensor, x, y));
  LW_TRY(call.Shape(y, {x->shape[0], y->shape[1], y->shape[2], x->shape[3]}));
  if (y.count == 0) return LW_OK;
  Problem p = {tile::ImageOf(x), tile::ImageOf(y),   x->shape[0], x->shape[3], {}, {},
               options.mode,     options.coordinates};
  for (int i = 1; i <= 2; ++i) {
    LW_TRY(tile::CheckRange(op, i == 1 ? "x's height" : "x's width", x->shape[i], 1));
    LW_TRY(tile::CheckRange(op, i == 1 ? "y's height" : "y's width", y->shape[i], 1));
    (i == 1 ? p.rows : p.cols) = tile::Axis{x->shape[i], y->shape[i], 0, 0, 0, 0};
  }
  if (const Backend* backend = call.backend()) return backend->resize(call, p);
  const Kernels& kernels = SelectKernels(call.device(), kBuilds);
  if (call.device().dry_run) return LW_OK;
  ForEachRange(call.device(), p.batch * p.rows.outputs, p.cols.outputs * p.channels,
               [&](int64_t begin, int64_t end) { kernels.resize(p, begin, end); });
  return LW_OK;
}
