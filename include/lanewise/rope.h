// Rotary position embedding.
#ifndef LANEWISE_ROPE_H_
#define LANEWISE_ROPE_H_

#include "lanewise/device.h"

LW_BEGIN_C

typedef struct lw_rope_options {
  size_t size LW_DEFAULT(sizeof(lw_rope_options));
  double base LW_DEFAULT(10000.0);  ///< Finite and above zero.
  /// If not zero, pair i is elements 2 i and 2 i + 1, as in GPT-J. Otherwise it is i and i + d / 2,
  /// as in GPT-NeoX.
  int64_t interleaved LW_DEFAULT(0);
  /// d, which is even: only the first this many elements of a row turn. Zero means all.
  int64_t rotated LW_DEFAULT(0);
  /// f32 or f64, [d / 2]. Each divides its pair's frequency, which is how Llama 3, LongRoPE and
  /// YaRN stretch a context.
  const lw_tensor* factors LW_DEFAULT(nullptr);
  double scale
      LW_DEFAULT(1.0);  ///< Multiplies the turned elements. It is rounded to f32, and finite.
} lw_rope_options;
#define LW_ROPE_OPTIONS_INIT {sizeof(lw_rope_options), 10000.0, 0, 0, NULL, 1.0}

/// Turns pair i of each row of `x` by its position times base^(-2 i / d) radians. `x` is
/// [..., width] in f32, f16 or bf16, and `y` has its type and shape, and may be `x`. `positions` is
/// i32, and broadcasts to the shape of `x` without its last axis.
///
/// Angles are found in f64. So in f32, the error is below 3e-7 + 1e-15 angle times the scaled
/// length of the pair, barring underflow. An angle that is not finite gives NaN.
LW_API lw_status lw_rope(const lw_device* device, const lw_tensor* x, const lw_tensor* positions,
                         const lw_tensor* y, const lw_rope_options* options);

LW_END_C

#endif  // LANEWISE_ROPE_H_
