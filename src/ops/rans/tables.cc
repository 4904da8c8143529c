#include "ops/rans/tables.h"

#include <algorithm>
#include <cinttypes>

namespace lw_internal::rans {
namespace {

class Table {
 public:
  Table(const Model& model, int64_t row)
      : cdf_(&model.cdfs.Integer(row, 0)),
        stride_(model.cdfs.stride),
        size_(model.sizes.dtype == 0 ? model.length : model.sizes.Integer(0, row)),
        offset_(model.offsets.dtype == 0 ? 0 : model.offsets.Integer(0, row)) {}

  int32_t operator[](int64_t i) const { return cdf_[i * stride_]; }
  int64_t size() const { return size_; }
  int64_t escape() const { return size_ - 2; }
  int32_t offset() const { return offset_; }

 private:
  const int32_t* cdf_;
  int64_t stride_, size_;
  int32_t offset_;
};

lw_status CheckTable(const char* op, const Model& model, int64_t row) {
  const Table table(model, row);
  if (table.size() < 2 || table.size() > model.length) {
    return LW_FAIL(LW_INVALID_DATA, op,
                   "row %" PRId64 " of cdfs has size %" PRId64 ", outside 2 to %" PRId64, row,
                   table.size(), model.length);
  }
  const int32_t total = 1 << model.precision, last = table[table.size() - 1];
  if (table[0] != 0 || last != total) {
    return LW_FAIL(LW_INVALID_DATA, op,
                   "row %" PRId64 " of cdfs runs from %d to %d, not from 0 to %d", row, table[0],
                   last, total);
  }
  for (int64_t i = 1; i < table.size(); ++i) {
    if (table[i] < table[i - 1])
      return LW_FAIL(LW_INVALID_DATA, op,
                     "cdfs[%" PRId64 ", %" PRId64 "] is below the entry before it", row, i);
  }
  if (table[table.escape()] != total) return LW_OK;
  return LW_FAIL(LW_INVALID_DATA, op,
                 "the last bin of row %" PRId64 " of cdfs is empty, but escapes need it", row);
}

}  // namespace

lw_status FindTableFault(const char* op, const Model& model) {
  constexpr int64_t kRecent = 1024;
  int32_t checked[kRecent];
  std::fill_n(checked, std::min<int64_t>(model.tables, kRecent), -1);
  for (int64_t i = 0; i < model.count; ++i) {
    const int32_t row = model.indexes.Integer(0, i);
    if (row < 0 || row >= model.tables) {
      return LW_FAIL(LW_INVALID_DATA, op,
                     "indexes[%" PRId64 "] is %d, but cdfs has %" PRId64 " rows", i, row,
                     model.tables);
    }
    int32_t& recent = checked[row % kRecent];
    if (recent != row) LW_TRY(CheckTable(op, model, recent = row));
  }
  return LW_OK;
}

void FindTableRuns(const Model& given, int64_t first, int64_t count, Runs& runs, int64_t at) {
  const Model model = given;
  const int shift = kSlotBits - model.precision;
  for (int64_t i = 0; i < count; ++i) {
    const Table table(model, model.indexes.Integer(0, first + i));
    const int32_t symbol = model.symbols.Integer(0, first + i);
    const int64_t bin = int64_t{symbol} - table.offset();
    if (bin >= 0 && bin < table.escape() && table[bin + 1] > table[bin]) {
      runs.end[at + i] = (table[bin + 1] - table[bin]) << shift;
      runs.shift[at + i] = table[bin] << shift;
    } else {
      runs.end[at + i] = (table[table.escape()] << shift) - kSlots;
      runs.shift[at + i] = static_cast<int32_t>(Distance(symbol, table.offset()));
    }
  }
}

bool DecodeByTables(const Model& given, int64_t first, int64_t count, Reader& reader) {
  const Model model = given;
  const int shift = kSlotBits - model.precision;
  for (int64_t i = first; i < first + count; ++i) {
    const int32_t row = model.indexes.Integer(0, i);
    if (row < 0 || row >= model.tables) return false;
    const Table table(model, row);
    if (table.size() < 2 || table.size() > model.length) return false;
    const int32_t slot = reader.states.low[reader.state], key = slot >> shift;
    int64_t bin = 0;
    for (int64_t bins = table.size() - 1; bins > 1; bins -= bins / 2)
      bin += table[bin + bins / 2] <= key ? bins / 2 : 0;
    const int32_t low = table[bin], high = table[bin + 1];
    if (low < 0 || low > key || high <= key || high > 1 << model.precision) return false;
    if (!reader.Take((high - low) << shift, slot - (low << shift))) return false;
    int32_t& symbol = model.symbols.Integer(0, i);
    symbol = static_cast<int32_t>(table.offset() + bin);
    if (bin == table.escape() && !reader.TakeEscaped(table.offset(), symbol)) return false;
  }
  return true;
}

}  // namespace lw_internal::rans
