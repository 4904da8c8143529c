// Float ops between DequantizeLinear and QuantizeLinear, which stand for ops on the codes.
#include <bit>
#include <cmath>

#include "rewrites/codes.h"
#include "rewrites/rewrites.h"
#include "steps/convolution.h"

namespace lanewise::ort {
namespace {

// The node that makes `value` from codes of `bytes` bytes.
const Node* Dequantizer(const Value* value, int64_t bytes = 1) {
  const Node* node = value ? value->producer : nullptr;
  return node && node->op == "DequantizeLinear" && BytesOf(node->input(0)->dtype) == bytes
             ? node
             : nullptr;
}

bool HasOneScale(const Node* node) {
  return node && node->Int("block_size", 0) == 0 && IsSingle(node->input(1)) &&
         IsSingle(node->input(2));
}

// Or one scale for all.
bool HasScalesAlong(const Node* node, int64_t axis) {
  if (!node || node->Int("block_size", 0) != 0) return false;
  const Value* codes = node->input(0);
  const int64_t given = node->Int("axis", 1);
  return HasOneScale(node) || (codes->is_known() && codes->shape && node->input(1)->rank() == 1 &&
                               (given - axis == 0 || std::abs(given - axis) == codes->rank()));
}

Codes CodesOf(const Node& node) { return {node.input(0), node.input(1), node.input(2)}; }

// Whether `quantize` gives back the codes that `dequantize` was given.
bool Undoes(const Node& quantize, const Node* dequantize) {
  if (!HasOneScale(dequantize) || dequantize->input(0)->dtype != quantize.output()->dtype)
    return false;
  const auto zero = [](const Node& node) -> double {
    return !node.input(2) ? 0 : node.input(2)->is_known() ? Evaluate(*node.input(2)).Number() : NAN;
  };
  const std::optional<float> scale = quantize.input(1)->Scalar();
  return scale && std::isnormal(*scale) && std::isfinite(*scale * 256) &&
         scale == dequantize->input(1)->Scalar() && zero(quantize) == zero(*dequantize);
}

// The bias as integers, if their scale is the sums'.
const Value* IntegerBias(const Value* bias, const Codes& x, const Codes& w) {
  const Node* node = Dequantizer(bias, sizeof(int32_t));
  const std::optional<float> unit = x.scale->Scalar();
  if (!node || !unit || !w.scale->is_known() || !node->input(1)->is_known() ||
      node->input(0)->rank() != 1 || node->Int("block_size", 0) != 0) {
    return nullptr;
  }
  const Array given = Evaluate(*node->input(1)), weights = Evaluate(*w.scale);
  if (given.count() != weights.count() || !given.IsDense() || !weights.IsDense()) return nullptr;
  const auto agree = [&](float a, float b) {
    return std::abs(a - b * *unit) <= 0x1p-22f * std::abs(a);
  };
  return std::equal(given.as<float>(), given.as<float>() + given.count(), weights.as<float>(),
                    agree)
             ? node->input(0)
             : nullptr;
}

// `node` on the codes that its inputs come from; or null, if they do not allow that.
const Value* OnCodes(const Node& node, Builder& b, const Result& y) {
  const bool is_conv = node.Is("Conv"), is_gemm = node.Is("Gemm");
  if (!is_conv && !is_gemm && !node.Is("MatMul")) return nullptr;
  const Node *left = Dequantizer(node.input(0)), *right = Dequantizer(node.input(1));
  const int64_t outputs = is_conv || (is_gemm && node.Int("transB", 0) != 0) ? 0 : -1;
  if (!HasOneScale(left) || !HasScalesAlong(right, outputs) || node.input(Convolution::kScale) ||
      (!HasOneScale(right) && right->input(0)->rank() < 2)) {
    return nullptr;
  }
  const Codes x = CodesOf(*left), w = CodesOf(*right);
  const Value* bias = node.input(2);
  if (bias && is_gemm && (node.Float("alpha", 1) != 1 || node.Float("beta", 1) != 1))
    return nullptr;
  if (const Value* integers = IntegerBias(bias, x, w)) {
    bias = integers;
  } else if (bias && y.scale) {
    return nullptr;  // It is added in floats, before they are rounded.
  }
  if (is_conv) return ConvolveCodes(b, node, x, w, bias, y);
  return is_gemm ? GemmCodes(b, node, x, w, bias, y) : MultiplyCodes(b, x, w, nullptr, y);
}

// A product of floats and a constant matrix of codes, which stay at their own width.
const Value* WithQuantizedWeights(bool rounds, const Node& node, Builder& b) {
  const Node* right = node.Is("MatMul") ? Dequantizer(node.input(1)) : nullptr;
  const Value* codes = right ? right->input(0) : nullptr;
  if (!codes || !right->output()->is_known() || codes->rank() != 2 ||
      std::min(codes->extent(-1), codes->extent(-2)) <= 0) {
    return nullptr;
  }
  const int64_t block = right->Int("block_size", 0), axis = right->Int("axis", 1);
  const bool has_blocks = block >= 16 && block <= 1 << 30 && (axis == 0 || axis == -2) &&
                          std::has_single_bit(static_cast<uint64_t>(block));
  if (!has_blocks && !HasScalesAlong(right, -1)) return nullptr;
  const Attributes sizes = {{"bits", int64_t{codes->has_nibbles ? 4 : 8}}, {"block_size", block}};
  return b("MatMul", {node.input(0), b.Packed("lanewise.PackCodes", right->inputs, sizes)},
           {{"rounds_activations", int64_t{rounds}}});
}

}  // namespace

const Value* FindCodesToCodes(const Node& node, Builder& b) {
  constexpr std::string_view kMoves[] = {"Expand",    "Flatten",   "Gather",
                                         "Reshape",   "Slice",     "Squeeze",
                                         "Transpose", "Unsqueeze", "lanewise.MoveAxis"};
  const Node* source =
      node.op == "QuantizeLinear" && HasOneScale(&node) ? node.input(0)->producer : nullptr;
  if (!source) return nullptr;
  if (Undoes(node, Dequantizer(node.input(0)))) return source->input(0);
  if (const Node* before = Dequantizer(source->input(0));
      std::ranges::count(kMoves, source->op) > 0 && Undoes(node, before)) {
    Values inputs = source->inputs;
    inputs[0] = before->input(0);
    return b.Like(*source, source->op, inputs);
  }
  if (!IsUsedOnce(node.input(0))) return nullptr;
  return OnCodes(*source, b, {node.output()->dtype, node.input(1), node.input(2)});
}

const Value* FindCodesToFloats(bool rounds, const Node& node, Builder& b) {
  const Value* y = OnCodes(node, b, {LW_F32});
  return y ? y : WithQuantizedWeights(rounds, node, b);
}

}  // namespace lanewise::ort
