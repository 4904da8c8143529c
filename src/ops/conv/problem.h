#pragma once

#include <cstdint>

#include "core/anywhere.h"
#include "core/device.h"
#include "ops/conv/filter.h"
#include "tile/epilogue.h"
#include "tile/image.h"

namespace lw_internal::conv {

using namespace tile;

struct Problem {
  int64_t batch, groups;
  Axis rows, cols;
  FilterLayout filter;
  const char* body;
  const lw_tensor* x_tensor;  // Null if it is empty.
  Image x;
  Image of[kRoles];  // The epilogue's. Without y, the codes are c.
  bool is_signed;    // The values of x lie within i8, rather than u8.
  bool is_reduced;   // They are known to have seven bits, though the filter allows eight.
  int32_t zero_point;
  Epilogue epilogue;

  LW_ANYWHERE const int32_t* Column(FilterLayout::Column column) const {
    return reinterpret_cast<const int32_t*>(body + filter.ColumnOffset(column));
  }
  LW_ANYWHERE int WeightZero(int64_t output) const {
    return HasZeroPoints(filter) ? static_cast<int8_t>(Column(FilterLayout::kZeroPoint)[output])
                                 : 0;
  }
  LW_ANYWHERE int64_t IntegerBias(int64_t output) const {
    const Matrix bias = of[kBias].At({}, output);
    return bias.dtype == LW_I32 ? *reinterpret_cast<const int32_t*>(bias.data) : 0;
  }
  LW_ANYWHERE int64_t pixels() const { return batch * rows.outputs * cols.outputs; }
  /// The products in one sum.
  LW_ANYWHERE int64_t window() const { return filter.taps() * filter.inputs; }
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

}  // namespace lw_internal::conv
