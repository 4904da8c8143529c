// Lends the runtime's intra-op threads to lanewise.
#ifndef LANEWISE_ONNXRUNTIME_POOL_H_
#define LANEWISE_ONNXRUNTIME_POOL_H_

#include <mutex>

#include "lanewise/device.h"

struct OrtKernelContext;

namespace lanewise::ort {

/// One for each session.
class Pool {
 public:
  /// If `threads` is zero, the first call counts them.
  explicit Pool(size_t threads) : threads_(threads) {}

  /// Valid while the kernel that was given `context` runs.
  lw_parallel_for Lend(OrtKernelContext* context);

 private:
  size_t threads_;
  std::once_flag counted_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_POOL_H_
