#pragma once

#include <cstdint>

#include "core/box.h"
#include "core/build.h"
#include "ops/elementwise/problem.h"

namespace lw_internal::elementwise {

/// Rows of the operands. Along a row, the output is dense, and an input is dense or one value.
struct Rows {
  void* data[kMaxOperands];
  int64_t pitches[kMaxOperands];  // In elements.
  int64_t steps[kMaxOperands];    // 1 or 0.
  int64_t rows, count;
};

/// All but `arithmetic` are over dense arrays.
struct Kernels {
  /// In f32 or f64. An output may be an input. With `stream`, stores bypass the caches.
  void (*run)(const Operation& operation, void* const* data, int64_t count, bool stream);
  void (*arithmetic)(const Operation& operation, const Rows& rows);
  /// Between any two floating-point types, with one rounding.
  void (*convert)(const void* from, lw_dtype from_type, void* to, lw_dtype to_type, int64_t count);
  Transposer transpose;
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::elementwise
