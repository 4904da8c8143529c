// A symbol owns one run of slots in each component of its mixture. So a slot names a component, and
// the decoder inverts one distribution rather than searching their sum.
#pragma once

#include <cstdint>

#include "core/build.h"
#include "ops/rans/layout.h"
#include "ops/rans/model.h"

namespace lw_internal::rans {

/// One component's runs, for a block of symbols. Positions count through a symbol's slots in order.
///
/// For an escape, every `end` and the first `shift` are those of its `Escape`.
struct alignas(kAlignment) Runs {
  int32_t end[kBlock];    // The position after this run.
  int32_t shift[kBlock];  // From a position within it to its slot.
};

/// A symbol whose mixture an encoder refuses, and the component that loses the most slots.
struct Excess {
  int64_t symbol = -1;  // Negative if there is none.
  int64_t component = 0;
};

/// Roughly a symbol's work, as `SplitItems` counts it, where this many components' runs are found.
constexpr int64_t SymbolWork(int64_t components) { return 8 + 8 * components; }

/// Each takes at most `kBlock` symbols.
struct Kernels {
  /// Fills `runs[k]` from element `at` on, for symbols [first, first + count) of a mixture. Returns
  /// false for a parameter that is bad or too large. It prefetches the symbols that lie `ahead`.
  bool (*find_runs)(const Model&, int64_t first, int64_t count, int64_t ahead, Runs* runs,
                    int64_t at);
  /// The first of those symbols whose parameters, none of them bad, are too large to code well.
  Excess (*find_excess)(const Model&, int64_t first, int64_t count);
  int64_t (*cost)(const Runs* runs, int64_t components, int64_t count);
  void (*encode)(const Runs* runs, int64_t components, int64_t count, Writer&);
  /// For a mixture. Returns false for a bad parameter or a damaged stream.
  bool (*decode)(const Model&, int64_t first, int64_t count, Reader&, int32_t* symbols);
  /// What symbols add to the checksum, if the first is number `index` of the message.
  uint32_t (*checksum)(const int32_t* symbols, int64_t count, int64_t index);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::rans
