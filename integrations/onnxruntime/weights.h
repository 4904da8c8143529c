// Packing a constant matrix.
#ifndef LANEWISE_ONNXRUNTIME_WEIGHTS_H_
#define LANEWISE_ONNXRUNTIME_WEIGHTS_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "lanewise/device.h"
#include "lanewise/tensor.hpp"

namespace lanewise::ort {

struct Free {
  void operator()(void* memory) const { lw_free(owner, memory); }
  const lw_device* owner = nullptr;
};
using Memory = std::unique_ptr<void, Free>;

/// `owner` must outlive `memory`.
lw_status Allocate(const lw_device* owner, size_t bytes, Memory& memory);

/// Packs `matrix` on `device`, into `memory` from `owner`. Packing changes only the speed, so this
/// gives nothing, and no error, if there is no room.
std::optional<Tensor> Pack(const Tensor& matrix, const lw_device* device, const lw_device* owner,
                           Memory& memory);

/// For a matrix that only a run shows. Many threads may use it at once.
class LazyWeights {
 public:
  /// `owner` must outlive it.
  explicit LazyWeights(const lw_device* owner) : owner_(owner) {}

  /// The first call packs `matrix` on `device`. Gives the packed form for that same view, and null
  /// for any other.
  const Tensor* For(const Tensor& matrix, const lw_device* device);

 private:
  const lw_device* owner_;
  std::mutex packing_;
  std::atomic<bool> ready_ = false;
  Tensor source_;
  std::optional<Tensor> packed_;
  Memory memory_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_WEIGHTS_H_
