// Attention with ONNX's meaning. It differs from `lw_attention`'s where a query sees no key, and
// where a number is not finite: ONNX multiplies hidden keys and values too, so their NaNs spread.
#ifndef LANEWISE_ONNXRUNTIME_STEPS_ATTEND_H_
#define LANEWISE_ONNXRUNTIME_STEPS_ATTEND_H_

#include "call.h"

namespace lanewise::ort {

struct Attention {
  enum Form {
    kPlain,    ///< softmax(scale q k' + mask) v, so a row of -inf gives NaN.
    kGuarded,  ///< The same, but weights that are NaN become zero.
    kOperator  ///< Weights are zero in a row whose mask is all false, -inf or the lowest float.
  };
  Form form;
  /// Of four axes, as `lw_attention` takes them. No stride is negative.
  Tensor q, k, v, y;
  const Tensor* mask;
  float scale;  ///< NaN for 1 / sqrt(width).
  bool causal;  ///< Query i sees keys up to i.
};

/// The layout of the result: that of `q`, so that joining its heads again moves nothing.
inline Order LayoutOfAttention(const Array& q) {
  return q.steps.back() == 1 ? q.Layout() : Order();
}

/// Calls `lw_attention`, then corrects the rare rows where the meanings differ.
void Attend(const Call& call, Attention attention);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_STEPS_ATTEND_H_
