// What a pattern finds: some nodes, and the lanewise call that stands for them.
#ifndef LANEWISE_ONNXRUNTIME_MATCH_H_
#define LANEWISE_ONNXRUNTIME_MATCH_H_

#include <functional>
#include <vector>

#include "call.h"
#include "graph.h"

namespace lanewise::ort {

/// A match rests on the model's notes on shapes and on its scalar constants, and a run may belie
/// either. Then the nodes run one at a time, as steps.
struct Match {
  /// Nothing outside them reads what they make, except for `outputs`. So fusing makes no cycle.
  std::vector<const Node*> nodes;
  std::vector<const Value*> inputs, outputs;
  /// Computes the outputs at once; or, before it allocates any, returns false if the inputs' shapes
  /// do not suit it. It is called only if the scalars are the model's and no input has too many
  /// axes. It outlives the graph, and many threads may call it at once. A lone node may have none.
  std::function<bool(Call&)> fused = nullptr;
  /// A constant matrix that the nodes read only through `Call::Packed`, so that its packed form is
  /// all that need be kept.
  const Value* weights = nullptr;
  bool transposes_weights = false;
};

inline Match Alone(const Node& node) { return {{&node}, node.inputs, node.outputs}; }

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_MATCH_H_
