// Merging the pieces of a row, each of which has its own maximum.
#pragma once

#include <algorithm>
#include <cfloat>

#include "ops/softmax/worker.h"

namespace lw_internal::softmax {

/// One piece's maximum, and the sum of its terms.
struct Partial {
  float max;
  float sum;
};

/// The pieces so far. The sum is in units of e^max.
struct Total {
  float max = -FLT_MAX;
  double sum = 0;
};

/// e^(a - b), where +inf counts as the largest float.
inline double Ratio(const Kernels& kernels, float a, float b) {
  return kernels.exp(static_cast<double>(std::min(a, FLT_MAX)) -
                     static_cast<double>(std::min(b, FLT_MAX)));
}

inline void Merge(const Kernels& kernels, Total& total, const Partial& piece) {
  const auto sum = static_cast<double>(piece.sum);
  if (piece.max > total.max) {
    total = {piece.max, total.sum * Ratio(kernels, total.max, piece.max) + sum};
  } else {
    total.sum += sum * Ratio(kernels, piece.max, total.max);
  }
}

/// Prepares the worker to write a piece of some rows. For softmax, `worker.max` has that piece's.
inline void PrepareFromTotals(const Kernels& kernels, Result result, const Total* totals,
                              int64_t rows, Worker& worker) {
  PerRow max, sum;
  for (int64_t row = 0; row < rows; ++row) {
    const Total& total = totals[row];
    max.of[row] = total.max;
    // Overflow to infinity is right: the piece's probabilities are then below the normal range.
    sum.of[row] = static_cast<float>(result == Result::kSoftmax
                                         ? total.sum * Ratio(kernels, total.max, worker.max.of[row])
                                         : total.sum);
  }
  worker.PrepareEpilogue(max, sum);
}

}  // namespace lw_internal::softmax
