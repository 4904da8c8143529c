// Functions of each element. `x` and `y` are f32 tensors of one shape, and `y` may be `x`.
// Error bounds hold for every input, subnormal inputs and results included. NaN gives NaN.
#ifndef LANEWISE_ELEMENTWISE_H_
#define LANEWISE_ELEMENTWISE_H_

#include "lanewise/device.h"

LW_BEGIN_C

typedef struct lw_elementwise_options {
  size_t size LW_DEFAULT(sizeof(lw_elementwise_options));
} lw_elementwise_options;
#define LW_ELEMENTWISE_OPTIONS_INIT {sizeof(lw_elementwise_options)}

/// e^x, within 1 ULP. Zeros give 1, -inf gives +0, and +inf or overflow gives +inf.
LW_API lw_status lw_exp(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                        const lw_elementwise_options* options);

/// The error function, within 1 ULP. Zeros keep their sign, and infinities give 1 and -1.
LW_API lw_status lw_erf(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                        const lw_elementwise_options* options);

/// x (1 + erf(x / sqrt 2)) / 2, within 2 ULP, in the negative tail too.
/// Zeros keep their sign, -inf gives -0, and +inf gives +inf.
LW_API lw_status lw_gelu(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                         const lw_elementwise_options* options);

LW_END_C

#endif  // LANEWISE_ELEMENTWISE_H_
