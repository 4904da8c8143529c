#include <cinttypes>

#include "core/float_mode.h"
#include "core/packed.h"
#include "lanewise/rabitq.h"
#include "ops/rabitq/problem.h"

using namespace lw_internal;
using namespace lw_internal::rabitq;

namespace {

tile::Matrix MatrixOf(const Operand& operand) {
  return operand.count == 0 ? tile::Matrix() : tile::AsMatrix(*operand.tensor, 2);
}

/// The two calls that take queries. `second` is the bounds, or else the indices.
lw_status Run(const char* op, bool searches, const lw_device* device, const lw_tensor* codes_tensor,
              const lw_tensor* queries_tensor, const lw_tensor* values_tensor,
              const lw_tensor* second_tensor, const lw_rabitq_options* given) {
  Call call(op);
  lw_rabitq_options options;
  LW_TRY(call.Begin(device, given, options));
  if (options.metric != LW_SQUARED_DISTANCE && options.metric != LW_INNER_PRODUCT)
    return LW_INVALID(op, "metric is %" PRId64 ", which is no metric", options.metric);
  const DefaultFloatMode mode;
  if (!(options.deviations >= 0))
    return LW_INVALID(op, "deviations is %g but must be zero or more", options.deviations);
  Operand codes, queries, values, second;
  Packed packed;
  LW_TRY(OpenPacked(call, "codes", codes_tensor, codes, packed));
  if (packed.layout.kind != LW_PACKED_RABITQ)
    return LW_INVALID(op, "codes is %s, and not from rabitq_encode", KindText(packed.layout.kind));
  const auto layout = packed.layout.As<RabitqLayout>();

  lw_dtype dtype = 0;
  LW_TRY(call.FloatType("queries", queries_tensor, dtype));
  LW_TRY(call.Input("queries", queries_tensor, dtype, queries));
  if (queries->rank != 1) LW_TRY(call.Rank(queries, 2));
  const int last = queries->rank - 1;
  if (queries->shape[last] != layout.dimensions) {
    return LW_INVALID(op, "the queries have %" PRId64 " dimensions but the codes have %" PRId64,
                      queries->shape[last], layout.dimensions);
  }
  if (!searches || values_tensor != nullptr)
    LW_TRY(call.Output(searches ? "values" : "y", values_tensor, LW_F32, values));
  if (searches || second_tensor != nullptr)
    LW_TRY(call.Output(searches ? "indices" : "bounds", second_tensor, searches ? LW_I32 : LW_F32,
                       second));
  if (searches) LW_TRY(call.Rank(second, queries->rank));
  lw_tensor wanted = *queries_tensor;
  const int64_t k = wanted.shape[last] = searches ? second->shape[last] : layout.count;
  for (const Operand* output : {&values, &second}) {
    if (output->tensor == nullptr) continue;
    LW_TRY(call.ShapeLike(*output, wanted));
    LW_TRY(call.Disjoint(*output, queries));
    LW_TRY(call.Disjoint(*output, packed.memory));
  }
  LW_TRY(call.Disjoint(second, values));
  if (k > layout.count)
    return LW_INVALID(op, "k is %" PRId64 ", but there are %" PRId64 " vectors", k, layout.count);
  if (queries.count == 0 || k == 0) return LW_OK;

  const Problem p = {{layout, packed.body},
                     MatrixOf(queries),
                     queries.count / layout.dimensions,
                     options.metric == LW_INNER_PRODUCT,
                     static_cast<float>(options.deviations),
                     MatrixOf(values),
                     searches ? tile::Matrix() : MatrixOf(second),
                     searches ? MatrixOf(second) : tile::Matrix(),
                     searches ? k : 0};
  return call.backend() != nullptr ? call.backend()->rabitq(call, p) : RunOnCpu(call, p);
}

}  // namespace

lw_status lw_rabitq_encode(const lw_device* device, const lw_tensor* vectors_tensor, void* buffer,
                           size_t* bytes, lw_tensor* codes, const lw_rabitq_encode_options* given) {
  Call call("rabitq_encode");
  lw_rabitq_encode_options options;
  LW_TRY(call.Begin(device, given, options));
  if (options.bits < 1 || options.bits > 8)
    return LW_INVALID(call.op(), "bits is %" PRId64 " but must be 1 to 8", options.bits);
  Packer packer(call, buffer, bytes, codes);
  Operand vectors, centre;
  lw_dtype dtype = 0;
  LW_TRY(call.FloatType("vectors", vectors_tensor, dtype));
  LW_TRY(packer.Input("vectors", vectors_tensor, dtype, vectors));
  LW_TRY(call.Rank(vectors, 2));
  const RabitqLayout layout = {vectors->shape[0], vectors->shape[1], options.seed,
                               static_cast<int32_t>(options.bits), 0};
  if (BodyBytes(layout) < 0) {
    return LW_INVALID(call.op(),
                      "vectors is %s, but must be under 2^31 vectors of 1 to 2^20 dimensions",
                      ShapeText(*vectors_tensor).c_str());
  }
  if (options.centre != nullptr) {
    LW_TRY(call.FloatType("centre", options.centre, dtype));
    LW_TRY(packer.Input("centre", options.centre, dtype, centre));
    LW_TRY(call.Shape(centre, {layout.dimensions}));
  }
  LW_TRY(packer.Begin(AnyLayout::Of(layout), {&vectors, &centre}));
  if (const bool plans = call.device().dry_run; plans || !packer.measures()) {
    // A dry run has not checked the strides.
    const Encoding encoding = {{layout, plans ? nullptr : packer.body()},
                               plans ? tile::Matrix() : MatrixOf(vectors),
                               plans ? tile::Matrix() : MatrixOf(centre)};
    LW_TRY(call.backend() != nullptr ? call.backend()->rabitq_encode(call, encoding)
                                     : EncodeOnCpu(call, encoding));
  }
  return packer.End(AnyLayout::Of(layout));
}

lw_status lw_rabitq_distances(const lw_device* device, const lw_tensor* codes,
                              const lw_tensor* queries, const lw_tensor* y, const lw_tensor* bounds,
                              const lw_rabitq_options* options) {
  return Run("rabitq_distances", false, device, codes, queries, y, bounds, options);
}

lw_status lw_rabitq_search(const lw_device* device, const lw_tensor* codes,
                           const lw_tensor* queries, const lw_tensor* values,
                           const lw_tensor* indices, const lw_rabitq_options* options) {
  return Run("rabitq_search", true, device, codes, queries, values, indices, options);
}
