// Reductions over any axes. `x` is f32, f16 or bf16, and so is `y`, which need not match it.
//
// `y` has the shape of `x` with the reduced axes left out, or with each of them as 1. One result's
// elements are taken in row-major order, whatever the strides.
#ifndef LANEWISE_REDUCE_H_
#define LANEWISE_REDUCE_H_

#include "lanewise/device.h"

LW_BEGIN_C

typedef struct lw_reduce_options {
  size_t size LW_DEFAULT(sizeof(lw_reduce_options));
  /// In host memory, in any order; negative ones count from the end. Null is every axis.
  const int32_t* axes LW_DEFAULT(nullptr);
  size_t axis_count LW_DEFAULT(0);
} lw_reduce_options;
#define LW_REDUCE_OPTIONS_INIT {sizeof(lw_reduce_options), NULL, 0}

#define LW_REDUCE_PARAMETERS \
  const lw_device *device, const lw_tensor *x, const lw_tensor *y, const lw_reduce_options *options

/// At any length, the error is at most 2^-18 times the sum of the magnitudes, before the result is
/// narrowed. A sum that overflows on the way is taken again in f64. No elements give zero.
LW_API lw_status lw_sum(LW_REDUCE_PARAMETERS);

/// That sum over the count. No elements give NaN.
LW_API lw_status lw_mean(LW_REDUCE_PARAMETERS);

/// NaN passes through, and +0 is above -0. No elements are refused.
LW_API lw_status lw_max(LW_REDUCE_PARAMETERS);
LW_API lw_status lw_min(LW_REDUCE_PARAMETERS);

/// The row-major index, within the reduced axes, of the first NaN or else of the first largest
/// element; zeros are equal. `y` is i32, so those axes hold from 1 to 2^31 - 1 elements.
LW_API lw_status lw_argmax(LW_REDUCE_PARAMETERS);

#undef LW_REDUCE_PARAMETERS

typedef struct lw_top_k_options {
  size_t size LW_DEFAULT(sizeof(lw_top_k_options));
  int32_t axis LW_DEFAULT(-1);     ///< Negative axes count from the last.
  int32_t smallest LW_DEFAULT(0);  ///< If not zero, the smallest are taken, in rising order.
} lw_top_k_options;
#define LW_TOP_K_OPTIONS_INIT {sizeof(lw_top_k_options), -1, 0}

/// The k largest elements along an axis, in falling order. Of equal ones the first comes first.
/// Zeros are equal, and NaN is above all else. `indices` is i32, and has the shape of `x` but for k
/// along that axis. `values` has that shape and the type of `x`, and may be null.
LW_API lw_status lw_top_k(const lw_device* device, const lw_tensor* x, const lw_tensor* values,
                          const lw_tensor* indices, const lw_top_k_options* options);

LW_END_C

#endif  // LANEWISE_REDUCE_H_
