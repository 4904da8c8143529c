// Softmax and its relatives, along one axis of an f32, f16 or bf16 tensor. They compute in f32, and
// `y` has the type of `x`. The bounds below are for f32; the other types round that result once.
#ifndef LANEWISE_SOFTMAX_H_
#define LANEWISE_SOFTMAX_H_

#include "lanewise/device.h"

LW_BEGIN_C

/// A causal offset of keys - queries: the last query sees the last key, as a KV cache needs.
#define LW_ALIGN_ENDS INT64_MIN

/// A logit is `x * scale` rounded to f32, plus any mask, rounded again. A hidden one is -inf.
typedef struct lw_softmax_options {
  size_t size LW_DEFAULT(sizeof(lw_softmax_options));
  int32_t axis LW_DEFAULT(-1);   ///< Negative axes count from the last.
  float scale LW_DEFAULT(1.0f);  ///< Finite.
  /// Broadcasts to `x`. An f32, f16 or bf16 mask is added; a bool one hides where it is false.
  const lw_tensor* mask LW_DEFAULT(nullptr);
  /// If not zero, a row that holds only -inf has probabilities of zero rather than NaN.
  int32_t zero_masked_rows LW_DEFAULT(0);
  /// If not zero, the last two axes are queries and keys, `axis` must be the last, and query i sees
  /// keys up to i + `causal_offset`.
  int32_t causal LW_DEFAULT(0);
  int64_t causal_offset LW_DEFAULT(LW_ALIGN_ENDS);
} lw_softmax_options;
#define LW_SOFTMAX_OPTIONS_INIT {sizeof(lw_softmax_options), -1, 1.0f, NULL, 0, 0, LW_ALIGN_ENDS}

/// Softmax of the logits. `y` has the shape of `x`, and may be `x`.
/// Relative error is below 1e-5 at any length; a result below `FLT_MIN` may become zero.
/// A logit of -inf gives zero. A row that holds NaN or +inf becomes NaN; other rows are unaffected.
LW_API lw_status lw_softmax(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                            const lw_softmax_options* options);

/// The logarithm of that, within 5e-6 + 3e-7 |y|. It does not underflow, and a zero becomes -inf.
LW_API lw_status lw_log_softmax(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                                const lw_softmax_options* options);

/// log(sum(exp(logit))), within 1e-5 + 1e-7 |y|. `y` has the shape of `x` with the axis reduced to
/// 1 or left out. A row with NaN gives NaN; else one with +inf gives +inf; an empty or wholly
/// hidden one gives -inf.
LW_API lw_status lw_logsumexp(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                              const lw_softmax_options* options);

LW_END_C

#endif  // LANEWISE_SOFTMAX_H_
