#include "ops/rans/tables.h"

#include <algorithm>
#include <atomic>
#include <bitset>
#include <cinttypes>
#include <optional>

#include "core/integers.h"
#include "core/parallel.h"

namespace lw_internal::rans {
namespace {

lw_status CheckTable(const char* op, const Tables& tables, int64_t row) {
  const Table<> table(tables, row);
  if (table.size() < 2 || table.size() > tables.length) {
    return LW_FAIL(LW_INVALID_DATA, op,
                   "row %" PRId64 " of cdfs has size %" PRId64 ", outside 2 to %" PRId64, row,
                   table.size(), tables.length);
  }
  const int32_t total = 1 << tables.precision, last = table[table.size() - 1];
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
  RowChecker(const char* op, const Tables& tables) : op_(op), tables_(tables) {
    std::fill_n(recent_, Min(tables.count, kRecent), -1);
  }

  lw_status Check(int32_t row) {
    if (recent_[row % kRecent] == row) return LW_OK;
    recent_[row % kRecent] = row;
    // The cache of sound rows is thrashing, and its misses have already cost as much as checking
    // every row.
    if (checks_++ == tables_.count) FindSuspects();
    if (suspects_.has_value() && !(*suspects_)[static_cast<size_t>(row) % kSuspects]) return LW_OK;
    return CheckTable(op_, tables_, row);
  }

 private:
  static constexpr int64_t kRecent = 1024;
  static constexpr size_t kSuspects = 16384;

  /// A row with a fault is no error unless a symbol uses it.
  void FindSuspects() {
    auto& suspects = suspects_.emplace();
    for (int64_t row = 0; row < tables_.count; ++row) {
      if (!IsSound(tables_, row)) suspects[static_cast<size_t>(row) % kSuspects] = true;
    }
  }

  const char* op_;
  const Tables& tables_;
  int64_t checks_ = 0;
  int32_t recent_[kRecent];
  std::optional<std::bitset<kSuspects>> suspects_;
};

bool IsAllI32(const Tables& tables) {
  return tables.cdfs.dtype == LW_I32 && !IsByte(tables.sizes.dtype) &&
         !IsByte(tables.offsets.dtype);
}

// These two take a copy of `tables`, which then stays in registers across their stores.
template <bool kAllI32>
void FindRunsIn(const Tables tables, const int32_t* rows, const int32_t* symbols, int64_t count,
                int32_t* ends, int32_t* shifts) {
  for (int64_t i = 0; i < count; ++i)
    Table<kAllI32>(tables, rows[i]).FindRun(symbols[i], ends[i], shifts[i]);
}

template <bool kAllI32>
bool DecodeIn(const Tables tables, const int32_t* rows, int64_t count, Reader& reader,
              int32_t* symbols) {
  for (int64_t i = 0; i < count; ++i) {
    Owner owner = {};
    if (!FindTableOwner<kAllI32>(tables, rows[i], reader.states.low[reader.state], owner) ||
        !reader.Take(owner, symbols[i]))
      return false;
  }
  return true;
}

int64_t IndexesToCheck(const Model& model) {
  const bool one_row = model.indexes.IsVector() && model.indexes.stride() == 0;
  return one_row ? Min(model.count, 1) : model.count;
}

}  // namespace

lw_status FindTableFault(const char* op, const Model& model) {
  RowChecker checker(op, model.tables);
  const int64_t end = IndexesToCheck(model);
  int32_t buffer[kBlock];
  for (int64_t first = 0; first < end; first += kBlock) {
    const int64_t count = Min(kBlock, end - first);
    const int32_t* rows = IntegersOf(model.indexes, first, count, buffer);
    for (int64_t i = 0; i < count; ++i) {
      if (rows[i] < 0 || rows[i] >= model.tables.count) {
        return LW_FAIL(LW_INVALID_DATA, op, "indexes%s is %d, but cdfs has %" PRId64 " rows",
                       IndexText(model, first + i).c_str(), rows[i], model.tables.count);
      }
      LW_TRY(checker.Check(rows[i]));
    }
  }
  return LW_OK;
}

lw_status CheckTables(const Call& call, const Model& model) {
  const Tables& tables = model.tables;
  std::atomic<bool> sound = tables.count * tables.length <= IndexesToCheck(model);
  if (!sound) return FindTableFault(call.op(), model);
  ForEachRange(call.device(), tables.count, Max(tables.length, 1), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      if (!IsSound(tables, row)) sound = false;
    }
  });
  ForEachRange(call.device(), model.count, 1, [&](int64_t begin, int64_t end) {
    uint32_t highest = 0;
    int32_t buffer[kBlock];
    for (int64_t first = begin; first < end; first += kBlock) {
      const int64_t count = Min(kBlock, end - first);
      const int32_t* rows = IntegersOf(model.indexes, first, count, buffer);
      for (int64_t i = 0; i < count; ++i)
        highest = std::max(highest, static_cast<uint32_t>(rows[i]));
    }
    if (begin < end && highest >= tables.count) sound = false;
  });
  return sound ? LW_OK : FindTableFault(call.op(), model);
}

void FindTableRuns(const Model& model, int64_t first, int64_t count, Runs& runs, int64_t at) {
  int32_t rows[kBlock], symbols[kBlock];
  const auto find = IsAllI32(model.tables) ? FindRunsIn<true> : FindRunsIn<false>;
  find(model.tables, IntegersOf(model.indexes, first, count, rows),
       IntegersOf(model.symbols, first, count, symbols), count, runs.end + at, runs.shift + at);
}

bool DecodeByTables(const Model& model, int64_t first, int64_t count, Reader& reader,
                    int32_t* symbols) {
  int32_t rows[kBlock];
  const auto decode = IsAllI32(model.tables) ? DecodeIn<true> : DecodeIn<false>;
  return decode(model.tables, IntegersOf(model.indexes, first, count, rows), count, reader,
                symbols);
}

}  // namespace lw_internal::rans
