// Facts about tensor descriptors.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "lanewise/tensor.h"

namespace lw_internal {

/// No tensor has more elements, or spans more bytes, than this. It exceeds any address space, and
/// leaves room for sums of a few offsets in 64 bits.
inline constexpr int64_t kMaxSpan = int64_t{1} << 58;

/// Zero for anything that has no elements of a fixed size.
[[gnu::always_inline]] constexpr int64_t ElementBytes(lw_dtype dtype) {
  switch (dtype) {
    case LW_F64:
      return 8;
    case LW_F32:
    case LW_I32:
      return 4;
    case LW_F16:
    case LW_BF16:
      return 2;
    case LW_I8:
    case LW_U8:
    case LW_BOOL:
      return 1;
    default:
      return 0;
  }
}

/// The stride of `tensor` along `axis` of a result of `rank` axes that it broadcasts to.
/// It is zero wherever the tensor has one element, so unused strides can hold anything.
constexpr int64_t BroadcastStride(const lw_tensor& tensor, int rank, int axis) {
  const int own = axis - (rank - tensor.rank);
  return own < 0 || tensor.shape[own] == 1 ? 0 : tensor.strides[own];
}

/// Calls `body(axis)` for each axis with more than one element, from the longest stride down.
template <class Body>
void ForEachAxisInMemoryOrder(const lw_tensor& tensor, const Body& body) {
  int axes[LW_MAX_RANK];
  int count = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] == 1) continue;
    int i = count++;
    for (; i > 0 && std::abs(tensor.strides[axes[i - 1]]) < std::abs(tensor.strides[axis]); --i) {
      axes[i] = axes[i - 1];
    }
    axes[i] = axis;
  }
  for (int i = 0; i < count; ++i) body(axes[i]);
}

/// A dense tensor of `bytes` bytes, so that plain buffers can go through tensors' checks.
inline lw_tensor ByteTensor(const void* data, lw_location location, uint64_t bytes) {
  return {const_cast<void*>(data), location, LW_U8, 1, {static_cast<int64_t>(bytes)}, {1}};
}

/// A name for a message, such as "f32". Null if `dtype` is no element type.
const char* DtypeName(lw_dtype dtype);

/// A shape for a message, such as "4x8".
class ShapeText {
 public:
  ShapeText(const int64_t* shape, int rank);
  explicit ShapeText(const lw_tensor& tensor) : ShapeText(tensor.shape, tensor.rank) {}
  const char* c_str() const { return text_; }

 private:
  char text_[LW_MAX_RANK * sizeof "x-9223372036854775808"];
};

}  // namespace lw_internal
