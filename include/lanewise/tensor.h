// The one tensor descriptor that every op takes.
#ifndef LANEWISE_TENSOR_H_
#define LANEWISE_TENSOR_H_

#include "lanewise/base.h"

LW_BEGIN_C

#define LW_MAX_RANK 8

/// Element types. Each op says which it takes.
typedef int32_t lw_dtype;
enum {
  LW_F32 = 1,
  LW_F64 = 2,
  LW_F16 = 3,
  LW_BF16 = 4,
  LW_I8 = 5,
  LW_U8 = 6,
  LW_I32 = 7,
  LW_BOOL = 8,   ///< One byte.
  LW_PACKED = 9  ///< Packed weights of any kind. Leave their descriptor as it is given.
};

enum { LW_CPU = 0, LW_CUDA = 1 };

/// Which device's memory. All zeros is the host's.
typedef struct lw_location {
  int32_t kind;  ///< `LW_CPU` or `LW_CUDA`.
  int32_t index;
} lw_location;

/// A view of memory that the caller owns. Element (i, j, ...) lies `i * strides[0] +
/// j * strides[1] + ...` elements from `data`. Strides may be negative, and zero in inputs.
typedef struct lw_tensor {
  void* data;  ///< Aligned to one element. Inputs are never written. May be null if empty.
  lw_location location;
  lw_dtype dtype;
  int32_t rank;  ///< From 0, a scalar, to `LW_MAX_RANK`.
  int64_t shape[LW_MAX_RANK];
  int64_t strides[LW_MAX_RANK];
} lw_tensor;

/// Describes a dense, row-major tensor in host memory. The op that takes it reports any fault.
static inline lw_tensor lw_dense_tensor(const void* data, lw_dtype dtype, int32_t rank,
                                        const int64_t* shape) {
  lw_tensor tensor = {(void*)data, {LW_CPU, 0}, dtype, rank, {0}, {0}};
  uint64_t stride = 1;
  for (int32_t i = rank <= LW_MAX_RANK ? rank : 0; i > 0; --i) {
    tensor.shape[i - 1] = shape[i - 1];
    tensor.strides[i - 1] = (int64_t)stride;
    stride *= (uint64_t)shape[i - 1];
  }
  return tensor;
}

LW_END_C

#endif  // LANEWISE_TENSOR_H_
