#include "rewrites/codes.h"

#include "steps/convolution.h"
#include "steps/product.h"

namespace lanewise::ort {
namespace {

const Value* Tidy(Builder& b, const Value* value) {
  return IsSingle(value) ? b.AsScalar(value) : value;
}

// Zero points that are known to be zero cost nothing.
const Value* Zero(Builder& b, const Value* zero) {
  return zero && zero->IsZero() ? nullptr : Tidy(b, zero);
}

}  // namespace

const Value* Multiplier(Builder& b, const Codes& x, const Codes& w, const Result& y) {
  if (!x.scale) return nullptr;
  const Value* both = b("Mul", {Tidy(b, x.scale), Tidy(b, w.scale)});
  return y.scale ? b("Div", {both, Tidy(b, y.scale)}) : both;
}

const Value* MultiplyCodes(Builder& b, const Codes& x, const Codes& w, const Value* bias,
                           const Result& y) {
  Values inputs(Product::kInputs);
  inputs[Product::kA] = x.values;
  inputs[Product::kB] = w.values;
  inputs[Product::kBias] = bias;
  inputs[Product::kScale] = Multiplier(b, x, w, y);
  inputs[Product::kAZero] = Zero(b, x.zero);
  inputs[Product::kBZero] = Zero(b, w.zero);
  inputs[Product::kYZero] = Zero(b, y.zero);
  return b("MatMul", inputs, {}, y.dtype);
}

const Value* ConvolveCodes(Builder& b, const Node& conv, const Codes& x, const Codes& w,
                           const Value* bias, const Result& y) {
  Values inputs(Convolution::kInputs);
  inputs[Convolution::kX] = x.values;
  inputs[Convolution::kW] = b.Packed("lanewise.PackFilter", {w.values, Zero(b, w.zero)});
  inputs[Convolution::kBias] = bias;
  inputs[Convolution::kScale] = Multiplier(b, x, w, y);
  inputs[Convolution::kXZero] = x.zero;
  inputs[Convolution::kYZero] = y.zero;
  return b.Like(conv, "Conv", inputs, {}, y.dtype);
}

const Value* GemmCodes(Builder& b, const Node& gemm, Codes x, Codes w, const Value* bias,
                       const Result& y) {
  if (gemm.Int("transA", 0) != 0) x.values = b.MoveAxis(x.values, -1, -2);
  if (gemm.Int("transB", 0) != 0) w.values = b.MoveAxis(w.values, -1, -2);
  if (const float alpha = gemm.Float("alpha", 1); alpha != 1) {
    x.scale = b("Mul", {b.Number(alpha), x.scale});
  }
  return MultiplyCodes(b, x, w, bias, y);
}

}  // namespace lanewise::ort
