// Lays out one call's tensors in guarded memory, and now and then spoils a descriptor.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "fuzz/choices.h"

namespace lanewise::test {

/// Where valid values lie.
struct Range {
  double low = -4, high = 4;
};

class Arena {
 public:
  using Snapshot = std::vector<std::string>;  // Strings compare quickly.

  explicit Arena(Choices& choices) : choices_(choices), random_(choices.Int(0, 255)) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// These stay valid as long as the arena, and are rarely null.
  const lw_tensor* In(lw_dtype dtype, const Shape& shape, Range range = {});
  const lw_tensor* Out(lw_dtype dtype, const Shape& shape);
  /// Null more often than not.
  const lw_tensor* Maybe(lw_dtype dtype, const Shape& shape, Range range = {}) {
    return choices_.Sometimes() ? In(dtype, shape, range) : nullptr;
  }
  /// An output that at times is `input` itself.
  const lw_tensor* OutOver(const lw_tensor* input, lw_dtype dtype, const Shape& shape);
  /// A copy of a descriptor, perhaps damaged.
  const lw_tensor* Packed(lw_tensor packed);

  /// Random bytes against a guard page. Null if there is no room, which makes the call imaginary.
  std::byte* Bytes(size_t bytes, size_t alignment = 1);
  std::byte* OutBytes(size_t bytes, size_t alignment = 1);
  /// Null, or four levels.
  const int32_t* Levels(int32_t low, int32_t high);

  /// If some tensor is too large to exist, the call serves only for dry runs.
  bool is_real() const { return is_real_; }

  Snapshot Save() const;
  /// Gives the outputs' NaNs one bit pattern.
  void UnifyNans() const;
  /// Puts back the outputs' elements alone. Whatever else differs was written astray.
  void RestoreOutputs(const Snapshot& snapshot) const;

 private:
  struct Region {
    std::byte* data;
    size_t bytes;
  };

  void Spoil(lw_tensor& tensor);
  void Place(lw_tensor& tensor, Range range);
  template <class Body>
  void ForEachOutputElement(const Body& body) const;

  Choices& choices_;
  Random random_;
  bool is_real_ = true;
  std::vector<Region> regions_;
  std::deque<lw_tensor> tensors_;
  std::vector<lw_tensor> outputs_;
};

}  // namespace lanewise::test
