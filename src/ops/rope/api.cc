#include <cinttypes>
#include <cmath>

#include "core/call.h"
#include "core/float_bits.h"
#include "core/float_mode.h"
#include "lanewise/rope.h"
#include "ops/rope/problem.h"

using namespace lw_internal;
using namespace lw_internal::rope;

namespace {

lw_status CheckNumbers(const char* op, const lw_rope_options& options, int64_t width,
                       float& scale) {
  const DefaultFloatMode mode;
  scale = static_cast<float>(options.scale);
  if (!(options.base > 0 && options.base < HUGE_VAL))
    return LW_INVALID(op, "base is %g but must be finite and above zero", options.base);
  if (!IsFinite(scale)) return LW_INVALID(op, "scale is %g, which is no finite f32", options.scale);
  if (options.rotated < 0 || options.rotated > width || options.rotated % 2 != 0) {
    return LW_INVALID(op,
                      "rotated is %" PRId64 " but must be even, and at most the width of %" PRId64,
                      options.rotated, width);
  }
  if (options.rotated != 0 || width % 2 == 0) return LW_OK;
  return LW_INVALID(op, "the rows of x have %" PRId64 " elements, which make no pairs", width);
}

lw_status CheckFactors(const Call& call, const lw_tensor* tensor, int64_t pairs, Operand& factors) {
  if (tensor == nullptr) return LW_OK;
  if (tensor->dtype != LW_F32 && tensor->dtype != LW_F64)
    return call.RefuseType("factors", tensor->dtype, "f32 or f64");
  LW_TRY(call.Input("factors", tensor, tensor->dtype, factors));
  return call.Shape(factors, {pairs});
}

}  // namespace

lw_status lw_rope(const lw_device* device, const lw_tensor* x_tensor,
                  const lw_tensor* positions_tensor, const lw_tensor* y_tensor,
                  const lw_rope_options* given) {
  Call call("rope");
  lw_rope_options options;
  LW_TRY(call.Begin(device, given, options));
  lw_dtype dtype = 0;
  Operand x, y, positions, factors;
  LW_TRY(call.FloatType("x", x_tensor, dtype));
  LW_TRY(call.InputAndOutput(x_tensor, y_tensor, dtype, x, y));
  if (x->rank == 0) return LW_INVALID(call.op(), "x has rank 0 but needs at least 1");
  lw_tensor rows = *x_tensor;
  const int64_t width = x->shape[--rows.rank],
                pairs = (options.rotated != 0 ? options.rotated : width) / 2;
  float scale = 1;
  LW_TRY(CheckNumbers(call.op(), options, width, scale));
  LW_TRY(call.Input("positions", positions_tensor, LW_I32, positions));
  LW_TRY(call.Broadcasts(positions, {.tensor = &rows}));
  LW_TRY(CheckFactors(call, options.factors, pairs, factors));
  LW_TRY(call.Disjoint(y, positions));
  LW_TRY(call.Disjoint(y, factors));
  if (x.count == 0) return LW_OK;

  const int rank = std::max(x->rank, 2);
  Problem p = {tile::AsMatrix(*x_tensor, rank),
               tile::AsMatrix(*y_tensor, rank),
               static_cast<const int32_t*>(positions->data),
               {},
               width,
               pairs,
               options.interleaved != 0,
               options.base,
               factors.count != 0 ? tile::AsMatrix(*options.factors, 2) : tile::Matrix(),
               scale};
  for (const bool shares : {false, true}) {
    for (int axis = 0; axis < rows.rank; ++axis) {
      const int64_t step = BroadcastStride(*positions_tensor, rows.rank, axis);
      if ((step == 0) != shares) continue;
      p.rows.Push(x->shape[axis],
                  {BroadcastStride(*x_tensor, x->rank, axis) * p.x.element(),
                   BroadcastStride(*y_tensor, x->rank, axis) * p.x.element(), step});
    }
  }
  return call.backend() != nullptr ? call.backend()->rope(call, p) : RunOnCpu(call.device(), p);
}
