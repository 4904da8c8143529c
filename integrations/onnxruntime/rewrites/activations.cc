// Activations that exporters write out as formulas.
#include <cmath>
#include <numbers>

#include "rewrites/rewrites.h"

namespace lanewise::ort {
namespace {

// The value that `node` scales by `factor`, give or take that constant's rounding to f32.
const Value* ScaledBy(const Node* node, double factor) {
  const auto scaling = AsScaling(node);
  return scaling && std::abs(scaling->factor / factor - 1) < 0x1p-23 ? scaling->operand : nullptr;
}

// The factors of a product of up to three, whose inner product is read nowhere else.
Values FactorsOf(const Node& product) {
  for (const Value* side : product.inputs) {
    if (const Node* inner = SoleSource(side, "Mul")) {
      return {inner->input(0), inner->input(1), product.Other(side)};
    }
  }
  return product.inputs;
}

// Exporters multiply x, a half and 1 + erf(x / sqrt 2) in each of the three orders.
const Value* FindGelu(const Node& product, Builder& b) {
  const Values factors = FactorsOf(product);
  const auto half = std::ranges::find(factors, 0.5f, &Value::Scalar);
  if (factors.size() != 3 || half == factors.end()) return nullptr;
  for (const Value* factor : factors) {
    const Node* add = SoleSource(factor, "Add");
    for (const Value* term : add ? add->inputs : Values()) {
      const Node* erf = SoleSource(term, "Erf");
      const Node* scaling = erf ? erf->input(0)->producer : nullptr;
      const Value* x = ScaledBy(scaling, 1 / std::numbers::sqrt2);
      if (!x || x == *half || std::ranges::count(factors, x) != 1 ||
          add->Other(term)->Scalar() != 1.0f) {
        continue;
      }
      // A constant that is a vector gives a scalar x an axis. So it stays, as an unread operand.
      Values inputs = {x, *half, add->Other(term), scaling->Other(x)};
      inputs.erase(std::remove_if(inputs.begin() + 1, inputs.end(),
                                  [](const Value* constant) { return constant->rank() == 0; }),
                   inputs.end());
      return b("Gelu", inputs);
    }
  }
  return nullptr;
}

const Value* FindSilu(const Node& product, Builder& b) {
  for (const Value* factor : product.inputs) {
    const Node* sigmoid = SoleSource(factor, "Sigmoid");
    if (sigmoid && sigmoid->input(0) == product.Other(factor))
      return b("lanewise.Silu", sigmoid->inputs);
  }
  return nullptr;
}

// Puts the scaling next to the MatMul, where it costs nothing.
const Value* PassScaling(const Node& transpose, Builder& b) {
  const Value *x = transpose.input(0), *y = transpose.output();
  const auto scaling = IsUsedOnce(x) ? AsScaling(x->producer) : std::nullopt;
  if (!scaling || !IsUsedOnce(y) || y->users[0]->op != "MatMul") return nullptr;
  const Value* constant = scaling->node->Other(scaling->operand);
  if (constant->rank() != 0 && transpose.Ints("perm").size() < 2) return nullptr;
  return b.Like(*scaling->node, scaling->node->op,
                {b.Like(transpose, "Transpose", {scaling->operand}), constant});
}

}  // namespace

const Value* FindActivation(const Node& node, Builder& b) {
  if (node.settled() == Settled::kAtOpening) return nullptr;
  if (node.Is("Transpose")) return PassScaling(node, b);
  if (!node.Is("Mul")) return nullptr;
  const Value* gelu = FindGelu(node, b);
  return gelu ? gelu : FindSilu(node, b);
}

}  // namespace lanewise::ort
