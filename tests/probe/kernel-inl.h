#pragma once

#include "probe/kernel.h"
#include "simd/reduce.h"
#include "simd/row.h"

namespace lw_internal::probe::inline LW_ISA {

inline const char* HighwayTarget() { return hwy::TargetName(HWY_TARGET); }

inline void FmaRow(const float* a, const float* b, const float* c, float* result, int64_t count) {
  ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    Store(Fma(Load(a, i, width), Load(b, i, width), Load(c, i, width)), result, i, width);
  });
}

inline double SumRow(const float* x, int64_t count) {
  double total = 0;
  ForEachSumBlock(count, [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
    BlockSum sum;
    ForEachVectorInRounds(
        begin, end, [&](int64_t i, auto width) LW_INLINE_LAMBDA { sum.Take(Load(x, i, width)); });
    total += static_cast<double>(sum.Total());
  });
  return total;
}

inline constexpr Kernels kKernels = {HighwayTarget, FmaRow, SumRow};

}  // namespace lw_internal::probe::inline LW_ISA
