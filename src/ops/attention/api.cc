#include <cinttypes>

#include "core/call.h"
#include "core/float_bits.h"
#include "lanewise/attention.h"
#include "ops/attention/problem.h"

using namespace lw_internal;
using namespace lw_internal::attention;

namespace {

enum Axis { kBatch, kHead, kLength, kWidth };

/// Scratch holds a block of whole keys and values.
constexpr int64_t kMaxWidth = 1 << 20;

int64_t Extent(const Operand& operand, Axis axis) {
  const int own = axis - (4 - operand->rank);
  return own < 0 ? 1 : operand->shape[own];
}

Heads HeadsOf(const Operand& operand) {
  if (operand.tensor == nullptr) return {};
  if (operand.count == 0) return {{nullptr, 0, 0, operand->dtype}, 0, 0};
  const int64_t bytes = ElementBytes(operand->dtype);
  return {tile::AsMatrix(*operand.tensor, 4), BroadcastStride(*operand.tensor, 4, kBatch) * bytes,
          BroadcastStride(*operand.tensor, 4, kHead) * bytes};
}

lw_status CheckShapes(const Call& call, const Operand& q, const Operand& k, const Operand& v,
                      const Operand& y) {
  if (q->rank < 2 || q->rank > 4)
    return LW_INVALID(call.op(), "q has rank %d but must have 2, 3 or 4", q->rank);
  for (const Operand* other : {&k, &v, &y}) LW_TRY(call.Rank(*other, q->rank));
  const int64_t heads = Extent(q, kHead), key_heads = Extent(k, kHead);
  const auto has_batch = [&](const Operand& x) {
    return Extent(x, kBatch) == 1 || Extent(x, kBatch) == Extent(q, kBatch);
  };
  const char* fault = nullptr;
  if (Extent(q, kWidth) != Extent(k, kWidth)) {
    fault = "q and k must have one width";
  } else if (Extent(v, kHead) != key_heads || Extent(v, kLength) != Extent(k, kLength)) {
    fault = "k and v must have the same heads and keys";
  } else if (heads != 0 && (key_heads == 0 || heads % key_heads != 0)) {
    fault = "the heads of k must divide those of q";
  } else if (!has_batch(k) || !has_batch(v)) {
    fault = "k and v must have the batch of q, or 1";
  }
  if (fault != nullptr) {
    return LW_INVALID(call.op(), "%s, but q is %s, k is %s and v is %s", fault,
                      ShapeText(*q.tensor).c_str(), ShapeText(*k.tensor).c_str(),
                      ShapeText(*v.tensor).c_str());
  }
  lw_tensor wanted = *q.tensor;
  wanted.shape[q->rank - 1] = Extent(v, kWidth);
  if (std::equal(wanted.shape, wanted.shape + wanted.rank, y->shape)) return LW_OK;
  return LW_INVALID(call.op(), "y is %s but must be %s", ShapeText(*y.tensor).c_str(),
                    ShapeText(wanted).c_str());
}

lw_status CheckNumbers(const char* op, const lw_attention_options& options) {
  if (MagnitudeBits(options.scale) == 0x7F800000) return LW_INVALID(op, "scale is infinite");
  if (options.window < 0)
    return LW_INVALID(op, "window is %" PRId64 ", which is negative", options.window);
  if (options.causal != 0 || (options.causal_offset == LW_ALIGN_ENDS && options.window == 0))
    return LW_OK;
  return LW_INVALID(op, "%s is set but causal is not",
                    options.window != 0 ? "window" : "causal_offset");
}

lw_status CheckMask(const Call& call, const lw_tensor* tensor, const Operand& q, const Operand& k,
                    Operand& mask) {
  if (tensor == nullptr) return LW_OK;
  if (tensor->dtype != LW_BOOL && !IsFloat(tensor->dtype))
    return call.RefuseType("mask", tensor->dtype, "bool, f32, f16 or bf16");
  LW_TRY(call.Input("mask", tensor, tensor->dtype, mask));
  lw_tensor scores = *q.tensor;
  scores.shape[q->rank - 1] = Extent(k, kLength);
  return call.Broadcasts(mask, {.tensor = &scores});
}

lw_status CheckRanges(const Call& call, const char* name, const lw_tensor* tensor, const Operand& q,
                      Operand& ranges) {
  if (tensor == nullptr) return LW_OK;
  LW_TRY(call.Input(name, tensor, LW_I32, ranges));
  return ranges->rank == 1 ? call.Shape(ranges, {2}) : call.Shape(ranges, {Extent(q, kBatch), 2});
}

}  // namespace

lw_status lw_attention(const lw_device* device, const lw_tensor* q_tensor,
                       const lw_tensor* k_tensor, const lw_tensor* v_tensor,
                       const lw_tensor* y_tensor, const lw_attention_options* given) {
  Call call("attention");
  lw_attention_options options;
  LW_TRY(call.Begin(device, given, options));
  LW_TRY(CheckNumbers(call.op(), options));
  Operand q, k, v, y, mask, key_ranges, query_ranges;
  const auto floats = [&](const char* name, const lw_tensor* tensor, Operand& operand) {
    lw_dtype dtype = 0;
    LW_TRY(call.FloatType(name, tensor, dtype));
    return &operand == &y ? call.Output(name, tensor, dtype, operand)
                          : call.Input(name, tensor, dtype, operand);
  };
  LW_TRY(floats("q", q_tensor, q));
  LW_TRY(floats("k", k_tensor, k));
  LW_TRY(floats("v", v_tensor, v));
  LW_TRY(floats("y", y_tensor, y));
  LW_TRY(CheckShapes(call, q, k, v, y));
  LW_TRY(CheckMask(call, options.mask, q, k, mask));
  LW_TRY(CheckRanges(call, "key_ranges", options.key_ranges, q, key_ranges));
  LW_TRY(CheckRanges(call, "query_ranges", options.query_ranges, q, query_ranges));
  for (const Operand* input : {&q, &k, &v, &mask, &key_ranges, &query_ranges})
    LW_TRY(call.Disjoint(y, *input));
  if (y.count == 0) return LW_OK;
  for (const Operand* input : {&q, &v}) {
    if (const int64_t width = Extent(*input, kWidth); width > kMaxWidth) {
      return LW_INVALID(call.op(), "the heads of %s are %" PRId64 " wide, above 2^20", input->name,
                        width);
    }
  }

  // These bounds are beyond any length, and leave room for sums.
  const Problem problem = {.batch = Extent(q, kBatch),
                           .key_heads = Extent(k, kHead),
                           .group = Extent(q, kHead) / Extent(k, kHead),
                           .queries = Extent(q, kLength),
                           .keys = Extent(k, kLength),
                           .width = Extent(q, kWidth),
                           .value_width = Extent(v, kWidth),
                           .q = HeadsOf(q),
                           .k = HeadsOf(k),
                           .v = HeadsOf(v),
                           .y = HeadsOf(y),
                           .mask = HeadsOf(mask),
                           .key_ranges = HeadsOf(key_ranges).first,
                           .query_ranges = HeadsOf(query_ranges).first,
                           .scale = options.scale,
                           .causal = options.causal != 0,
                           .aligns_ends = options.causal_offset == LW_ALIGN_ENDS,
                           .offset = std::clamp(options.causal_offset, -4 * kMaxSpan, 4 * kMaxSpan),
                           .window = Min(options.window, 8 * kMaxSpan),
                           .propagates_nan = options.propagate_nan != 0};
  return call.backend() != nullptr ? call.backend()->attention(call, problem)
                                   : RunOnCpu(call.device(), problem);
}
