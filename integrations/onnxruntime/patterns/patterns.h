// Each pattern tries to grow a match from one node.
#ifndef LANEWISE_ONNXRUNTIME_PATTERNS_PATTERNS_H_
#define LANEWISE_ONNXRUNTIME_PATTERNS_PATTERNS_H_

#include <optional>

#include "lanewise/gemm.h"
#include "match.h"

namespace lanewise::ort {

std::optional<Match> MatchAttention(const Node& node);
std::optional<Match> MatchExpandedAttention(const Node& softmax);
std::optional<Match> MatchLayerNorm(const Node& node);
std::optional<Match> MatchExpandedLayerNorm(const Node& mean);
std::optional<Match> MatchGemm(const Node& node);
std::optional<Match> MatchBiasGelu(const Node& add);
std::optional<Match> MatchGelu(const Node& node);
std::optional<Match> MatchSoftmax(const Node& node);

struct Activation {
  lw_activation kind;
  std::vector<const Node*> nodes;  ///< The last makes the result.
};

/// The GELU of `x` that starts at `first`: one Gelu node, or its formula around Erf.
std::optional<Activation> FindGelu(const Value* x, const Node& first);

/// The GELU of `x`, if nothing else reads `x`.
std::optional<Activation> SoleGelu(const Value* x);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_PATTERNS_PATTERNS_H_
