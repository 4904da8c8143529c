// Handing a row op's rows to its kernel.
#pragma once

#include <cstdint>

#include "core/nest.h"
#include "core/parallel.h"

namespace lw_internal {

/// Evenly spaced rows of an input and an output.
struct RowRun {
  const float* x;
  float* y;
  int64_t x_stride;
  int64_t y_stride;
  int64_t count;
};

/// Calls `body(run)` over all of `problem.rows`, on the device's threads.
template <class Problem, class Body>
void ForEachRowRun(const Device& device, const Problem& problem, const Body& body) {
  const Nest<2>::Steps& strides = problem.rows.innermost().strides;
  ForEachRange(device, problem.rows.count(), problem.length, [&](int64_t begin, int64_t end) {
    problem.rows.ForEachRun(begin, end, [&](const Nest<2>::Steps& at, int64_t count) {
      body(RowRun{problem.x + at[0], problem.y + at[1], strides[0], strides[1], count});
    });
  });
}

}  // namespace lw_internal
