#pragma once

#include "core/box.h"
#include "core/build.h"
#include "ops/quantize/problem.h"

namespace lw_internal::quantize {

/// Evenly spaced rows, along which x and y are dense. The arrays are by role, and in elements.
struct Rows {
  void* data[kRoles];
  int64_t pitches[kRoles];  // From one row to the next.
  int64_t steps[kRoles];    // Along a row.
  int64_t count;
  int64_t length;
};

/// The same, once the scales and zero points are f32 arrays.
struct Piece {
  const char* x;
  char* y;
  int64_t rows, length;
  int64_t x_pitch, y_pitch;  // In bytes.
  const float *scale, *zero;
  bool by_row;  // Those have an element for each row, rather than for each column.
};

struct Kernels {
  /// Each row has one scale and zero point; or else all rows share theirs.
  void (*run)(const Problem&, const Rows&);
  void (*run_piece)(const Problem&, const Piece&);
  Transposer transpose;
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::quantize
