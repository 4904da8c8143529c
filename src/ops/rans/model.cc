#include "ops/rans/model.h"

#include <cinttypes>

#include "core/float_bits.h"
#include "core/scalars.h"
#include "ops/rans/stream.h"
#include "ops/rans/tables.h"

namespace lw_internal::rans {
namespace {

class ModelReader {
 public:
  ModelReader(const Call& call, const Operand& output) : call_(call), output_(output) {}

  /// Its last axis must broadcast to `cols`.
  lw_status Read(const char* name, const lw_tensor* tensor, bool integer, int most_rank,
                 int64_t cols, Rows& rows) const {
    lw_dtype dtype = LW_I32;
    Operand operand;
    if (!integer) LW_TRY(call_.FloatType(name, tensor, dtype));
    LW_TRY(call_.Input(name, tensor, dtype, operand));
    LW_TRY(call_.Disjoint(output_, operand));
    const int64_t last = tensor->rank == 0 ? 1 : tensor->shape[tensor->rank - 1];
    if (tensor->rank > most_rank || (last != 1 && last != cols)) {
      return LW_INVALID(call_.op(), "%s is %s, which does not broadcast to %s%" PRId64, name,
                        ShapeText(*tensor).c_str(), most_rank == 2 ? "Kx" : "", cols);
    }
    rows = {tensor->data, dtype, BroadcastStride(*tensor, 2, 0), BroadcastStride(*tensor, 2, 1)};
    // An empty tensor's pointer and strides may be anything.
    if (operand.count == 0) rows.row_stride = rows.stride = 0;
    return LW_OK;
  }

  lw_status ReadMixture(const lw_rans_model& given, Model& model) const {
    if (given.indexes != nullptr || given.cdfs != nullptr || given.sizes != nullptr ||
        given.offsets != nullptr)
      return LW_INVALID(call_.op(), "the model has tables, but its family is a mixture");
    const auto read = [&](const char* name, const lw_tensor* tensor, Rows& rows) {
      LW_TRY(Read(name, tensor, false, 2, model.count, rows));
      const int64_t own = tensor->rank == 2 ? tensor->shape[0] : 1;
      if (own < 1 || own > LW_RANS_MAX_COMPONENTS) {
        return LW_INVALID(call_.op(), "%s is %s, but a mixture has 1 to %d components", name,
                          ShapeText(*tensor).c_str(), LW_RANS_MAX_COMPONENTS);
      }
      if (own != 1 && model.components != 1 && own != model.components) {
        return LW_INVALID(call_.op(), "%s is %s, but the mixture has %" PRId64 " components", name,
                          ShapeText(*tensor).c_str(), model.components);
      }
      model.components = std::max(model.components, own);
      return lw_status{LW_OK};
    };
    if (given.means != nullptr) LW_TRY(read("means", given.means, model.means));
    LW_TRY(read("scales", given.scales, model.scales));
    return given.weights == nullptr ? LW_OK : read("weights", given.weights, model.weights);
  }

  lw_status ReadTables(const lw_rans_model& given, Model& model) const {
    if (given.means != nullptr || given.scales != nullptr || given.weights != nullptr)
      return LW_INVALID(call_.op(),
                        "the model has a mixture's parameters, but its family is tables");
    if (given.precision < 1 || given.precision > kSlotBits)
      return LW_INVALID(call_.op(), "precision is %d, outside 1 to %d", given.precision, kSlotBits);
    Operand cdfs;
    LW_TRY(call_.Describe("cdfs", given.cdfs, LW_I32, cdfs));
    LW_TRY(call_.Rank(cdfs, 2));
    model.precision = given.precision;
    model.tables = cdfs->shape[0];
    model.length = cdfs->shape[1];
    if (Most(model.tables, model.length) > INT32_MAX) {
      return LW_INVALID(call_.op(), "cdfs is %s, but its rows and length must be below 2^31",
                        ShapeText(*given.cdfs).c_str());
    }
    LW_TRY(Read("cdfs", given.cdfs, true, 2, model.length, model.cdfs));
    LW_TRY(Read("indexes", given.indexes, true, 1, model.count, model.indexes));
    if (given.sizes != nullptr)
      LW_TRY(Read("sizes", given.sizes, true, 1, model.tables, model.sizes));
    return given.offsets == nullptr
               ? LW_OK
               : Read("offsets", given.offsets, true, 1, model.tables, model.offsets);
  }

 private:
  const Call& call_;
  const Operand& output_;
};

lw_status CheckParameter(const char* op, const Model& model, const char* name, const Rows& rows,
                         int64_t i) {
  for (int64_t k = 0; rows.dtype != 0 && k < model.components; ++k) {
    const float value = ReadFloat(rows.data, rows.dtype, k * rows.row_stride + i * rows.stride);
    const bool is_nan = MagnitudeBits(value) > 0x7F800000;
    if (!is_nan && (&rows == &model.means || !IsNegative(value))) continue;
    const char* fault = is_nan ? "NaN" : "negative";
    if (model.components == 1)
      return LW_FAIL(LW_INVALID_DATA, op, "%s[%" PRId64 "] is %s", name, i, fault);
    return LW_FAIL(LW_INVALID_DATA, op, "%s[%" PRId64 ", %" PRId64 "] is %s", name, k, i, fault);
  }
  return LW_OK;
}

}  // namespace

lw_status CheckResult(const Call& call, const char* name, const void* result) {
  if (call.device().dry_run) return LW_OK;
  if (result == nullptr) return LW_INVALID(call.op(), "%s is null", name);
  return call.backend() == nullptr
             ? LW_OK
             : call.backend()->check_memory(call.op(), call.device(), name, result);
}

lw_status CheckHome(const Call& call, const char* name, const Device& home) {
  const lw_location here = call.device().location;
  if (home.location.kind == here.kind && home.location.index == here.index) return LW_OK;
  return LW_INVALID(call.op(), "the %s was made for another device", name);
}

lw_status ReadModel(const Call& call, const lw_tensor* symbols_tensor, bool decodes,
                    const lw_rans_model* given, const Operand& stream, Model& model) {
  if (given == nullptr) return LW_INVALID(call.op(), "model is null");
  lw_rans_model all;
  LW_TRY(ReadOptions(call.op(), given, all));
  Operand symbols;
  LW_TRY(decodes ? call.Output("symbols", symbols_tensor, LW_I32, symbols)
                 : call.Input("symbols", symbols_tensor, LW_I32, symbols));
  LW_TRY(call.Rank(symbols, 1));
  if (symbols.count > kMaxSymbols) {
    return LW_INVALID(call.op(), "a stream holds at most 2^48 symbols, not %" PRId64,
                      symbols.count);
  }
  LW_TRY(call.Disjoint(symbols, stream));
  model = {};
  model.family = all.family;
  model.count = symbols.count;
  model.components = 1;
  model.symbols = {symbols->data, LW_I32, 0, symbols.count > 1 ? symbols->strides[0] : 1};
  const ModelReader reader(call, decodes ? symbols : stream);
  if (all.family == LW_TABLES) return reader.ReadTables(all, model);
  if (all.family == LW_GAUSSIAN || all.family == LW_LOGISTIC) return reader.ReadMixture(all, model);
  return LW_INVALID(call.op(), "family is %d, which names none", all.family);
}

lw_status FindFault(const char* op, const Model& model) {
  if (model.family == LW_TABLES) return FindTableFault(op, model);
  for (int64_t i = 0; i < model.count; ++i) {
    LW_TRY(CheckParameter(op, model, "means", model.means, i));
    LW_TRY(CheckParameter(op, model, "scales", model.scales, i));
    LW_TRY(CheckParameter(op, model, "weights", model.weights, i));
  }
  return LW_OK;
}

}  // namespace lw_internal::rans
