// Which nodes the provider claims. A *region* of them becomes one of the runtime's fused nodes, and
// within it values keep whatever strides suit them.
#ifndef LANEWISE_ONNXRUNTIME_GRAPH_REGIONS_H_
#define LANEWISE_ONNXRUNTIME_GRAPH_REGIONS_H_

#include <set>

#include "graph/graph.h"
#include "settings.h"

namespace lanewise::ort {

struct Claims {
  /// No path leaves one and comes back to it.
  std::vector<std::vector<const Node*>> regions;
  /// The nodes that are left to the runtime, and whose bits there may depend on the machine.
  std::vector<const Node*> varying;
  /// The values that nodes make from constants alone, and so are the same in every run.
  std::set<std::string> invariant;
};

/// With `serves` false, it claims nothing.
Claims FindClaims(const Graph& graph, const Settings& settings, bool serves);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_GRAPH_REGIONS_H_
