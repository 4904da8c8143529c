// The rows of all of a's batches, rounded to i8 in blocks for quantised weights.
#pragma once

#include "cuda/divisor.h"
#include "ops/gemm/problem.h"
#include "tile/cuda/weights.h"

namespace lw_internal::gemm::inline LW_ISA {

/// Each row is padded with zeros to whole chains.
struct Activations {
  explicit Activations(const Problem& p)
      : rows(p.batches.count() * p.m), depth(RoundUp(p.k, kChainLength)), by_m(p.m) {}

  int64_t count() const { return Min(SaturatingProduct(rows, depth), kMaxSpan); }
  int64_t bytes() const {
    return count() + count() / 8 + count() / kBlockLength * int64_t{sizeof *scales};
  }

  LW_INLINE Matrix RowOfA(const Problem& p, int64_t row) const {
    const int64_t within = by_m.Divide(row);
    return p.Of(kA, p.batches.At(row)).From(within, 0);
  }

  int64_t rows, depth;
  Divisor by_m;
  char* codes = nullptr;
  uint32_t* outliers = nullptr;  // A bit for each activation.
  RowScales* scales = nullptr;
};

/// Puts them in `scratch`, which has their `bytes()`.
lw_status RoundActivations(const Call& call, const Problem& problem, Scaling scaling, char* scratch,
                           Activations& to);

}  // namespace lw_internal::gemm::inline LW_ISA
