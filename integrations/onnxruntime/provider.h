#ifndef LANEWISE_ONNXRUNTIME_PROVIDER_H_
#define LANEWISE_ONNXRUNTIME_PROVIDER_H_

#include "lanewise/device.hpp"
#include "match.h"
#include "probe.h"
#include "runtime.h"
#include "settings.h"

namespace lanewise::ort {

/// One session's execution provider: it claims nodes, and makes a kernel of each group.
class Provider : public OrtEp {
 public:
  /// `runtime` is the minor version of ONNX Runtime.
  Provider(Ort::ConstSessionOptions options, const OrtLogger* logger, int runtime);

 private:
  void Claim(const OrtGraph* source, OrtEpGraphSupportInfo* claims);
  bool KeepsConstants(const Match& match);
  void MakeKernels(const OrtGraph** graphs, const OrtNode** fused, size_t count,
                   OrtNodeComputeInfo** results);

  int runtime_;
  Settings settings_;
  Device device_;
  AddedInitializers added_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_PROVIDER_H_
