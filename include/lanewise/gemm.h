#ifndef LANEWISE_GEMM_H_
#define LANEWISE_GEMM_H_

#include <math.h>

#include "lanewise/device.h"

LW_BEGIN_C

typedef int32_t lw_activation;
enum {
  LW_NO_ACTIVATION = 0,
  LW_RELU = 1,   ///< NaN passes through, as it does for `LW_CLAMP`.
  LW_CLAMP = 2,  ///< To the options' `min` and `max`.
  LW_GELU = 3,   ///< These three give the bits of `lw_gelu` and so on. In f64, their relative error
  LW_GELU_TANH = 4,  ///< is below 1e-12.
  LW_SILU = 5,
  LW_LEAKY_RELU = 6  ///< For float convolution alone.
};

typedef int32_t lw_precision;
enum {
  LW_EXACT = 0,  ///< The same bits everywhere.
  /// Lets bf16 by bf16 use a CPU's dot instructions, and floats of one type use cuBLASLt, where f32
  /// is rounded to TF32. Those sum in another order and may take subnormals for zero, so results
  /// differ between devices.
  LW_FAST = 1
};

/// Each tensor here may be null, and broadcasts to the shape of `c`.
typedef struct lw_gemm_options {
  size_t size LW_DEFAULT(sizeof(lw_gemm_options));
  double alpha LW_DEFAULT(1.0);  ///< Rounded to f32 unless `a` is f64, as are the other numbers.
  double beta LW_DEFAULT(0.0);   ///< If zero, `c` is not read.
  const lw_tensor* bias LW_DEFAULT(nullptr);
  const lw_tensor* residual LW_DEFAULT(nullptr);  ///< May be `c`.
  lw_activation activation LW_DEFAULT(LW_NO_ACTIVATION);
  lw_precision precision LW_DEFAULT(LW_EXACT);
  double min LW_DEFAULT(-HUGE_VAL);
  double max LW_DEFAULT(HUGE_VAL);

  // All but `scale` are for integer products alone. A zero point has the type of its matrix.
  const lw_tensor* a_zero_point LW_DEFAULT(nullptr);  ///< One value, or [..., m, 1].
  const lw_tensor* b_zero_point LW_DEFAULT(nullptr);  ///< One value, [n], or [..., 1, n].
  /// f32, f16 or bf16, unless `a` is f64. It multiplies (a b) first. A gated layer is thus two
  /// calls: one with the activation, and one with that result here. It may be `c`, unless `a` is
  /// 8-bit.
  const lw_tensor* scale LW_DEFAULT(nullptr);
  const lw_tensor* c_zero_point LW_DEFAULT(nullptr);  ///< For an 8-bit `c`.

  /// For a quantised `b`. If not zero, `a` stays in f32, and the bits are those that the result of
  /// `lw_dequantize` would give.
  int64_t float_activations LW_DEFAULT(0);
  /// For a quantised `b`. If not zero, all of `a` is rounded to i8, so the time does not depend on
  /// the data, but an outlier can erase the rest of its block.
  int64_t int8_activations LW_DEFAULT(0);
} lw_gemm_options;
// clang-format off
#define LW_GEMM_OPTIONS_INIT \
  {sizeof(lw_gemm_options), 1.0, 0.0, NULL, NULL, LW_NO_ACTIVATION, LW_EXACT, -HUGE_VAL, HUGE_VAL, \
   NULL, NULL, NULL, NULL, 0, 0}
// clang-format on

/// c = activation(alpha (a b) + beta c + bias) + residual. `a` is [..., m, k], `b` is [..., k, n]
/// or packed, and `c` is [..., m, n]. The batch axes of `a` and `b` broadcast to those of `c`.
/// If k is 0, (a b) is 0.
///
/// Floats. The tensors are all f64, or any mix of f32, f16 and bf16, which is computed in f32 and
/// rounded to the type of `c` once. The error in (a b) is at most (min(k, 256) + k / 256 + 1) u
/// times the sum of the products' magnitudes, barring underflow; u is 2^-24, or 2^-53 in f64. Each
/// later step adds one rounding. NaN, infinities and subnormals follow IEEE 754, even if `alpha` is
/// zero.
///
/// Quantised weights. `a` is f32, f16 or bf16. At every m, each of its rows is cut into blocks of
/// 32, or of 16 if the groups are, and each block is rounded to i8 with a scale of its own.
/// Outliers, which exceed 32 times the block's median magnitude, are left out of that and
/// multiplied in f32. So an element moves by at most 1/254 of the largest magnitude that is left,
/// and by about 1/8 of the median at worst. NF4's levels are likewise rounded to multiples of
/// 1/127. A sum that overflows on the way to a finite result takes a slower path in f64. A row that
/// holds NaN or an infinity gives NaN.
///
/// Integers. `a` and `b` are each u8 or i8. The sum of (a - a_zero_point) (b - b_zero_point), plus
/// `bias` if that is i32, is exact. What follows depends on the type of `c`:
/// - i32: the sum is the result, modulo 2^32 if it does not fit, which the products alone always do
///   below k = 33026. `LW_RELU` is the only other step allowed.
/// - f32, f16 or bf16: f32(sum) * scale takes the place of (a b) above.
/// - u8 or i8: that f32 result v becomes saturate(round_half_even(v) + c_zero_point). NaN counts
///   as zero, `beta` must be zero, and the activation sees v before the zero point is added.
LW_API lw_status lw_gemm(const lw_device* device, const lw_tensor* a, const lw_tensor* b,
                         const lw_tensor* c, const lw_gemm_options* options);

typedef struct lw_gemm_experts_options {
  size_t size LW_DEFAULT(sizeof(lw_gemm_experts_options));
} lw_gemm_experts_options;
#define LW_GEMM_EXPERTS_OPTIONS_INIT {sizeof(lw_gemm_experts_options)}

/// c[t, p] = a[t, p] b[ids[t, p]], with the bits of `lw_gemm`, as in a mixture of experts.
///
///     a    [tokens, picks, k]; or [tokens, 1, k] or [tokens, k], which all picks share
///     ids  [tokens, picks], in i32        c  [tokens, picks, n]
///
/// `a` and `c` are f32, f16 or bf16. So is a plain `b`, which is [experts, k, n]. Quantised weights
/// have their experts side by side, as [k, experts n], where n is a multiple of 16; that is how a
/// GGUF file holds them. An id of -1 gives zeros. Any other that names no expert gives
/// `LW_INVALID_DATA`.
LW_API lw_status lw_gemm_experts(const lw_device* device, const lw_tensor* a, const lw_tensor* b,
                                 const lw_tensor* ids, const lw_tensor* c,
                                 const lw_gemm_experts_options* options);

LW_END_C

#endif  // LANEWISE_GEMM_H_
