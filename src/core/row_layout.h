// Where the elements of one row lie, for kernels that reduce over rows of any shape and strides.
#pragma once

#include <cstdint>

#include "core/nest.h"

namespace lw_internal {

using RowLayout = Nest<1>;

inline bool IsDense(const RowLayout& row) {
  return row.count() == 1 || (row.depth() == 1 && row.innermost().strides[0] == 1);
}

/// Copies elements [begin, begin + count) of a row to or from a dense buffer.
void GatherRow(const float* row, const RowLayout& layout, int64_t begin, int64_t count, float* to);
void ScatterRow(const float* from, const RowLayout& layout, int64_t begin, int64_t count,
                float* row);

}  // namespace lw_internal
