// A region, made ready to run as one of the runtime's fused nodes.
#ifndef LANEWISE_ONNXRUNTIME_KERNEL_H_
#define LANEWISE_ONNXRUNTIME_KERNEL_H_

#include <atomic>
#include <mutex>

#include "program.h"
#include "runtime.h"
#include "settings.h"

namespace lanewise::ort {

/// What a graph's kernels keep, by name, so that each constant is held once in each form.
using Constants = std::map<std::string, Array>;

class Kernel : public OrtNodeComputeInfo {
 public:
  /// `graph` holds just the region's nodes, and is rewritten. Its device must outlive the kernel.
  Kernel(Graph& graph, Ort::ConstNode fused, const Settings& settings, Constants& constants);

  /// The ops of each call that a run makes, such as "Conv+Relu Transpose".
  const std::string& calls() const { return calls_; }

  /// The runtime frees its constants only after all have been kept, which leaves holes in the heap.
  /// This has their pages given back to the system when the kernel is set up, which is later.
  void ReturnMemoryAtSetUp() { returns_memory_ = true; }

 private:
  void Run(OrtKernelContext* source);

  const lw_device* device_;
  size_t threads_;
  bool returns_memory_ = false;
  std::string calls_;
  Ort::MemoryInfo host_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::vector<lw_dtype> input_types_;
  std::unique_ptr<Program> each_run_;  // Its inputs are the fused node's, and then `settled_`.
  std::unique_ptr<Program> first_run_;
  std::mutex settling_;
  std::atomic<bool> is_settled_ = false;
  std::vector<Array> settled_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_KERNEL_H_
