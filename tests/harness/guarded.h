// Memory that faults on any access just outside it.
#pragma once

#include <cstddef>
#include <vector>

#include "harness/typed.h"

namespace lanewise::test {

/// Bytes between two inaccessible pages, touching one of them. Only touched pages use memory.
class GuardedBytes {
 public:
  enum class Against { kStart, kEnd };

  explicit GuardedBytes(size_t bytes, Against against = Against::kEnd);
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes();

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }
  void MakeReadOnly();

 private:
  size_t page_;
  size_t usable_;
  std::byte* mapping_;
  std::byte* data_;
};

/// Strides with axes in any order, gaps, steps and reversals; or dense ones.
Shape RandomStrides(Random& random, const Shape& shape);
Shape DenseStrides(const Shape& shape);

/// An array laid out in guarded memory. Its gaps hold a NaN, so that reading one spoils a result.
class GuardedTensor {
 public:
  GuardedTensor(const Typed& array, const Shape& strides, GuardedBytes::Against against);

  const Tensor& tensor() const { return tensor_; }
  void MakeReadOnly() { memory_.MakeReadOnly(); }
  Typed Read() const;
  bool GapsAreUntouched() const;

 private:
  std::byte* At(int64_t offset) const { return memory_.data() + (offset - lowest_) * element_; }

  int64_t element_;
  std::vector<int64_t> offsets_;
  int64_t lowest_;
  int64_t span_;
  GuardedBytes memory_;
  Tensor tensor_;
};

}  // namespace lanewise::test
