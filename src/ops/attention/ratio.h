#pragma once

#include "math/exp.h"
#include "math/hyperbolic.h"

namespace lw_internal::attention::inline LW_ISA {

/// What rescales sums when their maximum rises. It is exactly 1 if that stays.
template <class V>
LW_INLINE V Ratio(V max, V new_max) {
  return Mul(math::TwiceExp(Sub(max, new_max)), 0.5f);
}

template <class V>
LW_INLINE V Capped(V product, float cap) {
  return Mul(math::Tanh(Div(product, cap)), cap);
}

/// The same for a product in f32. One that overflowed becomes NaN, which calls for a rescue.
template <class V>
LW_INLINE V CappedIfFinite(V product, float cap) {
  return Add(Capped(product, cap), Sub(product, product));
}

}  // namespace lw_internal::attention::inline LW_ISA
