// A GEMM, as `tile/cuda/tiles.h` takes it.
#pragma once

#include "ops/gemm/cuda/outputs.h"
#include "tile/cuda/lines.h"
#include "tile/cuda/tiles.h"

namespace lw_internal::gemm::inline LW_ISA {

inline Lines LinesOf(const Problem& p, Role role) {
  int64_t strides = 0;
  for (int i = 0; i < p.batches.depth(); ++i) strides |= p.batches.loop(i).strides[role];
  if (role == kA) return Lines::Plain(p.of[kA], p.m, p.k).For(Along::kSteps, strides);
  const Matrix& b = p.of[kB];
  return (p.packed_width != 0 && !p.is_quantized()
              ? Lines::Packed(b.data, b.dtype, p.packed_width, p.n, p.k)
              : Lines::Plain(b.Transposed(), p.n, p.k))
      .For(Along::kLines, strides);
}

template <class ItsArithmetic>
struct Product {
  using Arithmetic = ItsArithmetic;

  Problem problem;
  Lines a = LinesOf(problem, kA), b = LinesOf(problem, kB);
  int64_t batches = problem.batches.count(), m = problem.m, n = problem.n, k = problem.k;
  int64_t steps = problem.is_integer() ? CeilDiv(k, 4) : k;

  template <class Stage>
  struct Feeder : MatricesFeeder<Stage> {
    LW_INLINE Feeder(const Product& p, const Corner& corner)
        : MatricesFeeder<Stage>{{p.a, p.problem.batches.At(corner.batch)[kA], corner.row},
                                {p.b, p.problem.batches.At(corner.batch)[kB], corner.col}} {}
  };

  LW_INLINE Outputs OutputsOf(int64_t batch) const { return {problem, problem.batches.At(batch)}; }
};

}  // namespace lw_internal::gemm::inline LW_ISA
