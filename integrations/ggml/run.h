// One computation of a graph, as its ops see it.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "host.h"
#include "key_lists.h"

namespace lanewise::ggml {

class Run {
 public:
  Run(DeviceRef device, ggml_cgraph* graph);

  const lw_device* device() const { return device_.handle(); }

  /// As `ViewAt` describes it. Packed weights are unpacked for the length of this node.
  Tensor Input(const ggml_tensor* tensor);
  static Tensor Output(const ggml_tensor* tensor);

  /// The weights, if `tensor` is all of some that are packed.
  static const Tensor* Packed(const ggml_tensor* tensor);

  /// Memory for the length of this node.
  void* Temporary(size_t bytes);
  Tensor FloatsLike(const Tensor& like);
  void EndNode() { temporaries_.clear(); }

  /// Those of the graph's tokens, or none if it has no rotary embedding.
  std::span<const int32_t> positions() const { return positions_; }
  /// Whether attention takes the order of its keys from this cache.
  bool Orders(const ggml_tensor* cache) const { return ordering_caches_.contains(RootOf(cache)); }

  /// By the mask and the rows that they were made from. Layers share them.
  std::map<std::pair<const ggml_tensor*, const ggml_tensor*>, std::vector<KeyList>> key_lists;

 private:
  DeviceRef device_;
  std::vector<int32_t> positions_;
  std::set<const ggml_tensor*> ordering_caches_;
  std::vector<std::vector<char>> temporaries_;
};

}  // namespace lanewise::ggml
