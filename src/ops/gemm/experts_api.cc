#include <cinttypes>
#include <utility>

#include "core/packed.h"
#include "lanewise/gemm.h"
#include "ops/gemm/experts.h"

using namespace lw_internal;
using namespace lw_internal::gemm;

namespace {

/// Checks b, and describes its first expert and where the others lie.
lw_status OpenExperts(const Call& call, const lw_tensor* tensor, const Operand& c, Experts& e) {
  Problem& p = e.each;
  Operand b;
  if (tensor == nullptr || tensor->dtype != LW_PACKED) {
    lw_dtype dtype = 0;
    LW_TRY(call.FloatType("b", tensor, dtype));
    LW_TRY(call.Input("b", tensor, dtype, b));
    LW_TRY(call.Rank(b, 3));
    LW_TRY(call.Shape(b, {e.picks.experts = b->shape[0], p.k, p.n}));
    p.of[kB] = b.count == 0 ? Matrix{nullptr, 0, 0, dtype} : AsMatrix(*tensor, 3);
    if (b.count != 0) e.picks.expert_bytes = BroadcastStride(*tensor, 3, 0) * ElementBytes(dtype);
    return call.Disjoint(c, b);
  }
  Packed packed;
  LW_TRY(OpenPacked(call, "b", tensor, b, packed));
  if (packed.layout.kind != LW_PACKED_QUANTIZED)
    return LW_INVALID(call.op(), "b is %s, but must be plain or quantised",
                      KindText(packed.layout.kind));
  p.quantized = packed.layout.As<QuantizedLayout>();
  if (p.quantized.k != p.k || p.n == 0 || p.n % p.quantized.width != 0 ||
      p.quantized.n % p.n != 0) {
    return LW_INVALID(call.op(),
                      "b is %s, but must hold experts of [%" PRId64 ", %" PRId64
                      "] side by side, with a multiple of 16 columns each",
                      ShapeText(*tensor).c_str(), p.k, p.n);
  }
  e.picks.experts = std::exchange(p.quantized.n, p.n) / p.n;
  e.picks.expert_bytes = BodyBytes(p.quantized);
  p.of[kB] = {const_cast<char*>(packed.body), 0, 0, LW_F32};
  p.packed_width = p.quantized.width;
  p.packed_k = p.k;
  return call.Disjoint(c, packed.memory);
}

}  // namespace

lw_status lw_gemm_experts(const lw_device* device, const lw_tensor* a_tensor,
                          const lw_tensor* b_tensor, const lw_tensor* ids_tensor,
                          const lw_tensor* c_tensor, const lw_gemm_experts_options* given) {
  Call call("gemm_experts");
  lw_gemm_experts_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand a, ids, c;
  lw_dtype a_type = 0, c_type = 0;
  LW_TRY(call.FloatType("a", a_tensor, a_type));
  LW_TRY(call.Input("a", a_tensor, a_type, a));
  LW_TRY(call.Input("ids", ids_tensor, LW_I32, ids));
  LW_TRY(call.FloatType("c", c_tensor, c_type));
  LW_TRY(call.Output("c", c_tensor, c_type, c));
  LW_TRY(call.Rank(ids, 2));
  LW_TRY(call.Rank(c, 3));
  if (a->rank != 2) LW_TRY(call.Rank(a, 3));
  const int64_t tokens = ids->shape[0], picks = ids->shape[1], k = a->shape[a->rank - 1];
  LW_TRY(a->rank == 2 ? call.Shape(a, {tokens, k})
                      : call.Shape(a, {tokens, a->shape[1] == 1 ? 1 : picks, k}));
  LW_TRY(call.Shape(c, {tokens, picks, c->shape[2]}));
  LW_TRY(call.Disjoint(c, a));
  LW_TRY(call.Disjoint(c, ids));
  Experts e = {};
  Problem& p = e.each;
  p.m = picks;
  p.n = c->shape[2];
  p.k = k;
  p.packed_k = -1;
  LW_TRY(OpenExperts(call, b_tensor, c, e));
  if (c.count == 0) return LW_OK;
  if (k > kMaxK) return LW_INVALID(call.op(), "k is %" PRId64 ", above 2^40", k);

  e.picks.ids = AsMatrix(*ids_tensor, 2);
  p.of[kA] = k == 0 ? Matrix{nullptr, 0, 0, a_type} : AsMatrix(*a_tensor, a->rank);
  p.of[kC] = AsMatrix(*c_tensor, 3);
  if (a->rank == 2) p.of[kA].row_stride = 0;
  p.batches.Push(tokens,
                 {k == 0 ? 0 : BroadcastStride(*a_tensor, a->rank, 0) * ElementBytes(a_type), 0,
                  BroadcastStride(*c_tensor, 3, 0) * ElementBytes(c_type)});
  return call.backend() != nullptr ? call.backend()->gemm_experts(call, e)
                                   : RunExpertsOnCpu(call.device(), e);
}
