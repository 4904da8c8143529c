#include "core/float_bits.h"
#include "cuda/blas.h"
#include "cuda/entries.h"
#include "ops/gemm/cuda/operand.h"
#include "ops/gemm/cuda/outputs.h"
#include "tile/cuda/tiles.h"

namespace lw_internal::gemm {
namespace {

template <class ItsArithmetic>
struct Product {
  using Arithmetic = ItsArithmetic;
  using Word = typename Arithmetic::Word;

  Problem problem;
  Lines a = {problem, kA}, b = {problem, kB};
  int64_t batches = problem.batches.count(), m = problem.m, n = problem.n;
  int64_t steps = problem.is_integer() ? CeilDiv(problem.k, 4) : problem.k;
  bool a_along_steps = a.along_steps, b_along_steps = b.along_steps;

  LW_INLINE Reader<Word, kA> A(int64_t batch, int64_t row) const {
    return {problem, a, batch, row};
  }
  LW_INLINE Reader<Word, kB> B(int64_t batch, int64_t col) const {
    return {problem, b, batch, col};
  }
  LW_INLINE Outputs OutputsOf(int64_t batch) const { return {problem, problem.batches.At(batch)}; }
};

/// cuBLASLt is column-major, so it is given the transposes: c' = b' a'. Returns false if it cannot
/// step through the matrix.
bool DescribeTranspose(const Problem& p, Role role, int64_t rows, int64_t cols, BlasMatrix& to) {
  const Matrix& matrix = p.of[role];
  const int64_t element = matrix.element(),
                batch_stride = p.batches.innermost().strides[role] / element;
  if ((cols == 1 || matrix.has_dense_rows()) &&
      (rows == 1 || matrix.row_stride >= cols * element)) {
    to = {matrix.data,  matrix.dtype, cols, rows, rows == 1 ? cols : matrix.row_stride / element,
          batch_stride, false};
  } else if (matrix.has_dense_cols() && matrix.col_stride >= rows * element) {
    to = {matrix.data, matrix.dtype, rows, cols, matrix.col_stride / element, batch_stride, true};
  } else {
    return false;
  }
  return batch_stride >= 0 && Max(Max(rows, cols), to.leading) <= INT32_MAX;
}

/// cuBLASLt writes c itself if it can. Otherwise its sums pass through scratch to the epilogue.
template <class Word>
lw_status TryBlas(const Call& call, const Problem& p, bool& served) {
  constexpr int64_t kMostBatches = 65535;
  const int64_t batches = p.batches.count();
  BlasProduct product = {
      {}, {}, {}, static_cast<int32_t>(batches), p.epilogue.alpha, p.epilogue.beta, nullptr};
  if (p.k == 0 || p.packed_width != 0 || p.batches.depth() > 1 || batches > kMostBatches ||
      !DescribeTranspose(p, kB, p.k, p.n, product.x) ||
      !DescribeTranspose(p, kA, p.m, p.k, product.y)) {
    return LW_OK;
  }
  const lw_dtype c = p.of[kC].dtype;
  // BLAS does not read a or b if alpha is zero, but their NaNs must reach c.
  const bool direct = p.epilogue.activation == LW_NO_ACTIVATION && !p.of[kBias].present() &&
                      !p.of[kResidual].present() && !IsZero(p.epilogue.alpha) &&
                      (c == p.of[kA].dtype || c == LW_F32) &&
                      DescribeTranspose(p, kC, p.m, p.n, product.d) && !product.d.transposes;
  const int64_t workspace_bytes = BlasWorkspaceBytes(Gpu::Of(call.device()));
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(
      static_cast<size_t>(kBlasAlignment + workspace_bytes +
                          (direct ? 0 : batches * p.m * p.n * int64_t{sizeof(Word)}))));
  if (call.device().dry_run) return LW_OK;
  char* workspace = static_cast<char*>(scratch.data()) +
                    (-reinterpret_cast<intptr_t>(scratch.data()) & (kBlasAlignment - 1));
  product.workspace = workspace;
  auto* sums = reinterpret_cast<Word*>(workspace + workspace_bytes);
  if (!direct) {
    product.d = {sums, p.sum_type(), p.n, p.m, p.n, p.m * p.n, false};
    product.alpha = 1;
    product.beta = 0;
  }
  LW_TRY(MultiplyByBlas(call, product, served));
  if (lw_report* report = call.device().report) report->isa = call.backend()->isa;
  if (!served || direct) return LW_OK;
  return FinishParts<Product<Floats<Word>>>(call, {{p}, 1, sums});
}

template <class Word>
lw_status MultiplyFloats(const Call& call, const Problem& p) {
  bool served = false;
  if (p.fast) LW_TRY(TryBlas<Word>(call, p, served));
  return served ? LW_OK : MultiplyInTiles(call, Product<Floats<Word>>{p});
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& problem) {
  if (problem.is_quantized() && !problem.float_activations) return MultiplyQuantized(call, problem);
  if (problem.is_integer()) return MultiplyInTiles(call, Product<Bytes>{problem});
  return problem.sum_type() == LW_F64 ? MultiplyFloats<double>(call, problem)
                                      : MultiplyFloats<float>(call, problem);
}

}  // namespace lw_internal::gemm
