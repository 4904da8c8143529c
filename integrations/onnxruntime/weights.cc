#include "weights.h"

#include <algorithm>

#include "lanewise/packed.h"

namespace lanewise::ort {

lw_status Allocate(const lw_device* owner, size_t bytes, Memory& memory) {
  void* allocated = nullptr;
  const lw_status status = lw_allocate(owner, bytes, &allocated);
  memory = Memory(allocated, {owner});
  return status;
}

std::optional<Tensor> Pack(const Tensor& matrix, const lw_device* device, const lw_device* owner,
                           Memory& memory) {
  Tensor packed;
  size_t bytes = 0;
  if (lw_pack(device, &matrix, nullptr, &bytes, &packed, nullptr) != LW_OK ||
      Allocate(owner, bytes, memory) != LW_OK ||
      lw_pack(device, &matrix, memory.get(), &bytes, &packed, nullptr) != LW_OK) {
    return std::nullopt;
  }
  return packed;
}

const Tensor* LazyWeights::For(const Tensor& matrix, const lw_device* device) {
  if (!ready_.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(packing_);
    if (!ready_.load(std::memory_order_relaxed)) {
      source_ = matrix;
      packed_ = Pack(matrix, device, owner_, memory_);
    }
    ready_.store(true, std::memory_order_release);
  }
  const bool same = matrix.data == source_.data &&
                    std::equal(matrix.shape, matrix.shape + 2, source_.shape) &&
                    std::equal(matrix.strides, matrix.strides + 2, source_.strides);
  return same && packed_ ? &*packed_ : nullptr;
}

}  // namespace lanewise::ort
