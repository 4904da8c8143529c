// Arithmetic, rounding and rectifiers. Each is exact, or one correctly rounded operation.
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

template <class V>
LW_INLINE V Plus(V a, V b) {
  return Add(a, b);
}
template <class V>
LW_INLINE V Minus(V a, V b) {
  return Sub(a, b);
}
template <class V>
LW_INLINE V Times(V a, V b) {
  return Mul(a, b);
}
template <class V>
LW_INLINE V Over(V a, V b) {
  return Div(a, b);
}

/// `AtLeast` keeps its first operand for a NaN or a tie. So the two orders differ only there, and
/// their bits settle it: any NaN survives an or, and only -0 beside -0 keeps its sign under an and.
template <class V>
LW_INLINE V Maximum(V a, V b) {
  const auto first = Bits(AtLeast(a, b)), second = Bits(AtLeast(b, a));
  return CopySign(FromBits(Or(first, second)), FromBits(And(first, second)));
}
template <class V>
LW_INLINE V Minimum(V a, V b) {
  return FromBits(Or(Bits(AtMost(a, b)), Bits(AtMost(b, a))));
}

template <class V>
LW_INLINE V Relu(V x) {
  return AtLeast(x, 0);
}
template <class V>
LW_INLINE V LeakyRelu(V x, V slope) {
  return Select(Lt(x, 0), Mul(x, slope), x);
}

template <class V>
LW_INLINE V Nearest(V x) {
  return CopySign(Round(x), x);  // SSE2 would round -0.3 to +0.
}
template <class V>
LW_INLINE V Floor(V x) {
  const V nearest = Nearest(x);
  return Select(Lt(x, nearest), Sub(nearest, 1), nearest);
}
template <class V>
LW_INLINE V Ceil(V x) {
  return Neg(math::Floor(Neg(x)));
}

}  // namespace lw_internal::math::inline LW_ISA
