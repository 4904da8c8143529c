// Other views of a tensor's memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "lanewise/lanewise.hpp"

namespace lanewise::ggml {

inline int64_t ElementBytes(lw_dtype dtype) {
  return dtype == LW_U8 ? 1 : dtype == LW_F16 || dtype == LW_BF16 ? 2 : 4;
}

/// `count` elements of an axis, from `first` on.
inline Tensor Slice(Tensor x, int axis, int64_t first, int64_t count) {
  x.data = static_cast<char*>(x.data) + first * x.strides[axis] * ElementBytes(x.dtype);
  x.shape[axis] = count;
  return x;
}

/// One element of an axis, without that axis.
inline Tensor Pick(const Tensor& x, int axis, int64_t index) {
  Tensor y = Slice(x, axis, index, 1);
  std::copy(x.shape + axis + 1, x.shape + x.rank, y.shape + axis);
  std::copy(x.strides + axis + 1, x.strides + x.rank, y.strides + axis);
  --y.rank;
  return y;
}

/// The matrix at these indices of a view's first two axes.
inline Tensor MatrixAt(const Tensor& x, int64_t outer, int64_t inner) {
  return Pick(Pick(x, 0, outer), 0, inner);
}

/// An axis becomes two, of which the second has `inner` elements.
inline Tensor Split(const Tensor& x, int axis, int64_t inner) {
  Tensor y = x;
  std::copy(x.shape + axis, x.shape + x.rank, y.shape + axis + 1);
  std::copy(x.strides + axis, x.strides + x.rank, y.strides + axis + 1);
  ++y.rank;
  y.shape[axis] /= inner;
  y.strides[axis] *= inner;
  y.shape[axis + 1] = inner;
  return y;
}

/// Axes of one element repeat it, to give the shape of `like`.
inline Tensor Broadcast(Tensor x, const Tensor& like) {
  for (int axis = 0; axis < x.rank; ++axis) {
    if (x.shape[axis] == 1) x.strides[axis] = 0;
    x.shape[axis] = like.shape[axis];
  }
  return x;
}

/// ggml broadcasts by repeating a whole tensor. This splits each axis of `x` into those repeats,
/// and the extent that `tile` has.
inline Tensor InTiles(Tensor x, const Tensor& tile) {
  for (int axis = tile.rank - 1; axis >= 0; --axis) x = Split(x, axis, tile.shape[axis]);
  return x;
}

/// A dense tensor in the shape of `like`.
inline Tensor DenseLike(const void* data, lw_dtype dtype, const Tensor& like) {
  return lw_dense_tensor(data, dtype, like.rank, like.shape);
}

}  // namespace lanewise::ggml
