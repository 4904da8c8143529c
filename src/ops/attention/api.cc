#include <cinttypes>

#include "core/call.h"
#include "core/float_bits.h"
#include "core/float_mode.h"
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

/// In elements, even if the rows are in Q8_0.
int64_t Width(const Operand& operand) {
  const int64_t extent = Extent(operand, kWidth);
  return operand->dtype == LW_U8 ? extent / kBlockBytes * kCodes : extent;
}

lw_status CheckCache(const Call& call, const char* name, const lw_tensor* tensor, Operand& cache) {
  const lw_dtype dtype = tensor == nullptr ? LW_F32 : tensor->dtype;
  if (!IsFloat(dtype) && dtype != LW_U8)
    return call.RefuseType(name, dtype, "f32, f16 or bf16, or u8 for Q8_0");
  LW_TRY(call.Input(name, tensor, dtype, cache));
  if (dtype != LW_U8 || Extent(cache, kWidth) % kBlockBytes == 0) return LW_OK;
  return LW_INVALID(call.op(),
                    "the rows of %s have %" PRId64 " bytes, but Q8_0's blocks have 34 each", name,
                    Extent(cache, kWidth));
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
  if (Width(q) != Width(k)) {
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
  wanted.shape[q->rank - 1] = Width(v);
  return call.ShapeLike(y, wanted);
}

/// Also counts each sequence's keys.
lw_status CheckPages(const Call& call, const lw_attention_options& options, const Operand& q,
                     const Operand& k, Operand& pages, int64_t& keys) {
  const int64_t size = options.page_size, slots = keys = Extent(k, kLength);
  if (options.pages == nullptr)
    return size == 1 ? LW_OK : LW_INVALID(call.op(), "page_size is set but pages is not");
  LW_TRY(call.Input("pages", options.pages, LW_I32, pages));
  if (pages->rank != 1) LW_TRY(call.Rank(pages, 2));
  const int64_t count = pages->shape[pages->rank - 1];
  if (pages->rank == 2) LW_TRY(call.Shape(pages, {Extent(q, kBatch), count}));
  if (size < 1 || (count != 0 && size > slots))
    return LW_INVALID(call.op(), "page_size is %" PRId64 ", but the cache has %" PRId64 " slots",
                      size, slots);
  keys = SaturatingProduct(count, size);
  return keys <= kMaxSpan ? LW_OK : LW_INVALID(call.op(), "the pages hold too many keys to count");
}

lw_status CheckSinks(const Call& call, const lw_tensor* tensor, const Operand& q, Operand& sinks) {
  if (tensor == nullptr) return LW_OK;
  lw_dtype dtype = 0;
  LW_TRY(call.FloatType("sinks", tensor, dtype));
  LW_TRY(call.Input("sinks", tensor, dtype, sinks));
  return call.Shape(sinks, {Extent(q, kHead)});
}

lw_status CheckCap(const char* op, double given, float& cap) {
  const DefaultFloatMode mode;
  cap = static_cast<float>(given);
  if (given == 0 || (cap > 0 && IsFinite(cap))) return LW_OK;
  return LW_INVALID(op, "soft_cap is %g but must be zero, or a finite f32 above that", given);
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

lw_status CheckMask(const Call& call, const lw_tensor* tensor, const Operand& q, int64_t keys,
                    Operand& mask) {
  if (tensor == nullptr) return LW_OK;
  if (tensor->dtype != LW_BOOL && !IsFloat(tensor->dtype))
    return call.RefuseType("mask", tensor->dtype, "bool, f32, f16 or bf16");
  LW_TRY(call.Input("mask", tensor, tensor->dtype, mask));
  lw_tensor scores = *q.tensor;
  scores.shape[q->rank - 1] = keys;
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
  Operand q, k, v, y, mask, key_ranges, query_ranges, pages, sinks;
  int64_t keys = 0;
  float soft_cap = 0;
  LW_TRY(CheckCap(call.op(), options.soft_cap, soft_cap));
  const auto floats = [&](const char* name, const lw_tensor* tensor, Operand& operand) {
    lw_dtype dtype = 0;
    LW_TRY(call.FloatType(name, tensor, dtype));
    return &operand == &y ? call.Output(name, tensor, dtype, operand)
                          : call.Input(name, tensor, dtype, operand);
  };
  LW_TRY(floats("q", q_tensor, q));
  LW_TRY(CheckCache(call, "k", k_tensor, k));
  LW_TRY(CheckCache(call, "v", v_tensor, v));
  LW_TRY(floats("y", y_tensor, y));
  LW_TRY(CheckShapes(call, q, k, v, y));
  LW_TRY(CheckPages(call, options, q, k, pages, keys));
  LW_TRY(CheckSinks(call, options.sinks, q, sinks));
  LW_TRY(CheckMask(call, options.mask, q, keys, mask));
  LW_TRY(CheckRanges(call, "key_ranges", options.key_ranges, q, key_ranges));
  LW_TRY(CheckRanges(call, "query_ranges", options.query_ranges, q, query_ranges));
  for (const Operand* input : {&q, &k, &v, &mask, &key_ranges, &query_ranges, &pages, &sinks})
    LW_TRY(call.Disjoint(y, *input));
  if (y.count == 0) return LW_OK;
  for (const Operand* input : {&q, &v}) {
    if (const int64_t width = Width(*input); width > kMaxWidth) {
      return LW_INVALID(call.op(), "the heads of %s are %" PRId64 " wide, above 2^20", input->name,
                        width);
    }
  }

  // These bounds are beyond any length, and leave room for sums.
  const Problem problem = {.batch = Extent(q, kBatch),
                           .key_heads = Extent(k, kHead),
                           .group = Extent(q, kHead) / Extent(k, kHead),
                           .queries = Extent(q, kLength),
                           .keys = keys,
                           .width = Extent(q, kWidth),
                           .value_width = Width(v),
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
                           .propagates_nan = options.propagate_nan != 0,
                           .pages = HeadsOf(pages).first,
                           .sinks = HeadsOf(sinks).first,
                           .page_size = options.page_size,
                           .cache_pages = Extent(k, kLength) / options.page_size,
                           .soft_cap = soft_cap};
  return call.backend() != nullptr ? call.backend()->attention(call, problem)
                                   : RunOnCpu(call.device(), problem);
}
