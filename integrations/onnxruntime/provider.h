#ifndef LANEWISE_ONNXRUNTIME_PROVIDER_H_
#define LANEWISE_ONNXRUNTIME_PROVIDER_H_

#include "graph/regions.h"
#include "lanewise/device.hpp"
#include "probe.h"
#include "runtime.h"
#include "settings.h"
#include "slabs.h"

namespace lanewise::ort {

/// One session's execution provider. For each graph, innermost first, the runtime asks it for its
/// claims, and then for a kernel for each.
class Provider : public OrtEp {
 public:
  /// `runtime` is the minor version of ONNX Runtime.
  Provider(Ort::ConstSessionOptions options, const OrtLogger* logger, int runtime);

 private:
  void Claim(const OrtGraph* source, OrtEpGraphSupportInfo* support);
  void MakeKernels(const OrtGraph** graphs, const OrtNode** fused, size_t count,
                   OrtNodeComputeInfo** results);
  Context Opening() {
    return {slabs_, DeviceRef(device_).handle(), DeviceRef(device_).handle(), {}};
  }
  Settled Settles(const Value& value);
  bool KeepsConstants(const std::vector<const Node*>& region);
  void ReportVarying();

  const OrtLogger* logger_;
  Settings settings_;
  Device device_;
  Slabs slabs_;
  AddedInitializers added_;
  std::set<std::string> invariant_;  // Of the graph that was claimed last.
  std::string varying_;              // A line for each such node, in the graphs so far.
  bool has_seen_model_ = false;      // The last graph was the outermost.
  bool has_failed_ = false;          // To finish its claims for some graph.
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_PROVIDER_H_
