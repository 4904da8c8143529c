#include "catalogue.h"
#include "rewrites/rewrites.h"

namespace lanewise::ort {

void Lower(Graph& graph, const Settings& settings) {
  while (Builder::Rewrite(graph, ExpandNode)) continue;
  while (Builder::Rewrite(graph, FindActivation)) continue;
  Builder::Rewrite(graph, FindCodesToCodes);
  Builder::Rewrite(graph, std::bind_front(FindCodesToFloats, settings.rounds_activations));
  Builder::Rewrite(graph, std::bind_front(PackWeights, settings));
}

}  // namespace lanewise::ort
