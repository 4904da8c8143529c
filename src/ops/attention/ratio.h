#pragma once

#include "math/exp.h"

namespace lw_internal::attention::inline LW_ISA {

/// What rescales sums when their maximum rises. It is exactly 1 if that stays.
template <class V>
LW_INLINE V Ratio(V max, V new_max) {
  return Mul(math::TwiceExp(Sub(max, new_max)), 0.5f);
}

}  // namespace lw_internal::attention::inline LW_ISA
