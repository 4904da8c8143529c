// What a pattern finds: some nodes, and the lanewise call that stands for them.
#ifndef LANEWISE_ONNXRUNTIME_MATCH_H_
#define LANEWISE_ONNXRUNTIME_MATCH_H_

#include <functional>
#include <optional>
#include <vector>

#include "graph.h"
#include "lanewise/device.h"

namespace lanewise::ort {

/// One run of a match. Indexes count through the match's inputs and outputs.
class Call {
 public:
  virtual const lw_device* device() const = 0;
  /// Dense or packed, and of any rank that the graph states. Null if it is left out.
  virtual const Tensor* input(size_t index) const = 0;
  /// Allocates a dense f32 output. Null if nothing reads it, which is never so for the first.
  virtual const Tensor* output(size_t index, const Shape& shape) = 0;

 protected:
  ~Call() = default;
};

struct Match {
  static constexpr size_t kMaxInputs = 5, kMaxOutputs = 3;

  /// Nothing outside them reads what they make, except for `outputs`. So fusing makes no cycle.
  std::vector<const Node*> nodes;
  std::vector<const Value*> inputs, outputs;
  /// It outlives the graph, and many threads may call it at once.
  std::function<void(Call&)> run;

  /// A constant matrix among the inputs, which `run` wants packed.
  struct Weights {
    size_t input;
    bool transposed;
  };
  std::optional<Weights> weights = std::nullopt;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_MATCH_H_
