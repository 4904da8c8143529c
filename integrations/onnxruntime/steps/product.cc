#include "product.h"

#include "check.h"
#include "steps/steps.h"

namespace lanewise::ort {
namespace {

// MatMul for what `Product` leaves: vectors, and any number of batch axes.
void MultiplyAnyRanks(Call& call) {
  const Array &left = *call.input(0), &right = *call.input(1);
  // A vector is a row on the left or a column on the right, and the result drops that axis.
  const bool has_rows = left.dims.size() > 1, has_columns = right.dims.size() > 1;
  const int64_t m = has_rows ? left.dims.end()[-2] : 1, n = has_columns ? right.dims.back() : 1;
  const int64_t a_columns = left.dims.back(), b_rows = right.dims.end()[has_columns ? -2 : -1];
  const Shape a_batch(left.dims.begin(), left.dims.end() - (has_rows ? 2 : 1));
  const Shape b_batch(right.dims.begin(), right.dims.end() - (has_columns ? 2 : 1));
  const Shape batch = Broadcast(a_batch, b_batch);
  Shape shape = batch;
  if (has_rows) shape.push_back(m);
  if (has_columns) shape.push_back(n);
  float* result = call.output(0, shape)->floats();
  if (Count(shape) == 0) return;

  if (right.rank == 2) {  // It may exist only in its packed form.
    const int64_t rows = Count(a_batch) * m;
    const Tensor a = left.As({rows, a_columns}), y(result, {rows, n});
    const Tensor* packed = call.Packed(1, right);
    return Check(lw_gemm(call.device(), &a, packed ? packed : &right, &y, nullptr));
  }

  // One call takes as many of the last batch axes as a tensor has room for.
  const Shape a_strides =
      BroadcastStrides(WithMatrix(a_batch, m, a_columns), WithMatrix(batch, m, a_columns));
  const Shape b_strides =
      BroadcastStrides(WithMatrix(b_batch, b_rows, n), WithMatrix(batch, b_rows, n));
  const size_t outer = batch.size() - std::min<size_t>(batch.size(), LW_MAX_RANK - 2);
  const Tensor::Dims outer_shape = Tensor::Dims(batch).first(outer);
  const Shape inner(batch.begin() + static_cast<ptrdiff_t>(outer), batch.end());
  for (int64_t i = 0; i < Count(outer_shape); ++i) {
    const Tensor a(left.floats() + Offset(i, outer_shape, a_strides),
                   WithMatrix(inner, m, a_columns), Tensor::Dims(a_strides).subspan(outer));
    const Tensor b(right.floats() + Offset(i, outer_shape, b_strides), WithMatrix(inner, b_rows, n),
                   Tensor::Dims(b_strides).subspan(outer));
    const Tensor y(result + i * Count(inner) * m * n, WithMatrix(inner, m, n));
    Check(lw_gemm(call.device(), &a, &b, &y, nullptr));
  }
}

}  // namespace

Step ProductStep(const Node& node) {
  return [product = Product(node)](Call& call) {
    if (product(call)) return;
    const size_t a_rank = call.input(0)->dims.size(), b_rank = call.input(1)->dims.size();
    if (product.is_gemm || a_rank == 0 || b_rank == 0) {
      throw std::invalid_argument("gemm: cannot multiply tensors with " + std::to_string(a_rank) +
                                  " and " + std::to_string(b_rank) + " axes");
    }
    MultiplyAnyRanks(call);
  };
}

}  // namespace lanewise::ort
