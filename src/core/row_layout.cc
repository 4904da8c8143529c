#include "core/row_layout.h"

namespace lw_internal {

void GatherRow(const float* row, const RowLayout& layout, int64_t begin, int64_t count, float* to) {
  const int64_t stride = layout.innermost().strides[0];
  layout.ForEachRun(begin, begin + count, [&](const RowLayout::Steps& at, int64_t length) {
    for (int64_t i = 0; i < length; ++i) *to++ = row[at[0] + i * stride];
  });
}

void ScatterRow(const float* from, const RowLayout& layout, int64_t begin, int64_t count,
                float* row) {
  const int64_t stride = layout.innermost().strides[0];
  layout.ForEachRun(begin, begin + count, [&](const RowLayout::Steps& at, int64_t length) {
    for (int64_t i = 0; i < length; ++i) row[at[0] + i * stride] = *from++;
  });
}

}  // namespace lw_internal
