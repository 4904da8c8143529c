// A match, made ready to run as one of the runtime's fused nodes.
#ifndef LANEWISE_ONNXRUNTIME_KERNEL_H_
#define LANEWISE_ONNXRUNTIME_KERNEL_H_

#include <array>
#include <memory>
#include <optional>

#include "match.h"
#include "pool.h"
#include "runtime.h"

namespace lanewise::ort {

/// It keeps its own constants, packed or copied, so that the runtime can free the model's.
class Kernel : public OrtNodeComputeInfo {
 public:
  /// `device` and `pool` must outlive it.
  Kernel(const Match& match, Ort::ConstNode fused, const lw_device* device, Pool& pool);

 private:
  class Run;

  struct Free {
    const lw_device* device;
    void operator()(void* memory) const { lw_free(device, memory); }
  };
  struct Input {
    Tensor tensor;                ///< A constant; or only a type and a rank; or neither, if absent.
    std::optional<size_t> index;  ///< Among the fused node's inputs.
  };

  void* Allocate(size_t bytes);
  Tensor Pack(const Tensor& weights);
  Tensor Copy(Tensor constant);

  const lw_device* device_;
  Pool& pool_;
  std::function<void(Call&)> run_;
  std::array<Input, Match::kMaxInputs> inputs_;
  std::array<std::optional<size_t>, Match::kMaxOutputs> outputs_;
  std::vector<std::unique_ptr<void, Free>> memory_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_KERNEL_H_
