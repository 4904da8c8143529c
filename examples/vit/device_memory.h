#pragma once

#include <lanewise/lanewise.hpp>
#include <stdexcept>
#include <vector>

namespace lw = lanewise;

inline void Check(const lw::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

/// Tensors in a device's memory, which are freed together. Nothing else in the model knows whether
/// that is a CPU or a GPU.
class Memory {
 public:
  explicit Memory(lw::DeviceRef device) : device_(device) { Check(lw::describe(device, info_)); }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    for (void* block : blocks_) lw::free(device_, block);
  }

  void* Bytes(size_t count) {
    Check(lw::allocate(device_, count, blocks_.emplace_back()));
    return blocks_.back();
  }

  lw::Tensor Matrix(int64_t rows, int64_t cols) {
    return lw::Tensor(static_cast<float*>(Bytes(rows * cols * sizeof(float))), {rows, cols})
        .on(info_.location);
  }

  lw::Tensor Upload(const std::vector<float>& values, int64_t rows = 1) {
    const lw::Tensor matrix = Matrix(rows, std::ssize(values) / rows);
    Check(lw::copy(device_, values.data(), matrix.data, values.size() * sizeof(float)));
    Check(lw::synchronize(device_));
    return matrix;
  }

  std::vector<float> Download(const lw::Tensor& matrix) const {
    std::vector<float> values(matrix.shape[0] * matrix.shape[1]);
    Check(lw::copy(device_, matrix.data, values.data(), values.size() * sizeof(float)));
    Check(lw::synchronize(device_));
    return values;
  }

 private:
  lw::DeviceRef device_;
  lw::DeviceInfo info_;
  std::vector<void*> blocks_;
};
