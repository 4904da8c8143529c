// Float GEMM: exact, or by cuBLASLt.
#include "core/float_bits.h"
#include "cuda/blas.h"
#include "cuda/entries.h"
#include "ops/gemm/cuda/product.h"
#include "tile/cuda/arithmetic/floats.h"
#include "tile/quantized/read.h"

namespace lw_internal::gemm {
namespace {

using F32Base = Product<Floats<float>>;

/// b may be quantised weights, which are then expanded one at a time.
template <class Stage, class Whole>
struct WeightsFeeder {
  LW_INLINE WeightsFeeder(const Whole& product, const Corner& corner)
      : matrices(product, corner), p(product), first(corner.col) {}

  LW_INLINE void Fill(Stage& stage, int64_t k) const {
    matrices.a.Fill(stage.a, k);
    if (!p.problem.is_quantized()) return matrices.b.Fill(stage.b, k);
    Words<decltype(stage.b)>(false).template Fill<1>(stage.b, [&](int line, int step) {
      return k + step >= p.k || first + line >= p.n
                 ? 0
                 : quantized::WeightAt(p.problem.quantized, p.format, p.problem.of[kB].data,
                                       k + step, first + line);
    });
  }

  F32Base::Feeder<Stage> matrices;
  const Whole& p;
  int64_t first;
};

struct F32Product : F32Base {
  template <class Stage>
  using Feeder = WeightsFeeder<Stage, F32Product>;

  tile::gguf::Format format = tile::gguf::FormatOf(problem.quantized.bits);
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
template <class Exact>
lw_status TryBlas(const Call& call, const Problem& p, bool& served) {
  using Sums = Quad<typename Exact::Arithmetic::Total>;
  constexpr int64_t kMostBatches = 65535;
  const int64_t batches = p.batches.count(), quads = CeilDiv(p.n, 4);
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
                          (direct ? 0 : batches * p.m * quads * int64_t{sizeof(Sums)}))));
  if (call.device().dry_run) return LW_OK;
  char* workspace = static_cast<char*>(scratch.data()) +
                    (-reinterpret_cast<intptr_t>(scratch.data()) & (kBlasAlignment - 1));
  product.workspace = workspace;
  auto* sums = reinterpret_cast<Sums*>(workspace + workspace_bytes);
  if (!direct) {
    product.d = {sums, p.sum_type(), p.n, p.m, 4 * quads, p.m * 4 * quads, false};
    product.alpha = 1;
    product.beta = 0;
  }
  LW_TRY(MultiplyByBlas(call, product, served));
  if (lw_report* report = call.device().report) report->isa = call.backend()->isa;
  if (!served || direct) return LW_OK;
  return FinishParts<Exact>(call, {{{p}}, 1, sums});
}

template <class Exact>
lw_status MultiplyFloats(const Call& call, const Problem& p) {
  bool served = false;
  if (p.fast) LW_TRY(TryBlas<Exact>(call, p, served));
  return served ? LW_OK : MultiplyInTiles(call, Exact{{p}});
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& problem) {
  if (problem.is_quantized() && !problem.float_activations) return MultiplyQuantized(call, problem);
  if (problem.is_integer()) return MultiplyIntegers(call, problem);
  return problem.sum_type() == LW_F64 ? MultiplyFloats<Product<Floats<double>>>(call, problem)
                                      : MultiplyFloats<F32Product>(call, problem);
}

}  // namespace lw_internal::gemm
