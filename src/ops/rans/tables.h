// Symbols under fixed CDF tables. Looking them up is scalar; encoding them is shared with mixtures.
#pragma once

#include <cstdint>

#include "ops/rans/kernel.h"

namespace lw_internal::rans {

/// Fails unless every row that the model uses is a CDF with an escape bin. The decoder needs less,
/// so it calls this only to explain a failure.
lw_status FindTableFault(const char* op, const Model& model);

/// As `Kernels::find_runs`, for tables without a fault.
void FindTableRuns(const Model& model, int64_t first, int64_t count, Runs& runs, int64_t at);

/// As `Kernels::decode`.
bool DecodeByTables(const Model& model, int64_t first, int64_t count, Reader& reader);

}  // namespace lw_internal::rans
