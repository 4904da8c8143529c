// Matrix products. ggml's first operand is b, with a row for each of its columns.
#include "ops.h"
#include "views.h"
#include "weights.h"

namespace lanewise::ggml {
namespace {

/// Quantised weights lie in panels of this many columns, so experts must fill those.
constexpr int64_t kPanel = 16;

bool ServesProduct(const ggml_tensor* node) {
  const ggml_tensor *b = node->src[0], *a = node->src[1];
  return IsFloat(node) && IsFloat(a) &&
         (IsFloat(b) || (HasFormat(b->type) && b->nb[0] == ggml_type_size(b->type)));
}

bool ServesExperts(const ggml_tensor* node) {
  const ggml_tensor *b = node->src[0], *a = node->src[1];
  return ServesProduct(node) && (a->ne[1] == 1 || a->ne[1] == node->ne[1]) &&
         (IsFloat(b) || (b->ne[1] % kPanel == 0 && ggml_is_contiguous(b)));
}

/// For quantised tensors that are not weights, such as a cache.
Tensor PackedNow(Run& run, ggml_type type, const Tensor& rows) {
  size_t bytes = 0;
  Pack(run.device(), type, rows, nullptr, bytes);
  return Pack(run.device(), type, rows, run.Temporary(bytes), bytes);
}

/// `b`, as `lw_gemm_experts` takes it.
Tensor Experts(Run& run, const ggml_tensor* b) {
  if (IsFloat(b)) return Pick(run.Input(b), 0, 0).transposed();
  if (const Tensor* packed = Run::Packed(b)) return *packed;
  return PackedNow(run, b->type, AllRows(b, run.Input(b).data));
}

void Gemm(Run& run, const Tensor& a, const Tensor& b, const Tensor& c,
          const GemmOptions& options = {}) {
  Check(lw_gemm(run.device(), &a, &b, &c, &options));
}

/// Each matrix of a stack of weights serves consecutive ones of a, as an expert would.
void MultiplyByStack(Run& run, const Tensor& a, const ggml_tensor* b, const Tensor& c) {
  std::vector<int32_t> picks(static_cast<size_t>(c.shape[1]));
  for (size_t i = 0; i < picks.size(); ++i)
    picks[i] = static_cast<int32_t>(static_cast<int64_t>(i) * b->ne[2] / c.shape[1]);
  const Tensor ids(picks.data(), {c.shape[2], c.shape[1]}, {0, 1}), experts = Experts(run, b);
  for (int64_t i = 0; i < c.shape[0]; ++i) {
    const Tensor rows = Pick(a, 0, i).transposed(0, 1), products = Pick(c, 0, i).transposed(0, 1);
    Check(lw_gemm_experts(run.device(), &rows, &experts, &ids, &products, nullptr));
  }
}

void Multiply(Run& run, const ggml_tensor* node) {
  const ggml_tensor* weights = node->src[0];
  const Tensor a = run.Input(node->src[1]), c = Run::Output(node);
  if (const Tensor* packed = Run::Packed(weights)) {
    if (ggml_is_matrix(weights)) return Gemm(run, a, *packed, c);
    if (!IsFloat(weights) && weights->ne[3] == 1 && weights->ne[1] % kPanel == 0)
      return MultiplyByStack(run, a, weights, c);
  }
  // Each matrix of b serves this many consecutive ones of a, along each axis.
  const Tensor b = run.Input(weights);
  const int64_t outer = c.shape[0] / b.shape[0], inner = c.shape[1] / b.shape[1];
  const auto grouped = [&](const Tensor& x) { return Split(Split(x, 1, inner), 0, outer); };
  if (IsFloat(weights))
    return Gemm(run, grouped(a), Split(Split(b, 1, 1), 0, 1).transposed(), grouped(c));
  for (int64_t i = 0; i < b.shape[0]; ++i) {
    for (int64_t j = 0; j < b.shape[1]; ++j) {
      const auto group = [&](const Tensor& x) { return Pick(Pick(grouped(x), 2, j), 0, i); };
      Gemm(run, group(a), PackedNow(run, weights->type, MatrixAt(b, i, j)), group(c));
    }
  }
}

bool MultiplyAndAdd(Run& run, const ggml_tensor* node, const ggml_tensor* next) {
  const ggml_tensor* added = OtherOperand(node, next, GGML_OP_ADD);
  const Tensor* packed =
      added != nullptr && ggml_is_matrix(node->src[0]) ? Run::Packed(node->src[0]) : nullptr;
  // For many rows, a pass of its own reads the residual in longer runs than the tiles do.
  if (packed == nullptr || ggml_nrows(node) > 16) return false;
  const Tensor residual = run.Input(added);
  Gemm(run, run.Input(node->src[1]), *packed, Run::Output(next), {.residual = &residual});
  return true;
}

void MultiplyByExperts(Run& run, const ggml_tensor* node) {
  const Tensor a = Pick(run.Input(node->src[1]), 0, 0), b = Experts(run, node->src[0]),
               ids = MatrixAt(run.Input(node->src[2]), 0, 0), c = Pick(Run::Output(node), 0, 0);
  Check(lw_gemm_experts(run.device(), &a, &b, &ids, &c, nullptr));
}

constexpr Op kOps[] = {{GGML_OP_MUL_MAT, ServesProduct, Multiply, MultiplyAndAdd},
                       {GGML_OP_MUL_MAT_ID, ServesExperts, MultiplyByExperts}};

}  // namespace

std::span<const Op> ProductOps() { return kOps; }

}  // namespace lanewise::ggml
