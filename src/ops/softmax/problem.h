#pragma once

#include "core/device.h"
#include "core/nest.h"
#include "core/row_layout.h"

namespace lw_internal::softmax {

struct Problem {
  const float* x;
  float* y;
  Nest<2> rows;  // Of x and y.
  int64_t length;
  RowLayout x_row;
  RowLayout y_row;
  float scale;
};

lw_status RunDenseOnCpu(const Device& device, const float* x, float* y, int64_t rows,
                        int64_t length, float scale);
lw_status RunOnCpu(const Device& device, const Problem& problem);

}  // namespace lw_internal::softmax
