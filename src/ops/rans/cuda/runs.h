// A message as its symbols' runs, which threads find side by side before any is encoded.
#pragma once

#include "cuda/launch.h"
#include "ops/rans/model.h"

namespace lw_internal::rans {

/// One element of `Runs`.
struct alignas(8) Run {
  int32_t end, shift;
};

/// It starts as zeros.
struct alignas(kAlignment) Tally {
  uint32_t checksum;
  uint32_t spoiled;  // By a fault in the model.
  // Sums of costs: in sixteenths of a bit, block by block; and in whole bits and the rest.
  unsigned long long sample, whole, fractions;
};

/// The memory holds a tally, and then a row of runs for each component.
class RunTable {
 public:
  explicit RunTable(const StoredRuns& stored) : stored_(stored) {}

  static size_t Bytes(int64_t capacity, int64_t components) {
    return sizeof(Tally) + static_cast<size_t>(capacity * components) * sizeof(Run);
  }

  constexpr int64_t count() const { return stored_.count; }
  constexpr int components() const { return static_cast<int>(stored_.components); }
  LW_ANYWHERE Tally& tally() const { return *static_cast<Tally*>(stored_.memory); }
  LW_ANYWHERE Run& At(int k, int64_t i) const {
    return reinterpret_cast<Run*>(&tally() + 1)[k * stored_.capacity + i];
  }
  /// For an escape, the negative `Escape::end`.
  LW_ANYWHERE int32_t frequency(int64_t i) const { return At(components() - 1, i).end; }

 private:
  StoredRuns stored_;
};

/// Scratch for `AppendRuns`.
inline size_t VerdictBytes(const Model& model) {
  return static_cast<size_t>(RoundUp(model.tables.count, kAlignment));
}

/// Adds the model's symbols to `stored`, which has room for them.
lw_status AppendRuns(const Call& call, const Model& model, void* scratch, StoredRuns& stored);

/// Adds the costs of one block in every `stride` to the tally.
lw_status SumCosts(const Call& call, const RunTable& table, int64_t stride);

}  // namespace lw_internal::rans
