// A reduction, for every device, and the order of its sums, which is part of the numerics version:
//
// 1. Up to `kShortSum` elements are added in order, in f32, from +0. So a lane can take a window.
// 2. More are added as `core/sum_order.h` says, with the f64 sum starting again at each piece.
//    Then the pieces are added in order. So threads can share a row.
// 3. A block whose f32 sum is not finite has its elements added in order in f64 instead.
#pragma once

#include <cstdint>

#include "core/integers.h"
#include "core/scalars.h"
#include "core/strided.h"
#include "core/sum_order.h"

namespace lw_internal::reduce {

inline constexpr int64_t kShortSum = 64, kPiece = 16 * kSumBlock;

enum class Kind { kSum, kMax, kMin, kArgmax };

struct Problem {
  Kind kind;
  const void* x;
  void* y;
  lw_dtype x_type, y_type;
  Nest<2> outputs = {};  // Through x, and then y.
  RowLayout elements = {};
  int64_t divisor = 1;
};

/// The result over some elements.
struct Total {
  double value;
  int64_t index;  // For `kArgmax`.
};

LW_ANYWHERE Total TotalOfNone(Kind kind) {
  return {kind == Kind::kSum ? 0 : kind == Kind::kMin ? __builtin_inf() : -__builtin_inf(), 0};
}

LW_ANYWHERE Total Combine(Kind kind, const Total& earlier, const Total& later) {
  const double a = earlier.value, b = later.value;
  if (kind == Kind::kSum) return {a + b, 0};
  if (a != a) return earlier;
  const bool keeps =
      a == b ? kind == Kind::kArgmax || (__builtin_bit_cast(int64_t, a) < 0) == (kind == Kind::kMin)
      : kind == Kind::kMin ? a < b
                           : a > b;
  return keeps ? earlier : later;
}

/// Step 3, for the `sum` of elements [first, end), which are `read(i)`.
template <class Read>
LW_ANYWHERE double Rescued(float sum, int64_t first, int64_t end, const Read& read) {
  if (IsFinite(sum)) return double{sum};
  double wide = 0;
  for (int64_t i = first; i < end; ++i) wide += double{read(i)};
  return wide;
}

LW_ANYWHERE void WriteTotal(const Total& total, int64_t divisor, void* y, lw_dtype dtype,
                            int64_t offset) {
  if (dtype == LW_I32) {
    static_cast<int32_t*>(y)[offset] = static_cast<int32_t>(total.index);
  } else {
    WriteFloat(static_cast<float>(total.value / static_cast<double>(divisor)), y, dtype, offset);
  }
}

}  // namespace lw_internal::reduce
