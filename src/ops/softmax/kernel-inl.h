// Three passes: the maximum; the exponentials, stored as they are summed; and the scaling.
#pragma once

#include "math/exp.h"
#include "ops/softmax/kernel.h"
#include "simd/reduce.h"
#include "simd/row.h"

namespace lw_internal::softmax::inline LW_ISA {

template <class In, class Out>
LW_INLINE void SoftmaxRow(In x, Out y, int64_t length, float scale) {
  const auto logit = [&](int64_t i, auto width)
                         LW_INLINE_LAMBDA { return Mul(Load(x, i, width), Splat(scale)); };
  // A NaN logit, or inf - inf, reaches the sum and so the whole row, whatever the maximum is.
  const F32 max = RowMax(length, logit);
  const double sum = RowSum(length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 e = math::ExpOfNonPositive(Sub(logit(i, width), max));
    Store(e, y, i, width);
    return e;
  });
  const F32 reciprocal = Splat(1.0f / static_cast<float>(sum));
  ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    Store(Mul(Load(y, i, width), reciprocal), y, i, width);
  });
}

/// Rows of at most one vector never leave their register.
inline void ShortRows(const RowRun& run, int64_t length, float scale) {
  const Part width = {length};
  for (int64_t row = 0; row < run.count; ++row) {
    const F32 logits = Mul(Load(run.x, row * run.x_stride, width), Splat(scale));
    const F32 max = hn::MaxOfLanes(F32Tag(), Padded(logits, width, -__builtin_inff()));
    const F32 e = Padded(math::ExpOfNonPositive(Sub(logits, max)), width, 0.0f);
    BlockSum sum;
    sum.Take(e);
    Store(Mul(e, Splat(1.0f / sum.Total())), run.y, row * run.y_stride, width);
  }
}

inline void DenseRows(const RowRun& run, int64_t length, float scale) {
  if (length <= Lanes()) return ShortRows(run, length, scale);
  for (int64_t row = 0; row < run.count; ++row) {
    SoftmaxRow(run.x + row * run.x_stride, run.y + row * run.y_stride, length, scale);
  }
}

inline void StridedRows(const Problem& problem, const RowRun& run) {
  for (int64_t row = 0; row < run.count; ++row) {
    SoftmaxRow(Strided<const float>{run.x + row * run.x_stride, &problem.x_row},
               Strided<float>{run.y + row * run.y_stride, &problem.y_row}, problem.length,
               problem.scale);
  }
}

inline constexpr Kernels kKernels = {DenseRows, StridedRows};

}  // namespace lw_internal::softmax::inline LW_ISA
