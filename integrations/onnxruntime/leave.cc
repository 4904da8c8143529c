#include "leave.h"

#include <algorithm>

#include "patterns/operand.h"
#include "patterns/patterns.h"

namespace lanewise::ort {
namespace {

// Before this version, the runtime's Attention answers otherwise for a row that is wholly masked,
// and for a lone causal query. Models were tried on those answers.
constexpr int kSettledAttention = 28;

// The runtime turns DequantizeLinear and what follows into integer and 4-bit kernels. It looks
// through nodes that only move or convert elements.
bool IsDequantized(const Value* value) {
  constexpr std::string_view kTransparent[] = {"Cast",    "Flatten",   "Identity", "Reshape",
                                               "Squeeze", "Transpose", "Unsqueeze"};
  const Node* node = value ? value->producer : nullptr;
  while (node && std::ranges::count(kTransparent, node->op) > 0) node = node->input(0)->producer;
  return node && node->op == "DequantizeLinear";
}

// Whether `operand` comes from a Transpose that the runtime would never run, but that no single
// group could take: several products share it, or a Cast lies between.
bool HasFoldableTranspose(const Value* operand) {
  const Node* source = operand->producer;
  const bool cast = source && source->op == "Cast";
  if (cast) source = source->input(0)->producer;
  if (!source || source->op != "Transpose" || !RuntimeFolds(OrderOf(source))) return false;
  const auto is_product = [](const Node* user) { return user->op == "MatMul"; };
  return (cast || operand->users.size() > 1) && !operand->escapes &&
         std::ranges::all_of(operand->users, is_product);
}

bool IsConvolved(const Value* value) {
  const Node* node = value ? value->producer : nullptr;
  while (node &&
         (node->op == "BatchNormalization" || (node->op == "Add" && node->input(1)->constant))) {
    node = node->input(0)->producer;
  }
  return node && node->op == "Conv";
}

// The runtime keeps a convolution's result in a blocked layout, and its own GELU reads that as it
// is. The bits there depend on the machine already.
bool StartsGeluOfConvolution(const Node& node) {
  return std::ranges::any_of(
      node.inputs, [&](const Value* input) { return IsConvolved(input) && FindGelu(input, node); });
}

bool IsLeft(const Node& node, int runtime) {
  if (std::ranges::any_of(node.inputs, IsDequantized) || StartsGeluOfConvolution(node)) return true;
  if (node.op == "MatMul") return std::ranges::any_of(node.inputs, HasFoldableTranspose);
  return node.op == "Attention" && runtime < kSettledAttention &&
         (node.input(3) || node.Int("is_causal", 0) != 0);
}

}  // namespace

void LeaveToRuntime(Graph& graph, int runtime) {
  for (const Node& node : graph.nodes()) node.taken |= IsLeft(node, runtime);
}

}  // namespace lanewise::ort
