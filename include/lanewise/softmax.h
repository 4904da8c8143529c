#ifndef LANEWISE_SOFTMAX_H_
#define LANEWISE_SOFTMAX_H_

#include "lanewise/device.h"

LW_BEGIN_C

typedef struct lw_softmax_options {
  size_t size LW_DEFAULT(sizeof(lw_softmax_options));
  int32_t axis LW_DEFAULT(-1);   ///< Negative axes count from the last.
  float scale LW_DEFAULT(1.0f);  ///< The logits are `x * scale`, rounded to f32. Must be finite.
} lw_softmax_options;
#define LW_SOFTMAX_OPTIONS_INIT {sizeof(lw_softmax_options), -1, 1.0f}

/// Softmax of f32 `x` along one axis. `y` has the same shape and may be `x`.
/// Relative error is below 1e-5 at any length; a result below `FLT_MIN` may become zero.
/// A logit of -inf gives zero. A row that holds NaN or +inf, or only -inf, becomes NaN; other
/// rows are unaffected.
LW_API lw_status lw_softmax(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                            const lw_softmax_options* options);

LW_END_C

#endif  // LANEWISE_SOFTMAX_H_
