#ifndef LANEWISE_TENSOR_HPP_
#define LANEWISE_TENSOR_HPP_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <utility>

#include "lanewise/tensor.h"

namespace lanewise::inline lw_abi {

/// The element type of `T`, or 0 if it has none. Specialise it for your own f16 and bf16 types.
template <class T>
inline constexpr lw_dtype kDtype = std::is_same_v<T, float>     ? LW_F32
                                   : std::is_same_v<T, double>  ? LW_F64
                                   : std::is_same_v<T, int8_t>  ? LW_I8
                                   : std::is_same_v<T, uint8_t> ? LW_U8
                                   : std::is_same_v<T, int32_t> ? LW_I32
                                   : std::is_same_v<T, bool>    ? LW_BOOL
                                                                : 0;

template <class T>
concept Element = kDtype<T> != 0;

/// A view of memory, by default the host's; it owns nothing. Misuse gives a view that every op
/// refuses.
struct Tensor : lw_tensor {
  using Dims = std::span<const int64_t>;
  using DimList = std::initializer_list<int64_t>;

  Tensor() : lw_tensor{} {}
  Tensor(const lw_tensor& tensor) : lw_tensor(tensor) {}

  /// Dense and row-major.
  template <Element T>
  Tensor(const T* elements, Dims extents)
      : lw_tensor(lw_dense_tensor(elements, kDtype<T>, static_cast<int32_t>(extents.size()),
                                  extents.data())) {}
  template <Element T>
  Tensor(const T* elements, DimList extents) : Tensor(elements, Dims(extents)) {}

  /// With one stride per axis, in elements.
  template <Element T>
  Tensor(const T* elements, Dims extents, Dims steps) : Tensor(elements, extents) {
    if (steps.size() != extents.size()) rank = -1;
    for (int32_t i = 0; i < rank && i < LW_MAX_RANK; ++i) strides[i] = steps.data()[i];
  }
  template <Element T>
  Tensor(const T* elements, DimList extents, DimList steps)
      : Tensor(elements, Dims(extents), Dims(steps)) {}

  /// The same view, of memory that a device holds. `DeviceInfo` has its location.
  Tensor on(lw_location where) const {
    Tensor result = *this;
    result.location = where;
    return result;
  }

  /// The same memory with two axes swapped, by default the last two.
  Tensor transposed(int32_t i = -2, int32_t j = -1) const {
    Tensor result = *this;
    if (i < 0) i += rank;
    if (j < 0) j += rank;
    if (rank > LW_MAX_RANK || i < 0 || i >= rank || j < 0 || j >= rank || dtype == LW_PACKED) {
      result.rank = -1;
    } else {
      std::swap(result.shape[i], result.shape[j]);
      std::swap(result.strides[i], result.strides[j]);
    }
    return result;
  }
};

}  // namespace lanewise::inline lw_abi

#endif  // LANEWISE_TENSOR_HPP_
