#pragma once

#include "core/device.h"
#include "core/nest.h"
#include "core/row_layout.h"

namespace lw_internal::norm {

struct Problem {
  const float* x;
  float* y;
  const float* weight;  // Null if absent, as is the bias.
  const float* bias;
  Nest<2> rows;  // Of x and y.
  int64_t length;
  RowLayout x_row;
  RowLayout y_row;
  RowLayout weight_row;
  RowLayout bias_row;
  float eps;
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

}  // namespace lw_internal::norm
