#include "provider.h"

#include <memory>
#include <string>
#include <vector>

#include "kernel.h"
#include "leave.h"
#include "partition.h"

namespace lanewise::ort {
namespace {

// Before this version, the runtime gives fused nodes in different graphs of a model the same names,
// and then refuses them.
constexpr int kNestedGraphs = 25;

}  // namespace

Provider::Provider(Ort::ConstSessionOptions options, const OrtLogger* logger, int runtime)
    : OrtEp{}, runtime_(runtime), settings_(options), added_(options) {
  const std::string& isa = settings_.isa;
  const Status status = device_.create({.isa = isa.empty() ? nullptr : isa.c_str()});
  if (!status.ok()) throw std::invalid_argument(status.message());
  if (const char* option = settings_.forbids_compiling) {
    Log(logger, ORT_LOGGING_LEVEL_WARNING,
        std::string("serves no node of this session, since it sets ") + option +
            "; the results are the runtime's own, whose bits depend on the machine");
  }
  Log(logger, ORT_LOGGING_LEVEL_INFO, "threads = " + std::to_string(settings_.threads));

  ort_version_supported = kApiVersion;
  GetName = [](const OrtEp*) noexcept { return kName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
    return Guard([&] { static_cast<Provider*>(self)->Claim(graph, claims); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** kernels, OrtNode** /*context_nodes*/) noexcept {
    return Guard([&] { static_cast<Provider*>(self)->MakeKernels(graphs, fused, count, kernels); });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, size_t count) noexcept {
    for (size_t i = 0; i < count; ++i) delete static_cast<Kernel*>(kernels[i]);
  };
}

void Provider::Claim(const OrtGraph* source, OrtEpGraphSupportInfo* claims) {
  if (settings_.forbids_compiling) return;
  if (runtime_ < kNestedGraphs && Ort::ConstGraph(source).GetParentNode()) return;
  OrtNodeFusionOptions options{};
  options.ort_version_supported = kApiVersion;
  Graph graph(source);
  LeaveToRuntime(graph, runtime_);
  for (const Match& match : Partition(graph)) {
    options.drop_constant_initializers = KeepsConstants(match);
    std::vector<const OrtNode*> nodes;
    nodes.reserve(match.nodes.size());
    for (const Node* node : match.nodes) nodes.push_back(node->source);
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(claims, nodes.data(),
                                                                        nodes.size(), &options));
  }
}

// A group keeps all its constants or none, and only a run shows one that the session has replaced.
bool Provider::KeepsConstants(const Match& match) {
  if (!settings_.packs_weights) return false;
  for (const Node* node : match.nodes) {
    for (const Value* input : node->inputs) {
      if (input && input->constant && added_.Contains(input->name)) return false;
    }
  }
  return true;
}

// Each graph is one group that was claimed. Matching it again keeps no state between the two steps.
void Provider::MakeKernels(const OrtGraph** graphs, const OrtNode** fused, size_t count,
                           OrtNodeComputeInfo** results) {
  std::vector<std::unique_ptr<Kernel>> kernels;
  const lw_device* device = DeviceRef(device_).handle();
  Constants constants(device);
  for (size_t i = 0; i < count; ++i) {
    const Ort::ConstNode node(fused[i]);
    Graph graph(graphs[i]);
    const std::vector<Match> matches = Partition(graph);
    if (matches.size() != 1 || matches[0].nodes.size() != graph.nodes().size()) {
      throw std::logic_error(node.GetName() + " is not a group that was claimed");
    }
    kernels.push_back(
        std::make_unique<Kernel>(graph, matches[0], node, device, settings_, constants));
  }
  if (constants.AreLarge()) kernels.back()->ReturnMemoryAtSetUp();
  for (size_t i = 0; i < count; ++i) results[i] = kernels[i].release();
}

}  // namespace lanewise::ort
