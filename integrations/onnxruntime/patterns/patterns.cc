#include "patterns/patterns.h"

#include <cmath>
#include <unordered_map>

namespace lanewise::ort {

std::vector<Match> FindMatches(const Graph& graph) {
  std::unordered_map<const Node*, size_t> places;
  for (const Node* node : graph.nodes()) {
    places.emplace(node, places.size());
    node->taken = node->settled() == Settled::kAtOpening;
  }
  const auto place = [&](const Node* node) { return places[node]; };
  std::vector<Match> matches;
  const auto add = [&](std::optional<Match> match) {
    if (!match) return;
    std::ranges::sort(match->nodes, {}, place);
    for (const Node* member : match->nodes) member->taken = true;
    matches.push_back(*std::move(match));
  };
  // A pattern comes before those that would take a part of it.
  for (const auto pattern : {MatchAttention, MatchShownWeights, MatchLayerNorm, MatchRmsNorm,
                             MatchProduct, MatchConvolution}) {
    for (const Node* node : graph.nodes()) add(node->taken ? std::nullopt : pattern(*node));
  }
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!(*node)->taken) add(MatchChain(**node).value_or(Alone(**node)));
  }
  std::ranges::sort(matches, {}, [&](const Match& match) { return place(match.nodes.back()); });
  return matches;
}

const Value* TakeScaling(Match& match, const Value* value, double& scale) {
  const auto scaling = IsUsedOnce(value) ? AsScaling(value->producer) : std::nullopt;
  if (!scaling || !std::isnormal(static_cast<float>(scale * scaling->factor))) return value;
  match.nodes.push_back(scaling->node);
  scale *= scaling->factor;
  return scaling->operand;
}

const Value* TakeOperand(Match& match, std::string_view kind) {
  const Value* y = match.outputs[0];
  const Node* node = SoleUser(y, kind);
  if (!node) return nullptr;
  match.Extend(node);
  return node->Other(y);
}

lw_activation TakeActivation(Match& match) {
  constexpr std::pair<std::string_view, lw_activation> kActivations[] = {
      {"Relu", LW_RELU},
      {"Gelu", LW_GELU},
      {"lanewise.GeluTanh", LW_GELU_TANH},
      {"lanewise.Silu", LW_SILU}};
  for (const auto& [op, activation] : kActivations) {
    if (const Node* node = SoleUser(match.outputs[0], op)) {
      match.Extend(node);
      return activation;
    }
  }
  return LW_NO_ACTIVATION;
}

}  // namespace lanewise::ort
