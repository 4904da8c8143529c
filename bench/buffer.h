#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>

#include "lanewise/lanewise.hpp"
#include "support/random.h"

namespace lanewise::bench {

inline void Require(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

/// Floats aligned to a cache line, as a runtime's are. Copies share them.
class Buffer {
 public:
  explicit Buffer(int64_t count) : count_(static_cast<size_t>(count)) {
    void* memory = nullptr;
    Require(allocate({}, count_ * sizeof(float), memory));
    data_.reset(static_cast<float*>(memory), [](float* data) { free({}, data); });
    std::ranges::fill(span(), 0.0f);
  }

  /// Seeded values from -reach to reach.
  Buffer(int64_t count, float reach, uint64_t seed) : Buffer(count) {
    support::Random random(seed);
    for (float& value : span()) value = random.Float(-reach, reach);
  }

  Buffer Part(int64_t first, int64_t count) const {
    Buffer part = *this;
    part.count_ = static_cast<size_t>(count);
    part.data_ = {data_, data() + first};
    return part;
  }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }
  float* data() const { return data_.get(); }
  std::span<float> span() const { return {data_.get(), count_}; }

 private:
  size_t count_;
  std::shared_ptr<float> data_;
};

}  // namespace lanewise::bench
