#pragma once

#include "core/build.h"
#include "ops/top_k/problem.h"

namespace lw_internal::top_k {

inline constexpr int64_t kPiece = 256;

struct Kernels {
  /// A value that k of the row's first `count` elements beat, and few more do; or NaN. `count` is
  /// at most `kPiece`.
  float (*guess_bound)(const Problem&, const tile::Matrix& row, int64_t count);
  /// Writes the keys of those of `count` elements from `first` on that may beat `bound`, which is
  /// NaN if any could. `count` is at most `kPiece`. Returns how many it wrote.
  int64_t (*collect)(const Problem&, const tile::Matrix& row, int64_t first, int64_t count,
                     float bound, uint64_t* keys);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::top_k
