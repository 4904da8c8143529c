#include "partition.h"

#include <utility>

#include "patterns/patterns.h"

namespace lanewise::ort {
namespace {

// A pattern comes before those that would take a part of it.
constexpr std::optional<Match> (*kPatterns[])(const Node&) = {
    MatchAttention, MatchExpandedAttention, MatchLayerNorm, MatchExpandedLayerNorm,
    MatchGemm,      MatchBiasGelu,          MatchGelu,      MatchSoftmax};

}  // namespace

std::vector<Match> Partition(Graph& graph) {
  std::vector<Match> matches;
  for (const auto pattern : kPatterns) {
    for (const Node& node : graph.nodes()) {
      std::optional<Match> match = pattern(node);
      // The runtime has no memory for a fused node's unread output, and each op needs its first.
      if (!match || !IsRead(match->outputs[0])) continue;
      for (const Node* member : match->nodes) member->taken = true;
      matches.push_back(std::move(*match));
    }
  }
  return matches;
}

}  // namespace lanewise::ort
