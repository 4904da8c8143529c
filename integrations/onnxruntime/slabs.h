#ifndef LANEWISE_ONNXRUNTIME_SLABS_H_
#define LANEWISE_ONNXRUNTIME_SLABS_H_

#include "context.h"

namespace lanewise::ort {

/// The heap, but with packed weights side by side in a few large blocks, for which it asks for huge
/// pages. A run reads each weight once, so with small pages it would miss the TLB every 4 KiB.
class Slabs final : public Memory {
 public:
  std::shared_ptr<void> AllocateWeights(size_t bytes) override;

 private:
  std::shared_ptr<void> slab_;  // It is freed with the last of its weights.
  size_t size_ = 0, used_ = 0, total_ = 0;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_SLABS_H_
