#include "steps/product.h"

#include "catalogue.h"
#include "check.h"
#include "lanewise/elementwise.h"
#include "lanewise/packed.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

bool IsQuantized(const Array& b) {
  lw_packed_info info;
  return b.dtype == LW_PACKED && lw_describe_packed(&b, &info) == LW_OK &&
         info.kind == LW_PACKED_QUANTIZED;
}

// With more axes than a tensor has room for, the batch becomes one.
Array Flattened(const Context& context, const Array& x, const Shape& batch) {
  const int64_t rows = x.dims.end()[-2], columns = x.dims.back();
  return Reshaped(context, x.Expanded(WithMatrix(batch, rows, columns)),
                  {Count(batch), rows, columns});
}

Step Multiply(const Node& node) {
  return [product = Product(node)](Call& call) {
    if (product(call)) return;
    Refuse("gemm: cannot multiply " + Text(call[0].dims) + " by " + Text(call[1].dims));
  };
}

constexpr Op kOps[] = {{"Gemm", Floats, Multiply}, {"MatMul", Floats, Multiply}};

}  // namespace

Product::Product(const Node& node)
    : is_gemm(node.op == "Gemm"), rounds_activations(node.Int("rounds_activations", 0) != 0) {
  if (!is_gemm) return;
  transposes_a = node.Int("transA", 0) != 0;
  transposes_b = node.Int("transB", 0) != 0;
  alpha = node.Float("alpha", 1);
  beta = node.Float("beta", 1);
}

bool Product::operator()(Call& call, const Shape* rows) const {
  Array a = call[kA], b = call[kB];
  const size_t a_rank = a.dims.size(), b_rank = b.dims.size();
  if (a_rank == 0 || b_rank == 0 || (is_gemm && (a_rank > 2 || b_rank != 2))) return false;
  // A vector is a row on the left or a column on the right, and MatMul's result drops that axis.
  const bool has_rows = a_rank > 1 || is_gemm, has_columns = b_rank > 1;
  if (a_rank == 1) a = a.Unsqueezed(0);
  if (b_rank == 1) b = b.Unsqueezed(1);
  if (transposes_a) a = a.Permuted({1, 0});
  if (transposes_b) b = b.Permuted({1, 0});
  const int64_t n = b.dims.back();
  const Array* const c = beta != 0 ? call.input(kC) : nullptr;
  if (c && !Broadcasts(c->dims, {a.dims[0], n})) RefuseBroadcast(c->dims, {a.dims[0], n});
  if (rows) {
    if (rows->size() < 2 || rows->back() != n || n == 0 || (c && c->dims.size() > 1)) return false;
    a = Reshaped(call, a, WithMatrix(Leading(*rows, 2), rows->end()[-2], a.dims.back()));
  }
  const Shape batch = Broadcast(Leading(a.dims, 2), Leading(b.dims, 2));
  const int64_t m = a.dims.end()[-2];
  Shape dims = batch;
  if (has_rows) dims.push_back(m);
  if (has_columns) dims.push_back(n);

  // Where the result's axes are not the call's, only the last lines up.
  const bool is_flat = batch.size() + 2 > LW_MAX_RANK;
  const size_t most_axes = !has_columns ? 0 : !has_rows || is_flat ? 1 : dims.size();
  for (const Input operand : {kBias, kScale, kResidual}) {
    const Array* x = call.input(operand);
    if (x && (x->dims.size() > most_axes || !Broadcasts(x->dims, dims))) return false;
  }
  if (is_flat) {
    a = Flattened(call, a, batch);
    if (b_rank > 2) b = Flattened(call, b, batch);
  }

  const Shape matrices = WithMatrix(is_flat ? Shape{Count(batch)} : batch, m, n);
  const Array y = call.output(0, dims).Viewed(matrices, StepsOf(matrices));
  // One for each row comes as a vector.
  const Array* a_zero = call.input(kAZero);
  const bool is_by_row = a_zero && a_zero->rank == 1 && a_zero->count() > 1;
  const Array by_row = is_by_row ? a_zero->Unsqueezed(1) : Array();
  lw_gemm_options options = {.alpha = alpha,
                             .bias = call.input(kBias),
                             .residual = call.input(kResidual),
                             .activation = activation,
                             .a_zero_point = is_by_row ? &by_row : a_zero,
                             .b_zero_point = call.input(kBZero),
                             .scale = call.input(kScale),
                             .c_zero_point = call.input(kYZero),
                             .float_activations = !rounds_activations && IsQuantized(b)};
  if (c && beta == 1) {
    options.bias = c;
  } else if (c) {
    Copy(call, *c, y);
    options.beta = beta;
  }
  Check(lw_gemm(call.device(), &a, &b, &y, &options));
  return true;
}

Ops ProductOps() { return kOps; }

}  // namespace lanewise::ort
