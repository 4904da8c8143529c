#include <cinttypes>

#include "core/call.h"
#include "core/parallel.h"
#include "ops/gguf/kernel.h"

using namespace lw_internal;
using namespace lw_internal::gguf;

lw_status lw_quantize_q8_0(const lw_device* device, const lw_tensor* x_tensor,
                           const lw_tensor* y_tensor, const lw_gguf_options* given) {
  constexpr Format kFormat = Describe(LW_Q8_0);
  Call call("quantize_q8_0");
  lw_gguf_options options;
  LW_TRY(call.Begin(device, given, options));
  lw_dtype dtype = 0;
  Operand x, y;
  LW_TRY(call.FloatType("x", x_tensor, dtype));
  LW_TRY(call.Input("x", x_tensor, dtype, x));
  LW_TRY(call.Output("y", y_tensor, LW_U8, y));
  const int last = x->rank - 1;
  if (last < 0 || x->shape[last] % kFormat.length != 0)
    return LW_INVALID(call.op(), "x is %s, but its rows must be whole blocks of 32",
                      ShapeText(*x_tensor).c_str());
  const int64_t blocks = x->shape[last] / kFormat.length;
  lw_tensor wanted = *x_tensor;
  wanted.shape[last] = blocks * kFormat.bytes;
  LW_TRY(call.ShapeLike(y, wanted));
  LW_TRY(call.Disjoint(y, x));
  if (x.count == 0) return LW_OK;

  Rounding p = {tile::AsMatrix(*x_tensor, std::max(x->rank, 2)),
                tile::AsMatrix(*y_tensor, std::max(x->rank, 2)),
                {}};
  for (int axis = 0; axis < last; ++axis)
    p.blocks.Push(x->shape[axis], {BroadcastStride(*x_tensor, x->rank, axis) * p.x.element(),
                                   BroadcastStride(*y_tensor, x->rank, axis)});
  if (blocks > 1)
    p.blocks.Push(blocks, {kFormat.length * p.x.col_stride, kFormat.bytes * p.y.col_stride});
  if (const Backend* backend = call.backend()) return backend->quantize_q8_0(call, p);
  const Kernels& kernels = SelectKernels(call.device(), kBuilds);
  if (call.device().dry_run) return LW_OK;
  ForEachRange(
      call.device(), p.blocks.count(), 2 * kFormat.length, [&](int64_t begin, int64_t end) {
        p.blocks.ForEachBatch(begin, end, kRun, [&](const Nest<2>::Steps& at, int64_t count) {
          kernels.round_blocks(p, at, count);
        });
      });
  return LW_OK;
}
