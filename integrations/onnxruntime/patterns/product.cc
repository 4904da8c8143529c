// MatMul and Gemm, with the scalings around them, and as much of "+ bias, activation, + residual"
// as follows them.
#include "steps/product.h"

#include <cmath>

#include "patterns/patterns.h"

namespace lanewise::ort {
namespace {

float TakeScalings(Match& match) {
  double scale = 1;
  for (const auto input : {Product::kA, Product::kB}) {
    match.inputs[input] = TakeScaling(match, match.inputs[input], scale);
  }
  const Value* y = match.outputs[0];
  const auto scaling = IsUsedOnce(y) ? AsScaling(y->users[0]) : std::nullopt;
  if (scaling && std::isnormal(static_cast<float>(scale * scaling->factor))) {
    match.Extend(scaling->node);
    scale *= scaling->factor;
  }
  return static_cast<float>(scale);
}

// Takes the Cast and the Mul that turn integer sums into floats, and returns the scale.
const Value* TakeIntegerScale(Match& match) {
  const Value* sums = match.outputs[0];
  const Node* cast = IsUsedOnce(sums) ? sums->users[0] : nullptr;
  if (!cast || cast->op != "Cast" || !SoleUser(cast->output(), "Mul")) return nullptr;
  match.Extend(cast);
  return TakeOperand(match, "Mul");
}

// The runtime makes a Gemm of a MatMul and its bias, and a Reshape then gives back the rows' axes.
const Node* TakeReshape(Match& match) {
  const Node* reshape = SoleUser(match.outputs[0], "Reshape");
  Match trial = {{}, {}, {Output(reshape)}};
  if (!reshape || (TakeActivation(trial) == LW_NO_ACTIVATION && !TakeOperand(trial, "Add")))
    return nullptr;
  match.Extend(reshape);
  return reshape;
}

struct ReshapedGemm {
  Product product;
  bool zero_copies;

  bool operator()(Call& call) const {
    const Shape &a = call[Product::kA].dims, &b = call[Product::kB].dims;
    if (a.size() != 2 || b.size() != 2) return false;
    const Shape matrix = {a[product.transposes_a ? 1 : 0], b[product.transposes_b ? 0 : 1]};
    const Shape rows = Requested(matrix, call[Product::kInputs].Ints(), zero_copies);
    return product(call, &rows);
  }
};

}  // namespace

std::optional<Match> MatchProduct(const Node& node) {
  if (node.op != "MatMul" && node.op != "Gemm") return {};
  Match match = Alone(node);
  match.inputs.resize(Product::kInputs);
  Product product(node);
  const Value* b = node.input(1);
  const bool has_plain_floats =
      b->dtype == LW_F32 || (b->producer && b->producer->op == "lanewise.PackMatrix");
  if (node.Is("MatMul") && has_plain_floats) product.alpha = TakeScalings(match);
  if (node.output()->dtype == LW_I32) match.inputs[Product::kScale] = TakeIntegerScale(match);

  const Node* reshape = product.is_gemm ? TakeReshape(match) : nullptr;
  if (!match.inputs[Product::kBias] && (!node.input(Product::kC) || product.beta == 0)) {
    match.inputs[Product::kBias] = TakeOperand(match, "Add");
  }
  product.activation = TakeActivation(match);
  match.inputs[Product::kResidual] = TakeOperand(match, "Add");
  if (reshape) {
    match.inputs.push_back(reshape->input(1));
    match.fused = ReshapedGemm{product, reshape->Int("allowzero", 0) == 0};
  } else if (match.nodes.size() > 1) {
    // The product of two vectors has no axis, but a constant that was folded in may give it one.
    match.fused = [product](Call& call) {
      return call[Product::kB].dims.size() > 1 && product(call);
    };
  } else {
    return Alone(node);
  }
  return match;
}

}  // namespace lanewise::ort
