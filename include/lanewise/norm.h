#ifndef LANEWISE_NORM_H_
#define LANEWISE_NORM_H_

#include "lanewise/device.h"

LW_BEGIN_C

typedef struct lw_layer_norm_options {
  size_t size LW_DEFAULT(sizeof(lw_layer_norm_options));
  const lw_tensor* weight LW_DEFAULT(nullptr);  ///< Broadcasts to a row's shape. Null is 1.
  const lw_tensor* bias LW_DEFAULT(nullptr);    ///< Broadcasts to a row's shape. Null is 0.
  int32_t axis LW_DEFAULT(-1);                  ///< A row spans this axis and all later ones.
  float eps LW_DEFAULT(1e-5f);                  ///< Finite and not negative.
} lw_layer_norm_options;
#define LW_LAYER_NORM_OPTIONS_INIT {sizeof(lw_layer_norm_options), NULL, NULL, -1, 1e-5f}

/// y = z * weight + bias, where z = (x - mean) / sqrt(variance + eps) over each row of f32 `x`.
/// `y` has the same shape and may be `x`.
/// The error in z is below 3e-6 (1 + |z|), however large the mean is beside the spread, provided
/// that |x| < 1e17 and variance + eps > 1e-30. Beyond that, squares overflow or underflow.
/// A row that holds NaN or an infinity becomes NaN, as does a constant row when `eps` is zero;
/// other rows are unaffected.
LW_API lw_status lw_layer_norm(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                               const lw_layer_norm_options* options);

LW_END_C

#endif  // LANEWISE_NORM_H_
