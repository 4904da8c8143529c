// Packed weights of any kind, in read-only memory that ends at a guard page.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "harness/harness.h"

namespace lanewise::test {

class Packed {
 public:
  using Packer = std::function<Status(void* buffer, size_t& bytes, Tensor& packed)>;

  explicit Packed(const Packer& packer) : bytes_(Size(packer)), memory_((bytes_ + 7) / 8 * 8) {
    EXPECT_TRUE(Ok(packer(memory_.data(), bytes_, tensor_)));
    memory_.MakeReadOnly();
  }
  /// `b` is the device's, but the result is always the host's.
  Packed(DeviceRef device, const Tensor& b)
      : Packed([&](void* buffer, size_t& bytes, Tensor& packed) {
          Mirror on(device);
          const Status status =
              on.Finish(pack(device, b, on(static_cast<char*>(buffer), bytes), bytes, packed));
          packed.data = buffer;
          packed.location = {};
          return status;
        }) {}

  const Tensor& tensor() const { return tensor_; }
  std::vector<uint8_t> Copy() const {
    return {memory_.data<uint8_t>(), memory_.data<uint8_t>() + bytes_};
  }

  /// The status of packing into a buffer of the right size.
  static Status Attempt(const Packer& packer) {
    size_t bytes = 0;
    Tensor packed;
    if (Status status = packer(nullptr, bytes, packed); !status.ok()) return status;
    std::vector<int64_t> buffer(bytes / 8 + 1);
    return packer(buffer.data(), bytes, packed);
  }

 private:
  static size_t Size(const Packer& packer) {
    size_t bytes = 0;
    Tensor packed;
    EXPECT_TRUE(Ok(packer(nullptr, bytes, packed)));
    return bytes;
  }
  size_t bytes_;
  GuardedBytes memory_;
  Tensor tensor_;
};

inline GuardedTensor Place(const Typed& array) {
  return {array, DenseStrides(array.shape), GuardedBytes::Against::kEnd};
}
inline GuardedTensor Place(const Typed& array, Random& random) {
  return {array, RandomStrides(random, array.shape), GuardedBytes::Against::kEnd};
}

inline Typed RandomIntegers(Random& random, const Shape& shape, lw_dtype dtype, int64_t low,
                            int64_t high) {
  std::vector<double> values(Count(shape));
  for (double& value : values) value = static_cast<double>(random.Int(low, high));
  return {shape, dtype, values};
}

}  // namespace lanewise::test
