// The corrected two-pass algorithm. A first pass finds a rough mean. The deviations from it are
// small, so a second pass sums them and their squares accurately, and their own mean corrects both.
#pragma once

#include "ops/norm/kernel.h"
#include "simd/reduce.h"
#include "simd/row.h"

namespace lw_internal::norm::inline LW_ISA {

template <class In, class Out>
LW_INLINE void NormaliseRow(const Problem& problem, In x, In weight, In bias, Out y) {
  const int64_t length = problem.length;
  const double share = 1.0 / static_cast<double>(length);

  // Summing offsets from one element keeps the rough mean within a spread of the true one, and
  // makes it exact for a constant row.
  const float origin = hn::GetLane(Load(x, 0, Part{1}));
  const double offsets = RowSum(length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    return Sub(Load(x, i, width), Splat(origin));
  });
  const F32 rough_mean = Splat(static_cast<float>(static_cast<double>(origin) + offsets * share));

  double sum = 0;
  double sum_of_squares = 0;
  ForEachSumBlock(length, [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
    BlockSum deviations, squares;
    ForEachVector(begin, end, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      const F32 d = Padded(Sub(Load(x, i, width), rough_mean), width, 0.0f);
      deviations.Take(d);
      squares.Take(Mul(d, d));
    });
    sum += static_cast<double>(deviations.Total());
    sum_of_squares += static_cast<double>(squares.Total());
  });
  const double correction = sum * share;
  const double variance = sum_of_squares * share - correction * correction;
  const double spread =
      __builtin_sqrt((variance < 0 ? 0 : variance) + static_cast<double>(problem.eps));
  const double scale = 1.0 / spread;
  const F32 factor = Splat(static_cast<float>(scale));
  const F32 shift = Splat(static_cast<float>(-correction * scale));

  const bool has_weight = problem.weight != nullptr;
  const bool has_bias = problem.bias != nullptr;
  ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 z = Fma(Sub(Load(x, i, width), rough_mean), factor, shift);
    const F32 w = has_weight ? Load(weight, i, width) : Splat(1.0f);
    const F32 b = has_bias ? Load(bias, i, width) : Splat(0.0f);
    Store(Fma(z, w, b), y, i, width);
  });
}

inline void DenseRows(const Problem& problem, const RowRun& run) {
  for (int64_t row = 0; row < run.count; ++row) {
    NormaliseRow(problem, run.x + row * run.x_stride, problem.weight, problem.bias,
                 run.y + row * run.y_stride);
  }
}

inline void StridedRows(const Problem& problem, const RowRun& run) {
  using In = Strided<const float>;
  for (int64_t row = 0; row < run.count; ++row) {
    NormaliseRow(problem, In{run.x + row * run.x_stride, &problem.x_row},
                 In{problem.weight, &problem.weight_row}, In{problem.bias, &problem.bias_row},
                 Strided<float>{run.y + row * run.y_stride, &problem.y_row});
  }
}

inline constexpr Kernels kKernels = {DenseRows, StridedRows};

}  // namespace lw_internal::norm::inline LW_ISA
