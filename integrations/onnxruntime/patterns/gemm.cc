// MatMul and Gemm, with as much of "+ bias, activation, + residual" as follows them. A MatMul also
// takes the transposes and scalings that the runtime would fold into one of its own.
#include <algorithm>
#include <cmath>

#include "patterns/operand.h"
#include "patterns/patterns.h"
#include "product.h"

namespace lanewise::ort {
namespace {

void TakeTransposesAndScalings(Match& match, Product& product) {
  double scale = 1;
  for (const auto input : {Product::kA, Product::kB}) {
    const Operand operand = TakeOperand(match, match.inputs[input], scale, RuntimeFolds);
    match.inputs[input] = operand.value;
    (input == Product::kA ? product.a_order : product.b_order) = operand.order;
  }
  const Node* multiply = SoleUser(match.outputs[0], "Mul");
  const auto scaling = AsScaling(multiply ? multiply : SoleUser(match.outputs[0], "Div"));
  if (scaling && std::isnormal(static_cast<float>(scale * scaling->factor))) {
    match.nodes.push_back(scaling->node);
    match.outputs[0] = scaling->node->output();
    scale *= scaling->factor;
  }
  product.alpha = static_cast<float>(scale);
}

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
  const Node* relu = SoleUser(y, "Relu");
  const std::optional<Activation> found = relu ? Activation{LW_RELU, {relu}} : SoleGelu(y);
  if (!found) return LW_NO_ACTIVATION;
  match.nodes.insert(match.nodes.end(), found->nodes.begin(), found->nodes.end());
  match.outputs[0] = found->nodes.back()->output();
  return found->kind;
}

}  // namespace

std::optional<Match> MatchGemm(const Node& node) {
  if (!node.Is("MatMul") && !node.Is("Gemm")) return {};
  Match match = Alone(node);
  match.inputs.resize(Product::kInputs);
  Product product(node);
  if (node.op == "MatMul") TakeTransposesAndScalings(match, product);

  // An addend often broadcasts a single column to many, and the axes of a vector times a batch do
  // not line up with an addend's. One call computes neither.
  const Value *a = node.input(0), *b = node.input(1);
  match.transposes_weights = node.Int("transB", 0) != 0;
  const bool is_wide = b->extent(match.transposes_weights ? -2 : -1) > 1;
  if (is_wide && (b->rank() == 2 || std::min(a->rank(), b->rank()) > 1)) {
    if (!node.input(Product::kC) || product.beta == 0) {
      match.inputs[Product::kBias] = TakeAddend(match);
    }
    product.activation = TakeActivation(match);
    match.inputs[Product::kResidual] = TakeAddend(match);
  }
  const auto reads_b = [&](const Node* user) { return std::ranges::count(match.nodes, user) > 0; };
  if (is_wide && b->constant && b->rank() == 2 && std::ranges::count_if(b->users, reads_b) == 1) {
    match.weights = b;
  }
  match.fused = product;
  return match;
}

}  // namespace lanewise::ort
