// The operators of quantised models.
#include <bit>

#include "catalogue.h"
#include "rewrites/codes.h"
#include "steps/convolution.h"

namespace lanewise::ort {
namespace {

// The codes at an input, followed by their scale and zero point.
Codes CodesAt(const Node& node, size_t i) {
  return {node.input(i), node.input(i + 1), node.input(i + 2)};
}

Result ResultAt(const Node& node, size_t i) {
  return {node.output()->dtype, node.input(i), node.input(i + 1)};
}

// Applies `op` to images whose channels may be last.
const Value* WithChannelsFirst(const Node& node, Builder& b, const Value* x,
                               const std::function<const Value*(const Value*)>& op) {
  return node.Int("channels_last", 0) == 0 ? op(x) : b.MoveAxis(op(b.MoveAxis(x, -1, 1)), 1, -1);
}

const Value* MatMulInteger(const Node& node, Builder& b) {
  return MultiplyCodes(b, {node.input(0), nullptr, node.input(2)},
                       {node.input(1), nullptr, node.input(3)}, nullptr, {LW_I32});
}

const Value* QLinearMatMul(const Node& node, Builder& b) {
  return MultiplyCodes(b, CodesAt(node, 0), CodesAt(node, 3), nullptr, ResultAt(node, 6));
}

bool TakesQLinearMatMul(const Node& node) {
  return NoHalves(node) && IsSingle(node.input(1)) && IsSingle(node.input(6));
}

const Value* QGemm(const Node& node, Builder& b) {
  return GemmCodes(b, node, CodesAt(node, 0), CodesAt(node, 3), node.input(6), ResultAt(node, 7));
}

// These two go back to the nodes that the runtime made them from.
const Value* ScaledProduct(Builder& b, const Codes& x, const Codes& w, const Value* bias) {
  const Value* sums = b("MatMulInteger", {x.values, w.values, x.zero, w.zero}, {}, LW_I32);
  const Value* scale = Multiplier(b, x, w, {LW_F32});
  return b.Plus(b("Mul", {b("Cast", {sums}, {}, LW_F32), scale}), bias);
}

const Value* MatMulIntegerToFloat(const Node& node, Builder& b) {
  return ScaledProduct(b, {node.input(0), node.input(2), node.input(4)},
                       {node.input(1), node.input(3), node.input(5)}, node.input(6));
}

const Value* DynamicQuantizeMatMul(const Node& node, Builder& b) {
  const Values x =
      b.Add({"DynamicQuantizeLinear", kNewestOpset, {node.input(0)}, {}}, {LW_U8, LW_F32, LW_U8});
  return ScaledProduct(b, {x[0], x[1], x[2]}, CodesAt(node, 1), node.input(4));
}

const Value* MatMulNBits(const Node& node, Builder& b) {
  const Attributes sizes = {{"K", node.Int("K", 0)},
                            {"N", node.Int("N", 0)},
                            {"bits", node.Int("bits", 4)},
                            {"block_size", node.Int("block_size", 0)}};
  const Value* w =
      b.Packed("lanewise.PackNBits", {node.input(1), node.input(2), node.input(3)}, sizes);
  // Lower levels only permit less precision than f32's.
  const Attributes precision = {
      {"rounds_activations", int64_t{node.Int("accuracy_level", 0) == 4}}};
  return b.Plus(b("MatMul", {node.input(0), w}, precision), node.input(5));
}

bool TakesMatMulNBits(const Node& node) {
  const auto is_size = [&](const char* name) {
    return node.Int(name, 0) > 0 && node.Int(name, 0) <= 1 << 30;
  };
  const int64_t bits = node.Int("bits", 4), block = node.Int("block_size", 0);
  return Floats(node) && !node.input(4) && node.Int("weight_prepacked", 0) == 0 && is_size("K") &&
         is_size("N") && (bits == 2 || bits == 4 || bits == 8) && is_size("block_size") &&
         block >= 16 && std::has_single_bit(static_cast<uint64_t>(block));
}

const Value* ConvInteger(const Node& node, Builder& b) {
  return ConvolveCodes(b, node, {node.input(0), nullptr, node.input(2)},
                       {node.input(1), nullptr, node.input(3)}, nullptr, {LW_I32});
}

bool TakesConvInteger(const Node& node) { return Convolution::Suits(node, *node.input(1)); }

const Value* QLinearConv(const Node& node, Builder& b) {
  return WithChannelsFirst(node, b, node.input(0), [&](const Value* x) {
    return ConvolveCodes(b, node, {x, node.input(1), node.input(2)}, CodesAt(node, 3),
                         node.input(8), ResultAt(node, 6));
  });
}

bool TakesQLinearConv(const Node& node) { return Convolution::Suits(node, *node.input(3)); }

// The other QLinear ops are the float op of the rest of their name, between its codes and floats.
const Value* Requantize(const Node& node, Builder& b) {
  const std::string op = node.op.substr(std::string_view("ms.QLinear").size());
  const bool is_concat = op == "Concat";
  const size_t operands = is_concat                                     ? node.inputs.size() / 3
                          : op == "Add" || op == "Mul" || op == "Where" ? 2
                                                                        : 1;
  const size_t first = is_concat ? 2 : op == "Where" ? 1 : 0;
  Values inputs(op == "Where" ? 1 : 0, node.input(0));
  for (size_t i = 0; i < operands; ++i) {
    const auto [values, scale, zero] = CodesAt(node, first + 3 * i);
    inputs.push_back(
        b("DequantizeLinear", {values, b.AsScalar(scale), b.AsScalar(zero)}, {}, LW_F32));
  }
  const Value* y = WithChannelsFirst(node, b, inputs[0], [&](const Value* x) {
    inputs[0] = x;
    const auto version = static_cast<int>(node.Int("opset", kNewestOpset));
    return b.Add({op, version, inputs, {}, node.source}, {LW_F32})[0];
  });
  const auto [dtype, scale, zero] = ResultAt(node, is_concat ? 0 : first + 3 * operands);
  return b("QuantizeLinear", {y, b.AsScalar(scale), b.AsScalar(zero)}, {}, dtype);
}

bool TakesAveragePool(const Node& node) {
  return Window::Suits(node, std::ssize(node.Ints("kernel_shape")));
}

bool TakesConcat(const Node& node) {
  for (size_t i = 2; i < node.inputs.size(); i += 3) {
    if (!node.input(i) || !node.input(i + 1) || node.input(i + 1)->dtype != LW_F32) return false;
  }
  return node.inputs.size() % 3 == 2;
}

constexpr Op kOps[] = {
    {"ConvInteger", TakesConvInteger, nullptr, ConvInteger},
    {"MatMulInteger", AnyTypes, nullptr, MatMulInteger},
    {"QLinearConv", TakesQLinearConv, nullptr, QLinearConv},
    {"QLinearMatMul", TakesQLinearMatMul, nullptr, QLinearMatMul},
    {"ms.DynamicQuantizeMatMul", Floats, nullptr, DynamicQuantizeMatMul},
    {"ms.MatMulIntegerToFloat", NoHalves, nullptr, MatMulIntegerToFloat},
    {"ms.MatMulNBits", TakesMatMulNBits, nullptr, MatMulNBits},
    {"ms.QGemm", AnyTypes, nullptr, QGemm},
    {"ms.QLinearAdd", AnyTypes, nullptr, Requantize},
    {"ms.QLinearAveragePool", TakesAveragePool, nullptr, Requantize},
    {"ms.QLinearConcat", TakesConcat, nullptr, Requantize},
    {"ms.QLinearConv", TakesQLinearConv, nullptr, QLinearConv},
    {"ms.QLinearGlobalAveragePool", AnyTypes, nullptr, Requantize},
    {"ms.QLinearLeakyRelu", AnyTypes, nullptr, Requantize},
    {"ms.QLinearMul", AnyTypes, nullptr, Requantize},
    {"ms.QLinearSigmoid", AnyTypes, nullptr, Requantize},
    {"ms.QLinearSoftmax", AnyTypes, nullptr, Requantize},
    {"ms.QLinearWhere", AnyTypes, nullptr, Requantize},
};

}  // namespace

Ops IntegerOps() { return kOps; }

}  // namespace lanewise::ort
