// One batch's outputs, as `tile/cuda/tiles.h` finishes them.
#pragma once

#include "ops/gemm/experts.h"
#include "tile/cuda/epilogue.h"

namespace lw_internal::gemm::inline LW_ISA {

struct Outputs {
  const Problem& p;
  Batches::Steps batch;

  LW_INLINE Matrix Of(Role role, int64_t row, int64_t col) const {
    return role < kOwnRoles ? p.Of(role, batch).From(row, col) : Matrix();
  }

  /// Kernels see unsigned bytes less 128, so their zero points lose that too.
  LW_INLINE int32_t ZeroPoint(Role side, const Matrix& zero) const {
    return (zero.present() ? LoadInteger(zero.data, zero.dtype) : 0) -
           (p.of[side].dtype == LW_U8 ? 128 : 0);
  }
  LW_INLINE int32_t AZero(int64_t row) const { return ZeroPoint(kA, Of(kAZero, row, 0)); }
  LW_INLINE int32_t BZero(int64_t col) const {
    return ZeroPoint(kB, Of(kBZero, 0, Min(col, p.n - 1)));
  }

  template <class Sum, int kCount>
  LW_INLINE void Finish(int64_t row, int64_t col, const Packet<Sum, kCount>& sums,
                        int count = kCount) const {
    tile::Finish(p.epilogue, [&](Role role) { return Of(role, row, col); }, sums, count);
  }
};

lw_status MultiplyIntegers(const Call& call, const Problem& problem);
lw_status MultiplyQuantized(const Call& call, const Problem& problem, const Picks& picks = {});

}  // namespace lw_internal::gemm::inline LW_ISA
