// A match, made ready to run as one of the runtime's fused nodes.
#ifndef LANEWISE_ONNXRUNTIME_KERNEL_H_
#define LANEWISE_ONNXRUNTIME_KERNEL_H_

#include <optional>

#include "constants.h"
#include "match.h"
#include "runtime.h"
#include "settings.h"
#include "steps/steps.h"
#include "weights.h"

namespace lanewise::ort {

/// It keeps the constants that the fused node does not take, and reads the others in each run.
class Kernel : public OrtNodeComputeInfo {
 public:
  /// `graph` holds just the match's nodes. `device` must outlive the kernel.
  Kernel(const Graph& graph, const Match& match, Ort::ConstNode fused, const lw_device* device,
         const Settings& settings, Constants& constants);

  /// Has `ReturnFreedMemory` called when the runtime sets the kernel up. By then it has freed the
  /// constants that the graph's kernels keep.
  void ReturnMemoryAtSetUp() { returns_memory_ = true; }

 private:
  class Run;

  /// A value that the nodes read or make.
  struct Slot {
    lw_dtype dtype = 0;
    bool constant = false;
    std::optional<size_t> input, output;  ///< Its place among the fused node's.
    std::shared_ptr<const Constant> kept;
  };
  /// The first slot stands for every value that is absent or unread.
  static constexpr size_t kAbsent = 0;
  /// The slots of a step's or a match's values.
  struct Wiring {
    std::vector<size_t> inputs, outputs;
  };
  /// A constant as the pattern saw it, which the session may have replaced.
  struct Scalar {
    size_t slot;
    int64_t rank;
    float value;
  };

  const lw_device* device_;
  size_t threads_;
  bool returns_memory_ = false;
  std::vector<Slot> slots_ = {Slot()};
  std::vector<Scalar> scalars_;
  std::function<bool(Call&)> fused_;
  Wiring fused_wiring_;
  std::vector<std::pair<Step, Wiring>> steps_;
  std::optional<LazyWeights> weights_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_KERNEL_H_
