// `tile/epilogue.h` for one sum. `of(role)` is a matrix that starts at that sum's operand.
#pragma once

#include "cuda/elements.h"
#include "math/arithmetic.h"
#include "math/codes.h"
#include "tile/activation.h"
#include "tile/epilogue.h"

namespace lw_internal::tile::inline LW_ISA {

template <class Operands, class T>
LW_INLINE void Finish(const Epilogue& e, const Operands& of, T sum) {
  const auto number = [&](Role role, T absent) {
    if (of(role).dtype == 0 || (role == kBias && of(role).dtype == LW_I32)) return absent;
    if constexpr (sizeof(T) == 8) {
      return *reinterpret_cast<const T*>(of(role).data);
    } else {
      return LoadNumber(of(role).data, of(role).dtype);
    }
  };
  // Negative zero is the term that changes nothing.
  const T scale = number(kScale, 1), bias = number(kBias, -T{0}),
          residual = number(kResidual, -T{0});
  One<T> v = {sum};
  if (e.order == Order::kConvolution) {
    v = Fma(v, scale, bias);
    if (of(kResidual).dtype != 0)
      v = Fma(Sub(One<T>{residual}, e.residual_zero), number(kResidualScale, 1), v);
  } else {
    v = Mul(Mul(v, scale), e.alpha);
    if (e.reads_c) v = Fma(One<T>{number(kC, 0)}, e.beta, v);
    v = Add(v, bias);
  }
  if (e.activation == LW_GELU) v = Activation<LW_GELU>(v);
  if (e.activation == LW_GELU_TANH) v = Activation<LW_GELU_TANH>(v);
  if (e.activation == LW_SILU) v = Activation<LW_SILU>(v);
  if (e.activation == LW_LEAKY_RELU) v = math::LeakyRelu(v, One<T>{e.slope});
  v = AtMost(AtLeast(v, e.min), e.max);
  if (e.order == Order::kGemm) v = Add(v, residual);

  if constexpr (sizeof(T) == 8) {
    *reinterpret_cast<T*>(of(kC).data) = v.value;
  } else {
    const bool has_floats = ElementBytes(of(kC).dtype) > 1;
    if (has_floats) StoreFloat(v.value, of(kC).data, of(kC).dtype);
    if (!has_floats || of(kCodes).dtype != 0)
      StoreCode(Encode(e.codes, Div(v, e.code_scale), F32{number(kCZero, e.code_zero)}),
                has_floats ? of(kCodes).data : of(kC).data);
  }
}

/// For the exact sum of (a - a_zero) (b - b_zero).
template <class Operands>
LW_INLINE void Finish(const Epilogue& e, const Operands& of, int64_t sum) {
  if (of(kBias).dtype == LW_I32) sum += LoadInteger(of(kBias).data, LW_I32);
  if (of(kC).dtype != LW_I32) return Finish(e, of, static_cast<float>(sum));
  const auto low = static_cast<int32_t>(sum);
  *reinterpret_cast<int32_t*>(of(kC).data) = e.activation == LW_RELU && low < 0 ? 0 : low;
}

}  // namespace lw_internal::tile::inline LW_ISA
