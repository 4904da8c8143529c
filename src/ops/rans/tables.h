// Symbols under fixed CDF tables. Looking them up is scalar; encoding them is shared with mixtures.
#pragma once

#include <cstdint>

#include "ops/rans/kernel.h"

namespace lw_internal::rans {

/// One row of the tables. With `kAllI32`, no look-up has to ask for a tensor's type.
template <bool kAllI32 = false>
class Table {
 public:
  LW_ANYWHERE Table(const Tables& all, int64_t row)
      : cdfs_(all.cdfs),
        start_(row * all.cdfs.row_stride),
        size_(all.sizes.dtype == 0 ? all.length : Read(all.sizes, row * all.sizes.row_stride)),
        offset_(all.offsets.dtype == 0 ? 0 : Read(all.offsets, row * all.offsets.row_stride)),
        shift_(kSlotBits - all.precision) {}

  LW_ANYWHERE int32_t operator[](int64_t i) const { return Read(cdfs_, start_ + i * cdfs_.stride); }
  constexpr int64_t size() const { return size_; }
  constexpr int64_t escape() const { return size_ - 2; }
  constexpr Span span() const { return {offset_, static_cast<uint32_t>(escape())}; }

  /// As `Runs` holds it. The table must have no fault.
  LW_ANYWHERE void FindRun(int32_t symbol, int32_t& end, int32_t& shift) const {
    const Table& cdf = *this;
    const int64_t bin = int64_t{symbol} - offset_;
    if (bin >= 0 && bin < escape() && cdf[bin + 1] > cdf[bin]) {
      end = (cdf[bin + 1] - cdf[bin]) << shift_;
      shift = cdf[bin] << shift_;
    } else {
      const Escape escaped(kSlots - (cdf[escape()] << shift_), symbol, span());
      end = escaped.end();
      shift = escaped.shift();
    }
  }

  /// The size must be valid. Returns false for any other fault that it meets.
  LW_ANYWHERE bool FindOwner(int32_t slot, Owner& owner) const {
    const Table& cdf = *this;
    const int32_t key = slot >> shift_;
    int64_t bin = 0;
    for (int64_t bins = size_ - 1; bins > 1; bins -= bins / 2)
      bin += cdf[bin + bins / 2] <= key ? bins / 2 : 0;
    const int32_t low = cdf[bin], high = cdf[bin + 1];
    if (low < 0 || low > key || high <= key || high > kSlots >> shift_) return false;
    owner = {(high - low) << shift_, slot - (low << shift_), bin == escape(),
             static_cast<int32_t>(offset_ + bin), span()};
    return true;
  }

 private:
  LW_ANYWHERE static int32_t Read(const Rows& rows, int64_t at) {
    return ReadInteger(rows.data, kAllI32 ? lw_dtype{LW_I32} : rows.dtype, at);
  }

  Rows cdfs_;
  int64_t start_, size_;
  int32_t offset_;
  int shift_;
};

/// Whether the row is a CDF with an escape bin.
LW_ANYWHERE bool IsSound(const Tables& tables, int64_t row) {
  if (tables.length < 2) return false;
  const Table<> cdf(tables, row);
  if (cdf.size() < 2 || cdf.size() > tables.length) return false;
  const int32_t total = 1 << tables.precision;
  bool sound = cdf[0] == 0 && cdf[cdf.size() - 1] == total && cdf[cdf.escape()] != total;
  for (int64_t i = 1; i < cdf.size(); ++i) sound &= cdf[i] >= cdf[i - 1];
  return sound;
}

/// Returns false for a fault in `row` or its table.
template <bool kAllI32 = false>
LW_ANYWHERE bool FindTableOwner(const Tables& tables, int32_t row, int32_t slot, Owner& owner) {
  if (row < 0 || row >= tables.count) return false;
  const Table<kAllI32> table(tables, row);
  return table.size() >= 2 && table.size() <= tables.length && table.FindOwner(slot, owner);
}

/// Fails unless every row that the model uses is a CDF with an escape bin. The decoder needs less,
/// so it calls this only to explain a failure.
lw_status FindTableFault(const char* op, const Model& model);

/// The same, on all threads if the symbols outnumber the tables' entries.
lw_status CheckTables(const Call& call, const Model& model);

/// As `Kernels::find_runs`, for tables without a fault.
void FindTableRuns(const Model& model, int64_t first, int64_t count, Runs& runs, int64_t at);

/// As `Kernels::decode`.
bool DecodeByTables(const Model& model, int64_t first, int64_t count, Reader& reader,
                    int32_t* symbols);

}  // namespace lw_internal::rans
