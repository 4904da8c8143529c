#include "core/strided.h"

#include <cstring>

namespace lw_internal {
namespace {

template <int64_t kBytes>
void Copy(const void* from, int64_t from_stride, void* to, int64_t to_stride, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(Advance(to, i * to_stride * kBytes), Advance(from, i * from_stride * kBytes),
                kBytes);
  }
}

}  // namespace

void CopyStrided(const void* from, int64_t from_stride, void* to, int64_t to_stride, int64_t count,
                 int64_t bytes) {
  if (from_stride == 1 && to_stride == 1 && count >= 16) {
    std::memcpy(to, from, static_cast<size_t>(count * bytes));
    return;
  }
  const auto copy = bytes == 1 ? Copy<1> : bytes == 2 ? Copy<2> : bytes == 4 ? Copy<4> : Copy<8>;
  copy(from, from_stride, to, to_stride, count);
}

void GatherRow(const void* row, const RowLayout& layout, int64_t begin, int64_t count,
               int64_t bytes, void* to) {
  const int64_t stride = layout.innermost().strides[0];
  layout.ForEachRun(begin, begin + count, [&](const RowLayout::Steps& at, int64_t length) {
    CopyStrided(Advance(row, at[0] * bytes), stride, to, 1, length, bytes);
    to = Advance(to, length * bytes);
  });
}

void ScatterRow(const void* from, const RowLayout& layout, int64_t begin, int64_t count,
                int64_t bytes, void* row) {
  const int64_t stride = layout.innermost().strides[0];
  layout.ForEachRun(begin, begin + count, [&](const RowLayout::Steps& at, int64_t length) {
    CopyStrided(from, 1, Advance(row, at[0] * bytes), stride, length, bytes);
    from = Advance(from, length * bytes);
  });
}

}  // namespace lw_internal
