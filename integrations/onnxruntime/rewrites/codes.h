// Making products and convolutions of 8-bit codes, whose sums are exact.
#ifndef LANEWISE_ONNXRUNTIME_REWRITES_CODES_H_
#define LANEWISE_ONNXRUNTIME_REWRITES_CODES_H_

#include "graph/builder.h"

namespace lanewise::ort {

/// They stand for (values - zero) scale. A null scale is 1, and a null zero is 0.
struct Codes {
  const Value *values = nullptr, *scale = nullptr, *zero = nullptr;
};

/// What becomes of the sums: they stay i32, or with a scale become f32 or the next codes.
struct Result {
  lw_dtype dtype;
  const Value *scale = nullptr, *zero = nullptr;  ///< For codes.
};

/// Whether the model's notes give `value` one element. Null has.
inline bool IsSingle(const Value* value) {
  return !value || value->rank() == 0 || value->shape == Shape{1};
}

/// What the sums are multiplied by; null if `x` has no scale. It is rounded as the runtime's is, so
/// that both give the same codes.
const Value* Multiplier(Builder& b, const Codes& x, const Codes& w, const Result& y);

/// `x` has one scale, and `w` one or one for each output. `bias` may be null, i32 or f32.
const Value* MultiplyCodes(Builder& b, const Codes& x, const Codes& w, const Value* bias,
                           const Result& y);

/// The same with the attributes of `conv`.
const Value* ConvolveCodes(Builder& b, const Node& conv, const Codes& x, const Codes& w,
                           const Value* bias, const Result& y);

/// The same with the transposes and `alpha` of `gemm`.
const Value* GemmCodes(Builder& b, const Node& gemm, Codes x, Codes w, const Value* bias,
                       const Result& y);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_REWRITES_CODES_H_
