// Each pattern tries to grow a match from one node: some nodes, and one call that stands for them.
#ifndef LANEWISE_ONNXRUNTIME_PATTERNS_PATTERNS_H_
#define LANEWISE_ONNXRUNTIME_PATTERNS_PATTERNS_H_

#include <optional>

#include "call.h"
#include "graph/graph.h"
#include "lanewise/gemm.h"

namespace lanewise::ort {

/// A match hopes for certain shapes, and a run may not bring them. Then its nodes run one at a
/// time, as steps.
struct Match {
  /// Nothing outside them reads what they make, except for `outputs`, which the last makes.
  std::vector<const Node*> nodes;
  Values inputs, outputs;
  /// Computes the outputs at once; or, before it allocates any, returns false if the inputs' shapes
  /// do not suit it. It is like a `Step` otherwise. A lone node may have none.
  std::function<bool(Call&)> fused = nullptr;

  /// Adds a node that reads the result.
  void Extend(const Node* node) {
    nodes.push_back(node);
    outputs = {node->output()};
  }
};

inline Match Alone(const Node& node) { return {{&node}, node.inputs, node.outputs}; }

/// A match for each node whose inputs are not all known, in the order that they run in.
std::vector<Match> FindMatches(const Graph& graph);

std::optional<Match> MatchAttention(const Node& softmax);
std::optional<Match> MatchShownWeights(const Node& softmax);
std::optional<Match> MatchLayerNorm(const Node& mean);
std::optional<Match> MatchRmsNorm(const Node& mean);
std::optional<Match> MatchProduct(const Node& node);
std::optional<Match> MatchConvolution(const Node& node);
std::optional<Match> MatchChain(const Node& last);

// The parts that patterns share. Each adds the nodes that it takes to the match.

/// Takes a scaling that makes `value`, multiplies `scale` by it, and returns what was scaled.
const Value* TakeScaling(Match& match, const Value* value, double& scale);

/// Takes a `kind` node of the match's result, and returns its other operand; or null.
const Value* TakeOperand(Match& match, std::string_view kind);

/// Takes an activation of the match's result that has no parameters.
lw_activation TakeActivation(Match& match);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_PATTERNS_PATTERNS_H_
