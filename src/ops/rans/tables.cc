#include "ops/rans/tables.h"

#include <algorithm>
#include <bitset>
#include <cinttypes>
#include <optional>

#include "core/integers.h"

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

/// Spares a row its check if it is known to be sound, so that the checks take time in proportion to
/// the symbols plus the tables, and not to their product.
class RowChecker {
 public:
  RowChecker(const char* op, const Model& model) : op_(op), model_(model) {
    std::fill_n(recent_, Least(model.tables, kRecent), -1);
  }

  lw_status Check(int32_t row) {
    if (recent_[row % kRecent] == row) return LW_OK;
    recent_[row % kRecent] = row;
    // Rows are pushing each other out, and have already cost as much as a look at them all.
    if (checks_++ == model_.tables) FindSuspects();
    if (suspects_.has_value() && !(*suspects_)[static_cast<size_t>(row) % kSuspects]) return LW_OK;
    return CheckTable(op_, model_, row);
  }

 private:
  static constexpr int64_t kRecent = 1024;
  static constexpr size_t kSuspects = 16384;

  /// A row with a fault is no error unless a symbol uses it.
  void FindSuspects() {
    auto& suspects = suspects_.emplace();
    for (int64_t row = 0; row < model_.tables; ++row) {
      if (!IsSound(model_, row)) suspects[static_cast<size_t>(row) % kSuspects] = true;
    }
  }

  const char* op_;
  const Model& model_;
  int64_t checks_ = 0;
  int32_t recent_[kRecent];
  std::optional<std::bitset<kSuspects>> suspects_;
};

}  // namespace

lw_status FindTableFault(const char* op, const Model& model) {
  RowChecker checker(op, model);
  const int64_t count = model.indexes.stride == 0 ? Least(model.count, 1) : model.count;
  for (int64_t i = 0; i < count; ++i) {
    const int32_t row = model.indexes.Integer(0, i);
    if (row < 0 || row >= model.tables) {
      return LW_FAIL(LW_INVALID_DATA, op,
                     "indexes[%" PRId64 "] is %d, but cdfs has %" PRId64 " rows", i, row,
                     model.tables);
    }
    LW_TRY(checker.Check(row));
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
