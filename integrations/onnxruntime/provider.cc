#include "provider.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "check.h"
#include "kernel.h"

namespace lanewise::ort {
namespace {

// Before this version, the runtime gives fused nodes in different graphs of a model the same names,
// and then refuses them.
constexpr int kNestedGraphs = 25;
// With fewer elements kept, giving memory back to the system is not worth its time.
constexpr int64_t kManyElements = 1 << 20;

}  // namespace

Provider::Provider(Ort::ConstSessionOptions options, const OrtLogger* logger, int runtime)
    : OrtEp{}, logger_(logger), settings_(ReadSettings(options, runtime)), added_(options) {
  const std::string& isa = settings_.isa;
  const Status status = device_.create({.isa = isa.empty() ? nullptr : isa.c_str()});
  if (!status.ok()) Refuse(status.message());
  if (const char* option = settings_.forbids_compiling) {
    Log(logger, ORT_LOGGING_LEVEL_WARNING,
        std::string("serves no node of this session, since it sets ") + option +
            "; the results are the runtime's own, whose bits depend on the machine");
  }
  Log(logger, ORT_LOGGING_LEVEL_INFO, "threads = " + std::to_string(settings_.threads));

  ort_version_supported = kApiVersion;
  GetName = [](const OrtEp*) noexcept { return kName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* support) noexcept {
    return Guard([&] { static_cast<Provider*>(self)->Claim(graph, support); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** kernels, OrtNode** /*context_nodes*/) noexcept {
    return Guard([&] { static_cast<Provider*>(self)->MakeKernels(graphs, fused, count, kernels); });
  };
  // The last resort of a strict session, if opening it could not be made to fail.
  OnRunStart = [](OrtEp* self, const OrtRunOptions*) noexcept {
    return Guard([provider = static_cast<Provider*>(self)] {
      if (!provider->settings_.strict) return;
      if (provider->has_failed_) Refuse("a graph could not be read, and was left to the runtime");
      provider->ReportVarying();
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, size_t count) noexcept {
    for (size_t i = 0; i < count; ++i) delete static_cast<Kernel*>(kernels[i]);
  };
}

// Only a run shows an initializer that the session has replaced.
Settled Provider::Settles(const Value& value) {
  if (value.initializer && !added_.Contains(value.name)) return Settled::kAtOpening;
  const bool is_invariant = value.initializer || invariant_.contains(value.name);
  return is_invariant && settings_.packs_weights ? Settled::kInFirstRun : Settled::kInEachRun;
}

// A region keeps all its constants or none.
bool Provider::KeepsConstants(const std::vector<const Node*>& region) {
  const auto is_replaced = [](const Value* x) { return x && x->initializer && !x->is_known(); };
  return settings_.packs_weights && std::ranges::none_of(region, [&](const Node* node) {
           return std::ranges::any_of(node->inputs, is_replaced);
         });
}

void Provider::Claim(const OrtGraph* source, OrtEpGraphSupportInfo* support) {
  const bool had_failed = std::exchange(has_failed_, true);
  if (has_seen_model_) varying_.clear();
  has_seen_model_ = !Ort::ConstGraph(source).GetParentNode();
  invariant_.clear();
  const Graph graph(source, std::bind_front(&Provider::Settles, this), Opening());
  const bool serves =
      !settings_.forbids_compiling && (has_seen_model_ || settings_.runtime >= kNestedGraphs);
  Claims claims = FindClaims(graph, settings_, serves);
  invariant_ = std::move(claims.invariant);
  for (const Node* node : claims.varying) varying_ += "\n  " + node->Title();

  // The report waits until the runtime wants kernels. It also asks for claims before it inlines a
  // model's functions, and only logs an error from here. So a strict session claims something.
  if (claims.regions.empty() && has_seen_model_ && !varying_.empty()) {
    const auto is_free = [](const Node* node) { return node->provider.empty(); };
    const auto node = std::ranges::find_if(graph.nodes(), is_free);
    if (settings_.strict && node != graph.nodes().end()) claims.regions = {{*node}};
    if (!settings_.strict) ReportVarying();
  }
  for (const auto& region : claims.regions) {
    const OrtNodeFusionOptions options = {kApiVersion, KeepsConstants(region)};
    std::vector<const OrtNode*> nodes(region.size());
    std::ranges::transform(region, nodes.begin(), &Node::source);
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(support, nodes.data(),
                                                                        nodes.size(), &options));
  }
  has_failed_ = had_failed;
}

void Provider::ReportVarying() {
  if (!has_seen_model_ || varying_.empty()) return;
  const std::string text =
      "the runtime is left with these nodes, whose bits may depend on the machine:" + varying_;
  if (settings_.strict) Refuse(text);
  Log(logger_, ORT_LOGGING_LEVEL_INFO, text);
}

// Each graph is one region that was claimed.
void Provider::MakeKernels(const OrtGraph** graphs, const OrtNode** fused, size_t count,
                           OrtNodeComputeInfo** results) {
  ReportVarying();
  std::vector<std::unique_ptr<Kernel>> kernels;
  Constants constants;
  for (size_t i = 0; i < count; ++i) {
    Graph graph(graphs[i], std::bind_front(&Provider::Settles, this), Opening());
    kernels.push_back(
        std::make_unique<Kernel>(graph, Ort::ConstNode(fused[i]), settings_, constants));
    Log(logger_, ORT_LOGGING_LEVEL_INFO, "calls = " + kernels.back()->calls());
  }
  int64_t elements = 0;
  for (const auto& [name, array] : constants) elements += std::min(array.count(), kManyElements);
  if (elements >= kManyElements) kernels.back()->ReturnMemoryAtSetUp();
  for (size_t i = 0; i < count; ++i) results[i] = kernels[i].release();
}

}  // namespace lanewise::ort
