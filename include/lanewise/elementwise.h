// Functions of each element.
//
// A call's tensors have one type: f32, f64, f16 or bf16. The last two are computed in f32 and
// rounded once. An output may be exactly an input. Error bounds hold for every input, subnormal
// inputs and results included. Special values follow C17 Annex F, so a value outside the domain
// gives NaN in its own element; errno is never set.
#ifndef LANEWISE_ELEMENTWISE_H_
#define LANEWISE_ELEMENTWISE_H_

#include <math.h>

#include "lanewise/device.h"

LW_BEGIN_C

typedef struct lw_elementwise_options {
  size_t size LW_DEFAULT(sizeof(lw_elementwise_options));
  /// From 3.5, a function may take a quicker form that is within 3.5 ULP, and has the same domain
  /// and special values, and again the same bits everywhere. docs/math.md lists those that do. From
  /// 1, or at zero, each has the bound given below.
  double ulp LW_DEFAULT(1);
} lw_elementwise_options;
#define LW_ELEMENTWISE_OPTIONS_INIT {sizeof(lw_elementwise_options), 1}

/// y = f(x), for tensors of one shape.
#define LW_UNARY_PARAMETERS                                        \
  const lw_device *device, const lw_tensor *x, const lw_tensor *y, \
      const lw_elementwise_options *options

/// y = f(a, b), where `a` and `b` broadcast to the shape of `y`.
#define LW_BINARY_PARAMETERS                                                           \
  const lw_device *device, const lw_tensor *a, const lw_tensor *b, const lw_tensor *y, \
      const lw_elementwise_options *options

/// Within 1 ULP.
LW_API lw_status lw_exp(LW_UNARY_PARAMETERS);
LW_API lw_status lw_exp2(LW_UNARY_PARAMETERS);
LW_API lw_status lw_exp10(LW_UNARY_PARAMETERS);
LW_API lw_status lw_expm1(LW_UNARY_PARAMETERS);
LW_API lw_status lw_log(LW_UNARY_PARAMETERS);
LW_API lw_status lw_log2(LW_UNARY_PARAMETERS);
LW_API lw_status lw_log10(LW_UNARY_PARAMETERS);
LW_API lw_status lw_log1p(LW_UNARY_PARAMETERS);

/// Within 1 ULP, up to the largest finite argument.
LW_API lw_status lw_sin(LW_UNARY_PARAMETERS);
LW_API lw_status lw_cos(LW_UNARY_PARAMETERS);
LW_API lw_status lw_tan(LW_UNARY_PARAMETERS);

/// Within 1 ULP.
LW_API lw_status lw_asin(LW_UNARY_PARAMETERS);
LW_API lw_status lw_acos(LW_UNARY_PARAMETERS);
LW_API lw_status lw_atan(LW_UNARY_PARAMETERS);
LW_API lw_status lw_sinh(LW_UNARY_PARAMETERS);
LW_API lw_status lw_cosh(LW_UNARY_PARAMETERS);
LW_API lw_status lw_tanh(LW_UNARY_PARAMETERS);
LW_API lw_status lw_asinh(LW_UNARY_PARAMETERS);
LW_API lw_status lw_acosh(LW_UNARY_PARAMETERS);
LW_API lw_status lw_atanh(LW_UNARY_PARAMETERS);
LW_API lw_status lw_cbrt(LW_UNARY_PARAMETERS);
LW_API lw_status lw_erf(LW_UNARY_PARAMETERS);

/// Within 1.5 ULP.
LW_API lw_status lw_erfc(LW_UNARY_PARAMETERS);

/// The gamma function, and the logarithm of its magnitude, within 1 ULP.
LW_API lw_status lw_gamma(LW_UNARY_PARAMETERS);
LW_API lw_status lw_lgamma(LW_UNARY_PARAMETERS);

/// The logarithms of the modified Bessel functions I and K, of order `a`, at `b`. They are computed
/// in f64, within 1e-12 max(1, |y|), and no step overflows. A negative order or argument gives NaN.
LW_API lw_status lw_log_bessel_i(LW_BINARY_PARAMETERS);
LW_API lw_status lw_log_bessel_k(LW_BINARY_PARAMETERS);

/// sin(pi x) and cos(pi x), within 0.51 ULP. A zero of sinpi has x's sign; one of cospi is +0.
LW_API lw_status lw_sinpi(LW_UNARY_PARAMETERS);
LW_API lw_status lw_cospi(LW_UNARY_PARAMETERS);

/// Correctly rounded.
LW_API lw_status lw_sqrt(LW_UNARY_PARAMETERS);

/// The bits of `lw_sin` and `lw_cos`, for little more than the cost of one. It has no quicker form.
LW_API lw_status lw_sincos(const lw_device* device, const lw_tensor* x, const lw_tensor* sine,
                           const lw_tensor* cosine, const lw_elementwise_options* options);

/// a^b, within 1 ULP.
LW_API lw_status lw_pow(LW_BINARY_PARAMETERS);

/// The angle of the point (b, a), within 1 ULP.
LW_API lw_status lw_atan2(LW_BINARY_PARAMETERS);

/// sqrt(a^2 + b^2), within 0.51 ULP, with no overflow on the way.
LW_API lw_status lw_hypot(LW_BINARY_PARAMETERS);

/// a - n b, exactly, where n is a / b rounded towards zero.
LW_API lw_status lw_fmod(LW_BINARY_PARAMETERS);

/// a - n b, exactly, where n is a / b rounded to nearest even.
LW_API lw_status lw_remainder(LW_BINARY_PARAMETERS);

// The activations take no f64. Each is within 2 ULP of its formula, in its tails too, and gives
// its limits at the infinities. SiLU and the GELUs have the sign of x, so -inf gives -0.

/// 1 / (1 + e^-x).
LW_API lw_status lw_sigmoid(LW_UNARY_PARAMETERS);

/// x sigmoid(x).
LW_API lw_status lw_silu(LW_UNARY_PARAMETERS);

/// log(1 + e^x).
LW_API lw_status lw_softplus(LW_UNARY_PARAMETERS);

/// x (1 + erf(x / sqrt 2)) / 2.
LW_API lw_status lw_gelu(LW_UNARY_PARAMETERS);

/// x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2. It differs from `lw_gelu` by up to 4.8e-4.
LW_API lw_status lw_gelu_tanh(LW_UNARY_PARAMETERS);

/// Gated activations: `b`, times what `lw_silu`, `lw_gelu` or `lw_gelu_tanh` gives for `a` in f32.
LW_API lw_status lw_swiglu(LW_BINARY_PARAMETERS);
LW_API lw_status lw_geglu(LW_BINARY_PARAMETERS);
LW_API lw_status lw_geglu_tanh(LW_BINARY_PARAMETERS);

/// Correctly rounded.
LW_API lw_status lw_add(LW_BINARY_PARAMETERS);
LW_API lw_status lw_subtract(LW_BINARY_PARAMETERS);
LW_API lw_status lw_multiply(LW_BINARY_PARAMETERS);
LW_API lw_status lw_divide(LW_BINARY_PARAMETERS);

/// NaN on either side passes through, and +0 is above -0.
LW_API lw_status lw_maximum(LW_BINARY_PARAMETERS);
LW_API lw_status lw_minimum(LW_BINARY_PARAMETERS);

/// a, or a b where a is below zero. With a slope `b` for each channel, this is PReLU.
LW_API lw_status lw_leaky_relu(LW_BINARY_PARAMETERS);

/// x, or 0 where x is below zero.
LW_API lw_status lw_relu(LW_UNARY_PARAMETERS);

/// To an integer: the nearest, with ties to even; the next below; and the next above.
LW_API lw_status lw_round(LW_UNARY_PARAMETERS);
LW_API lw_status lw_floor(LW_UNARY_PARAMETERS);
LW_API lw_status lw_ceil(LW_UNARY_PARAMETERS);

typedef struct lw_clip_options {
  size_t size LW_DEFAULT(sizeof(lw_clip_options));
  double min LW_DEFAULT(-HUGE_VAL);  ///< Both are rounded to f32, unless `x` is f64.
  double max LW_DEFAULT(HUGE_VAL);   ///< At least `min`.
} lw_clip_options;
#define LW_CLIP_OPTIONS_INIT {sizeof(lw_clip_options), -HUGE_VAL, HUGE_VAL}

/// x, or the bound that it is beyond.
LW_API lw_status lw_clip(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                         const lw_clip_options* options);

/// Copies `x` to `y`, which may have another of the four types. It rounds once, to nearest even.
LW_API lw_status lw_convert(LW_UNARY_PARAMETERS);

#undef LW_UNARY_PARAMETERS
#undef LW_BINARY_PARAMETERS

LW_END_C

#endif  // LANEWISE_ELEMENTWISE_H_
