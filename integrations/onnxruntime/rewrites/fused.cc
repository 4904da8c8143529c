// The com.microsoft ops that saved, optimised models hold. Each goes back to the nodes that it was
// made from, and patterns then fuse those as they would in the original.
#include "catalogue.h"
#include "steps/convolution.h"
#include "steps/rows.h"

namespace lanewise::ort {
namespace {

bool TakesActivation(const Node& node) {
  constexpr std::string_view kServed[] = {"",          "Clip",      "Elu",      "HardSigmoid",
                                          "HardSwish", "LeakyRelu", "Relu",     "Selu",
                                          "Sigmoid",   "Softplus",  "Softsign", "Tanh"};
  return Floats(node) && std::ranges::count(kServed, node.String("activation")) > 0;
}

const Value* Activate(const Node& node, Builder& b, const Value* x) {
  const std::string op = node.String("activation");
  const std::vector<float> listed = node.Floats("activation_params");
  Attributes attributes;
  if (!listed.empty()) attributes[op == "Clip" ? "min" : "alpha"] = listed[0];
  if (listed.size() > 1) attributes[op == "Clip" ? "max" : "beta"] = listed[1];
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    const std::string key = "activation_" + name;
    if (node.Has(key.c_str())) attributes[name] = node.Float(key.c_str(), 0);
  }
  return op.empty() ? x : b(op.c_str(), {x}, attributes);
}

const Value* FusedConv(const Node& node, Builder& b) {
  const Value* y = b.Like(node, "Conv", {node.input(0), node.input(1), node.input(2)});
  return Activate(node, b, b.Plus(y, node.input(3)));
}

bool TakesFusedConv(const Node& node) {
  return TakesActivation(node) && Convolution::Suits(node, *node.input(1));
}

const Value* FusedGemm(const Node& node, Builder& b) {
  return Activate(node, b, b.Like(node, "Gemm", node.inputs));
}

const Value* FusedMatMul(const Node& node, Builder& b) {
  const auto operand = [&](size_t i, const char* batch, const char* last) {
    const Value* x = node.Int(batch, 0) != 0 ? b.MoveAxis(node.input(i), 0, -2) : node.input(i);
    return node.Int(last, 0) != 0 ? b.MoveAxis(x, -1, -2) : x;
  };
  const Value* y =
      b("MatMul", {operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB")});
  const float alpha = node.Float("alpha", 1);
  return alpha == 1 ? y : b("Mul", {y, b.Number(alpha)});
}

const Value* Gelu(const Node& node, Builder& b) {
  return b(node.op == "ms.FastGelu" ? "lanewise.GeluTanh" : "Gelu",
           {b.Plus(node.input(0), node.input(1))});
}

Attributes Epsilon(const Node& node) { return {{"epsilon", node.Float("epsilon", 1e-12f)}}; }

const Value* SkipNorm(const Node& node, Builder& b) {
  const bool centres = node.op == "ms.SkipLayerNormalization";
  const Value* sum = b("Add", {b.Plus(node.input(0), node.input(centres ? 4 : 3)), node.input(1)});
  b.Replace(node.output(3), sum);
  if (!centres) return b("RMSNormalization", {sum, node.input(2)}, Epsilon(node));
  return b("LayerNormalization", {sum, node.input(2), node.input(3)}, Epsilon(node));
}

bool TakesSkipNorm(const Node& node) {
  return Floats(node) && IsEpsilon(node.Float("epsilon", 0)) && !IsRead(node.output(1)) &&
         !IsRead(node.output(2));
}

const Value* EmbedLayerNorm(const Node& node, Builder& b) {
  enum { kIds, kSegments, kWordTable, kPlaceTable, kSegmentTable, kGamma, kBeta, kMask, kPlaces };
  const auto look_up = [&](size_t table, size_t ids) {
    return b("Gather", {node.input(table), node.input(ids)});
  };
  const Value* ids = node.input(kIds);
  const Value* length = b("Shape", {ids}, {{"start", int64_t{1}}}, kI64);
  const Value* places = node.input(kPlaces)
                            ? look_up(kPlaceTable, kPlaces)
                            : b("Slice", {node.input(kPlaceTable), b.Ints({0}), length});
  const Value* sum = b("Add", {look_up(kWordTable, kIds), places});
  if (node.input(kSegments)) sum = b("Add", {sum, look_up(kSegmentTable, kSegments)});
  b.Replace(node.output(2), sum);

  const Value* mask = node.input(kMask) ? node.input(kMask) : b("Sub", {ids, ids});
  const Value* lengths =
      b("ReduceSum", {b("Cast", {mask}, {}, LW_F32), b.Ints({1})}, {{"keepdims", int64_t{0}}});
  b.Replace(node.output(1), b("Cast", {lengths}, {}, LW_I32));
  return b("LayerNormalization", {sum, node.input(kGamma), node.input(kBeta)}, Epsilon(node));
}

bool TakesEmbedLayerNorm(const Node& node) {
  return NoHalves(node) && IsEpsilon(node.Float("epsilon", 0));
}

// `qkv` are each [batch, length, heads * width].
const Value* Attend(const Node& node, Builder& b, Values qkv, const Value* mask,
                    const Value* bias) {
  if (mask) mask = b.Like(node, "lanewise.KeyMask", {mask, qkv[1]}, {}, LW_F32);
  qkv.push_back(mask ? b.Plus(mask, bias) : bias);
  const int64_t heads = node.Int("num_heads", 0);
  Attributes attributes = {{"q_num_heads", heads},
                           {"kv_num_heads", heads},
                           {"is_causal", node.Int("unidirectional", 0)}};
  if (node.Float("scale", 0) != 0) attributes["scale"] = node.Float("scale", 0);
  return b("Attention", qkv, attributes);
}

const Value* Attention(const Node& node, Builder& b) {
  const Value* all = b.Plus(b("MatMul", {node.input(0), node.input(1)}), node.input(2));
  const Attributes thirds = {{"axis", int64_t{2}}, {"split", node.Ints("qkv_hidden_sizes")}};
  const Values qkv =
      b.Add({"Split", kNewestOpset, {all}, {}, nullptr, thirds}, {LW_F32, LW_F32, LW_F32});
  return Attend(node, b, qkv, node.input(3), node.input(5));
}

// Not the masks of Megatron, which have four axes.
bool HasServedMask(const Node& node, size_t input) {
  const Value* mask = node.input(input);
  return (!mask || mask->rank() <= 3) && std::isfinite(node.Float("scale", 0));
}

bool TakesAttention(const Node& node) {
  return Floats(node) && !node.input(4) && !node.input(6) && !IsRead(node.output(1)) &&
         node.Int("do_rotary", 0) == 0 && HasServedMask(node, 3);
}

const Value* MultiHeadAttention(const Node& node, Builder& b) {
  Values qkv = {node.input(0), node.input(1), node.input(2)};
  if (const Value* bias = node.input(3)) {
    const Attributes last = {{"start", int64_t{-1}}};
    const Value *width = b("Shape", {qkv[0]}, last, kI64),
                *value_width = b("Shape", {qkv[2]}, last, kI64);
    const Values parts =
        b.Add({"Split", kNewestOpset, {bias, b("Concat", {width, width, value_width})}, {}},
              {LW_F32, LW_F32, LW_F32});
    for (size_t i = 0; i < qkv.size(); ++i) qkv[i] = b("Add", {qkv[i], parts[i]});
  }
  return Attend(node, b, qkv, node.input(4), node.input(5));
}

bool TakesMultiHeadAttention(const Node& node) {
  const auto has_three_axes = [&](size_t i) { return node.input(i) && node.input(i)->rank() == 3; };
  const auto is_given = [](const Value* value) { return value != nullptr; };
  const size_t caches = std::min<size_t>(node.inputs.size(), 6);
  return Floats(node) && has_three_axes(0) && has_three_axes(1) && has_three_axes(2) &&
         std::ranges::none_of(std::span(node.inputs).subspan(caches), is_given) &&
         std::ranges::none_of(std::span(node.outputs).subspan(1), IsRead) &&
         node.Int("unidirectional", 0) == 0 && HasServedMask(node, 4);
}

constexpr Op kOps[] = {
    {"ms.Attention", TakesAttention, nullptr, Attention},
    {"ms.BiasGelu", Floats, nullptr, Gelu},
    {"ms.EmbedLayerNormalization", TakesEmbedLayerNorm, nullptr, EmbedLayerNorm},
    {"ms.FastGelu", Floats, nullptr, Gelu},
    {"ms.FusedConv", TakesFusedConv, nullptr, FusedConv},
    {"ms.FusedGemm", TakesActivation, nullptr, FusedGemm},
    {"ms.FusedMatMul", Floats, nullptr, FusedMatMul},
    {"ms.Gelu", Floats, nullptr, Gelu},
    {"ms.MultiHeadAttention", TakesMultiHeadAttention, nullptr, MultiHeadAttention},
    {"ms.SkipLayerNormalization", TakesSkipNorm, nullptr, SkipNorm},
    {"ms.SkipSimplifiedLayerNormalization", TakesSkipNorm, nullptr, SkipNorm},
    {"ms.TransposeMatMul", Floats, nullptr, FusedMatMul},
};

}  // namespace

Ops FusedOps() { return kOps; }

}  // namespace lanewise::ort
