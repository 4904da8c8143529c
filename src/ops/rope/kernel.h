#pragma once

#include "core/build.h"
#include "core/integers.h"
#include "ops/rope/problem.h"

namespace lw_internal::rope {

/// Pairs are taken this many at a time.
inline constexpr int64_t kPiece = 128;

struct Kernels {
  /// Turns pairs [first, first + kPiece) of rows [begin, end), or those that there are. The first
  /// piece also copies what does not turn.
  void (*turn)(const Problem&, int64_t first, int64_t begin, int64_t end);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::rope
