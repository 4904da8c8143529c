// ONNX's ops that are short formulas in others.
#include "catalogue.h"
#include "steps/convolution.h"

namespace lanewise::ort {
namespace {

// The inputs, combined from the left.
const Value* Fold(const Node& node, Builder& b) {
  const char* op = node.op == "Max" ? "lanewise.Max" : node.op == "Min" ? "lanewise.Min" : "Add";
  const Value* y = node.input(0);
  for (size_t i = 1; i < node.inputs.size(); ++i) y = b(op, {y, node.input(i)});
  return node.op == "Mean" ? b("Div", {y, b.Number(static_cast<float>(node.inputs.size()))}) : y;
}

const Value* Reciprocal(const Node& node, Builder& b) {
  return b("Div", {b.Number(1), node.input(0)});
}

const Value* LeakyRelu(const Node& node, Builder& b) {
  return b("PRelu", {node.input(0), b.Number(node.Float("alpha", 0.01f))});
}

// max(x, 0) + alpha expm1(min(x, 0)), with Celu's divisor inside or Selu's factor outside.
const Value* Elu(const Node& node, Builder& b) {
  const bool is_selu = node.op == "Selu";
  const Value *x = node.input(0), *alpha = b.Number(node.Float("alpha", is_selu ? 1.67326319f : 1));
  const Value* below = b("lanewise.Min", {x, b.Number(0)});
  if (node.op == "Celu") below = b("Div", {below, alpha});
  const Value* curve = b("Mul", {b("lanewise.Expm1", {below}), alpha});
  const Value* y = b("Add", {b("Relu", {x}), curve});
  return is_selu ? b("Mul", {y, b.Number(node.Float("gamma", 1.05070102f))}) : y;
}

const Value* HardSigmoid(const Node& node, Builder& b) {
  const bool is_swish = node.op == "HardSwish";
  const Value* x = node.input(0);
  const Value* scaled = b("Mul", {x, b.Number(is_swish ? 1.0f / 6 : node.Float("alpha", 0.2f))});
  const Value* line = b("Add", {scaled, b.Number(is_swish ? 0.5f : node.Float("beta", 0.5f))});
  const Value* y = b("lanewise.Clip", {line, b.Number(0), b.Number(1)});
  return is_swish ? b("Mul", {x, y}) : y;
}

const Value* Softsign(const Node& node, Builder& b) {
  const Value* x = node.input(0);
  return b("Div", {x, b("Add", {b("Abs", {x}), b.Number(1)})});
}

const Value* Mish(const Node& node, Builder& b) {
  const Value* x = node.input(0);
  return b("Mul", {x, b("Tanh", {b("Softplus", {x})})});
}

const Value* Swish(const Node& node, Builder& b) {
  const Value* x = node.input(0);
  const float alpha = node.Float("alpha", node.op == "Swish" ? 1 : 1.702f);
  return b("Mul", {x, b("Sigmoid", {alpha == 1 ? x : b("Mul", {x, b.Number(alpha)})})});
}

// A row of zeros stays so.
const Value* LpNormalization(const Node& node, Builder& b) {
  const Value* x = node.input(0);
  const Value* norm =
      b(node.Int("p", 2) == 1 ? "ReduceL1" : "ReduceL2", {x, b.Ints({node.Int("axis", -1)})});
  return b("Div", {x, b("Where", {b("Cast", {norm}, {}, LW_BOOL), norm, b.Number(1)}, {}, LW_F32)});
}

bool TakesLpNormalization(const Node& node) {
  return Floats(node) && (node.Int("p", 2) == 1 || node.Int("p", 2) == 2);
}

// After a convolution, it becomes that one's scale and bias.
const Value* BatchNormalization(const Node& node, Builder& b) {
  const Value* x = node.input(0);
  const Value* spread =
      b("Sqrt", {b("Add", {node.input(4), b.Number(node.Float("epsilon", 1e-5f))})});
  const Value* scale = b("Div", {node.input(1), spread});
  const Value* shift = b("Sub", {node.input(2), b("Mul", {node.input(3), scale})});
  const Node* conv = SoleSource(x, "Conv");
  if (!conv) conv = SoleSource(x, "ConvTranspose");
  if (conv && !conv->input(Convolution::kScale)) {
    if (const Value* bias = conv->input(Convolution::kBias))
      shift = b("Add", {b("Mul", {bias, scale}), shift});
    return b.Like(*conv, conv->op, {conv->input(0), conv->input(1), shift, scale});
  }
  scale = b("lanewise.AlongChannels", {scale, x});
  shift = b("lanewise.AlongChannels", {shift, x});
  return b("Add", {b("Mul", {x, scale}), shift});
}

bool TakesBatchNormalization(const Node& node) {
  return Floats(node) && node.outputs.size() == 1 && node.Int("training_mode", 0) == 0 &&
         node.Int("spatial", 1) == 1;
}

constexpr Op kOps[] = {
    {"BatchNormalization", TakesBatchNormalization, nullptr, BatchNormalization},
    {"Celu", Floats, nullptr, Elu},
    {"Elu", Floats, nullptr, Elu},
    {"HardSigmoid", Floats, nullptr, HardSigmoid},
    {"HardSwish", Floats, nullptr, HardSigmoid},
    {"LeakyRelu", Floats, nullptr, LeakyRelu},
    {"LpNormalization", TakesLpNormalization, nullptr, LpNormalization},
    {"Max", Floats, nullptr, Fold},
    {"Mean", Floats, nullptr, Fold},
    {"Min", Floats, nullptr, Fold},
    {"Mish", Floats, nullptr, Mish},
    {"Reciprocal", Floats, nullptr, Reciprocal},
    {"Selu", Floats, nullptr, Elu},
    {"Softsign", Floats, nullptr, Softsign},
    {"Sum", Floats, nullptr, Fold},
    {"Swish", Floats, nullptr, Swish},
    {"ms.QuickGelu", Floats, nullptr, Swish},
};

}  // namespace

Ops FormulaOps() { return kOps; }

}  // namespace lanewise::ort
