// What the CPU's plans do to a problem's rows without a kernel.
#pragma once

#include "core/tensor.h"
#include "ops/norm/kernel.h"
#include "ops/norm/rescue.h"

namespace lw_internal::norm {

inline void* ElementOf(const Problem& problem, Role role, int64_t offset) {
  return Advance(problem.data[role], offset * ElementBytes(problem.dtypes[role]));
}

/// The row that comes `rows` after the one at `at`, in the innermost loop.
inline Rows::Steps Below(const Problem& problem, Rows::Steps at, int64_t rows) {
  for (size_t t = 0; t < kTensors; ++t) at[t] += rows * problem.rows.innermost().strides[t];
  return at;
}

/// Fills in the optional outputs for some rows, which start `first` after the one at `at`.
template <int64_t kRows>
void WriteStatistics(const Problem& problem, const Rows::Steps& at, int64_t first, int64_t rows,
                     const StatisticsOf<kRows>& s) {
  for (const Role role : {kMean, kScale}) {
    if (problem.dtypes[role] == 0) continue;
    auto* results = static_cast<float*>(problem.data[role]) + at[role];
    for (int64_t row = 0; row < rows; ++row) {
      results[(first + row) * problem.rows.innermost().strides[role]] =
          role == kMean ? s.origin[row] + s.offset[row] : s.scale[row];
    }
  }
}

/// Normalises a row in f64. If it returns false it has written nothing, and f32's results stand.
[[gnu::noinline]] inline bool Rescue(const Problem& problem, const Rows::Steps& at) {
  F64Row row(problem, at);
  if (!row.FindStatistics()) return false;
  row.WriteStatistics();
  row.Apply(0, 1);
  return true;
}

}  // namespace lw_internal::norm
