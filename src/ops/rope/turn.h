// The arithmetic, on every device. It is part of the numerics version.
#pragma once

#include "math/pow.h"
#include "math/trigonometric.h"

namespace lw_internal::rope::inline LW_ISA {

/// In f64, as is the next.
template <class V>
LW_INLINE V Frequency(double base, V exponent, V factor) {
  return Div(math::Pow(Const<V>(base), exponent), factor);
}

/// Both are then rounded to f32.
template <class V>
LW_INLINE void FindAngle(V frequency, int32_t position, float scale, V& sine, V& cosine) {
  math::SinCos(Mul(frequency, position), sine, cosine);
  sine = Mul(sine, scale);
  cosine = Mul(cosine, scale);
}

/// An element of a pair, given the other. The first one's sine is negated.
LW_INLINE F32 Turned(F32 own, F32 other, F32 sine, F32 cosine, float scale) {
  return Mul(Fma(own, cosine, Mul(other, sine)), scale);
}

}  // namespace lw_internal::rope::inline LW_ISA
