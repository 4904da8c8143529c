// MatMul and Gemm, with as much of "+ bias, activation, + residual" as follows them.
#include <algorithm>

#include "check.h"
#include "lanewise/elementwise.h"
#include "patterns/patterns.h"

namespace lanewise::ort {
namespace {

enum Input { kA, kB, kC, kBias, kResidual, kInputs };

struct Product {
  bool matrices_only = false, transpose_a = false, transpose_b = false;
  float alpha = 1, beta = 0;
  lw_activation activation = LW_NO_ACTIVATION;

  void operator()(Call& call) const {
    Tensor a = *call.input(kA), b = *call.input(kB);
    if (std::min(a.rank, b.rank) < 1 || (matrices_only && (a.rank != 2 || b.rank != 2))) {
      throw std::invalid_argument("gemm: cannot multiply tensors with " + std::to_string(a.rank) +
                                  " and " + std::to_string(b.rank) + " axes");
    }
    if (transpose_a) a = a.transposed();
    if (transpose_b) b = b.transposed();
    // MatMul takes a vector as a row on the left or a column on the right, and drops that axis.
    bool drop_rows = a.rank == 1;
    const bool drop_columns = b.rank == 1;
    if (drop_rows) a = Expand(a, {1, a.shape[0]});
    if (drop_columns) b = Expand(b, {1, b.shape[0]}).transposed();

    lw_gemm_options options = {.alpha = alpha,
                               .bias = call.input(kBias),
                               .residual = call.input(kResidual),
                               .activation = activation};
    Shape shape = WithMatrix(Broadcast(ShapeOf(a, 2), ShapeOf(b, 2)), a.shape[a.rank - 2],
                             b.shape[b.rank - 1]);
    Tensor c;
    if (call.input(kC)) c = Expand(*call.input(kC), shape);
    // An Add may broadcast the product itself, to more rows or more batches.
    for (const Input addend : {kBias, kResidual}) {
      if (!call.input(addend)) continue;
      shape = Broadcast(shape, ShapeOf(*call.input(addend)));
      if (call.input(addend)->rank > 1) drop_rows = false;
    }
    a = Expand(a, WithMatrix(ShapeOf(a, 2), shape.end()[-2], a.shape[a.rank - 1]));

    Shape stored = shape;
    if (drop_rows) stored.erase(stored.end() - 2);
    if (drop_columns) stored.pop_back();
    const Tensor y(static_cast<float*>(call.output(0, stored)->data), shape);

    if (call.input(kC) && beta == 1) {
      options.bias = call.input(kC);
    } else if (call.input(kC)) {
      c = Expand(c, shape);
      Check(lw_convert(call.device(), &c, &y, nullptr));
      options.beta = beta;
    }
    Check(lw_gemm(call.device(), &a, &b, &y, &options));
  }
};

// Takes an Add of the match's result, and returns what it adds.
const Value* TakeAddend(Match& match) {
  const Value* y = match.outputs[0];
  const Node* add = SoleUser(y, "Add");
  if (!add) return nullptr;
  match.nodes.push_back(add);
  match.outputs[0] = add->output();
  return add->Other(y);
}

lw_activation TakeActivation(Match& match) {
  const Value* y = match.outputs[0];
  std::optional<Activation> found;
  if (const Node* relu = SoleUser(y, "Relu")) found = Activation{LW_RELU, {relu}};
  for (const Node* user : y->users) {
    if (!found) found = FindGelu(y, *user);
  }
  if (!found || y->escapes) return LW_NO_ACTIVATION;
  for (const Node* user : y->users) {
    if (std::ranges::count(found->nodes, user) == 0) return LW_NO_ACTIVATION;
  }
  match.nodes.insert(match.nodes.end(), found->nodes.begin(), found->nodes.end());
  match.outputs[0] = found->nodes.back()->output();
  return found->kind;
}

}  // namespace

std::optional<Match> MatchGemm(const Node& node) {
  if (!node.Is("MatMul") && !node.Is("Gemm")) return {};
  const Value *a = node.input(0), *b = node.input(1);

  Match match = {{&node}, {a, b}, {node.output()}, {}};
  match.inputs.resize(kInputs);
  Product product;
  if (node.op == "Gemm") {
    product = {.matrices_only = true,
               .transpose_a = node.Int("transA", 0) != 0,
               .transpose_b = node.Int("transB", 0) != 0,
               .alpha = node.Float("alpha", 1),
               .beta = node.Float("beta", 1)};
    if (product.beta != 0) match.inputs[kC] = node.input(2);
  }

  // An addend could broadcast a single column to many, which packed weights cannot follow.
  // And the axes of a vector times a batch do not line up with an addend's.
  if (b->extent(product.transpose_b ? -2 : -1) > 1 &&
      (b->rank() == 2 || std::min(a->rank(), b->rank()) > 1)) {
    if (!match.inputs[kC]) match.inputs[kBias] = TakeAddend(match);
    product.activation = TakeActivation(match);
    match.inputs[kResidual] = TakeAddend(match);
  }
  if (b->constant && b->rank() == 2) {
    match.weights = {kB, product.transpose_b};
    product.transpose_b = false;
  }
  match.run = product;
  return match;
}

}  // namespace lanewise::ort
