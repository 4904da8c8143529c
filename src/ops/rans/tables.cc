#include "ops/rans/tables.h"

#include <algorithm>
#include <cinttypes>

namespace lw_internal::rans {
namespace {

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
  for (int64_t i = 0; i < count; ++i) {
    Table(model, model.indexes.Integer(0, first + i))
        .FindRun(model.symbols.Integer(0, first + i), runs.end[at + i], runs.shift[at + i]);
  }
}

bool DecodeByTables(const Model& given, int64_t first, int64_t count, Reader& reader) {
  const Model model = given;
  for (int64_t i = first; i < first + count; ++i) {
    Owner owner = {};
    if (!FindTableOwner(model, i, reader.states.low[reader.state], owner) ||
        !reader.Take(owner.frequency, owner.position))
      return false;
    int32_t& symbol = model.symbols.Integer(0, i) = owner.symbol;
    if (owner.escapes && !reader.TakeEscaped(owner.symbol, symbol)) return false;
  }
  return true;
}

}  // namespace lw_internal::rans
