#include "graph/regions.h"

#include <algorithm>
#include <unordered_map>

#include "catalogue.h"
#include "graph/exact.h"

namespace lanewise::ort {
namespace {

// Before this version, the runtime's Attention answers otherwise for a row that is wholly masked,
// and for a lone causal query. Models were tried on those answers.
constexpr int kSettledAttention = 28;
// A table of this many elements stays where it is, in the runtime's memory.
constexpr int64_t kLargeTable = 1 << 16;

// Of a served node, the number of its region. Of any other, the first region that may read it.
struct Stage {
  bool is_served = false;
  int number = 0;
};
using Stages = std::unordered_map<const Node*, Stage>;

bool IsNeeded(const Node* node) { return std::ranges::any_of(node->outputs, IsRead); }

bool IsBetterLeft(const Node& node, const Settings& settings, const Stages& stages) {
  const Value* x = node.input(0);
  if (node.op == "Gather") return x->initializer && x->shape && Count(*x->shape) >= kLargeTable;
  // The runtime may fuse it with the node before, into an integer kernel.
  if (node.op == "QuantizeLinear") return x->producer && !stages.at(x->producer).is_served;
  // Unless the same bits are asked for, it goes on following the runtime's own seed.
  if (node.IsRandom()) return !settings.strict && !node.Has("seed");
  return node.op == "Attention" && settings.runtime < kSettledAttention &&
         (node.input(3) || node.Int("is_causal", 0) != 0);
}

// At the end of a region, these would cost a copy or a fusion that the runtime's own do not.
bool IsBetterLeftAtEnd(const Node& node) {
  constexpr std::string_view kOps[] = {"DequantizeLinear", "Flatten", "Identity",
                                       "Reshape",          "Squeeze", "Unsqueeze"};
  return std::ranges::count(kOps, node.op) > 0 && IsExactInRuntime(node);
}

Stages FindServed(const Graph& graph, const Settings& settings) {
  Stages stages;
  for (const Node* node : graph.nodes()) {
    stages[node].is_served = node->provider.empty() && IsNeeded(node) && IsServed(*node) &&
                             !IsBetterLeft(*node, settings, stages);
  }
  const auto is_served = [&](const Node* node) { return stages[node].is_served; };
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (is_served(*node) && IsBetterLeftAtEnd(**node)) {
      stages[*node].is_served = std::ranges::any_of((*node)->output()->users, is_served);
    }
  }
  return stages;
}

// Each served node goes as early as it can, and then sinks to its first user if all of them are
// served. So constants, and the inner nodes of a pattern, join the nodes that read them.
void Number(const Graph& graph, Stages& stages) {
  for (const Node* node : graph.nodes()) {
    Stage& stage = stages[node];
    for (const Values* list : {&node->inputs, &node->captures}) {
      for (const Value* x : *list) {
        if (!x || !x->producer) continue;
        const Stage& before = stages[x->producer];
        stage.number =
            std::max(stage.number, before.number + (before.is_served && !stage.is_served ? 1 : 0));
      }
    }
  }
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    Stage& stage = stages[*node];
    int first = INT32_MAX;
    for (const Value* y : (*node)->outputs) {
      if (!y) continue;
      if (y->escapes) first = stage.number;
      for (const Node* user : y->users) {
        first = std::min(first, stages[user].is_served ? stages[user].number : stage.number);
      }
    }
    if (stage.is_served) stage.number = first;
  }
}

std::set<std::string> FindInvariant(const Graph& graph) {
  std::set<std::string> names;
  const auto is_invariant = [&](const Value* x) {
    return !x || (x->producer ? names.contains(x->name) : x->settled != Settled::kInEachRun);
  };
  for (const Node* node : graph.nodes()) {
    const bool is_pure = IsServed(*node) ? !node->IsRandom() : IsExactInRuntime(*node);
    // A nested graph may hold any node.
    if (!is_pure || node->op == "If" || node->op == "Loop" || node->op == "Scan" ||
        !std::ranges::all_of(node->inputs, is_invariant)) {
      continue;
    }
    for (const Value* y : node->outputs) {
      if (y) names.insert(y->name);
    }
  }
  return names;
}

}  // namespace

Claims FindClaims(const Graph& graph, const Settings& settings, bool serves) {
  Claims claims = {{}, {}, FindInvariant(graph)};
  Stages stages = serves ? FindServed(graph, settings) : Stages();
  Number(graph, stages);
  std::map<int, std::vector<const Node*>> regions;
  for (const Node* node : graph.nodes()) {
    if (stages[node].is_served) {
      regions[stages[node].number].push_back(node);
    } else if (node->provider != kName && IsNeeded(node) && !IsExactInRuntime(*node)) {
      claims.varying.push_back(node);
    }
  }
  // The runtime does as well with a region that only moves elements and adds them.
  for (auto& [number, nodes] : regions) {
    if (!std::ranges::all_of(nodes, [](const Node* node) { return IsExactInRuntime(*node); })) {
      claims.regions.push_back(std::move(nodes));
    }
  }
  return claims;
}

}  // namespace lanewise::ort
