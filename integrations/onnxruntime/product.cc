#include "product.h"

#include "check.h"
#include "lanewise/elementwise.h"

namespace lanewise::ort {
namespace {

// A packed column fills one lane of each vector. From this many rows, `lw_gemm` gives each row of
// `a` a lane instead, if the column is plain.
constexpr int64_t kRowsForPlainColumn = 16;

}  // namespace

Product::Product(const Node& node) {
  if (node.op != "Gemm") return;
  is_gemm = true;
  if (node.Int("transA", 0) != 0) a_order = {1, 0};
  if (node.Int("transB", 0) != 0) b_order = {1, 0};
  alpha = node.Float("alpha", 1);
  beta = node.Float("beta", 1);
}

bool Product::operator()(Call& call) const {
  const Array &left = *call.input(kA), &right = *call.input(kB);
  if (left.rank < 1 || right.rank < 2 || (left.rank == 1 && right.rank > 2) ||
      (is_gemm && std::max(left.rank, right.rank) > 2)) {
    return false;
  }
  // A vector on the left is a row. MatMul, unlike Gemm, drops that axis from the result.
  const Tensor rows = left.rank == 1 ? left.As({1, left.shape[0]}) : Tensor(left);
  if (!Fits(a_order, is_gemm ? rows : left) || !Fits(b_order, right)) return false;
  const Tensor a = Permute(rows, a_order);
  const Tensor matrix = Permute(right, b_order);
  const Shape product = WithMatrix(Broadcast(ShapeOf(a, 2), ShapeOf(matrix, 2)),
                                   a.shape[a.rank - 2], matrix.shape[matrix.rank - 1]);
  Shape shape = product;
  bool drops_rows = left.rank == 1 && !is_gemm;
  for (const Array* addend : {call.input(kBias), call.input(kResidual)}) {
    if (!addend) continue;
    shape = Broadcast(shape, addend->dims);
    if (addend->rank > 1) drops_rows = false;
  }
  // If an Add broadcasts the product itself, one call would compute it again for each copy.
  if (!std::equal(product.begin(), product.end(), shape.end() - product.size()) ||
      Count(shape) != Count(product)) {
    return false;
  }

  const Tensor y(call.output(0, drops_rows ? Shape{shape.back()} : shape)->floats(), shape);
  lw_gemm_options options = {.alpha = alpha,
                             .bias = call.input(kBias),
                             .residual = call.input(kResidual),
                             .activation = activation};
  if (call.input(kC) && beta != 0) {
    Expand(*call.input(kC), product);  // Checks its shape.
    if (beta == 1) {
      options.bias = call.input(kC);
    } else {
      const Tensor c = Expand(*call.input(kC), shape);
      Check(lw_convert(call.device(), &c, &y, nullptr));
      options.beta = beta;
    }
  }
  const bool is_plain = right.data && shape.back() == 1 && Count(shape) >= kRowsForPlainColumn;
  const Tensor* packed = is_plain ? nullptr : call.Packed(kB, matrix);
  Check(lw_gemm(call.device(), &a, packed ? packed : &matrix, &y, &options));
  return true;
}

}  // namespace lanewise::ort
