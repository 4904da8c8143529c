// The last step of softmax, for every device.
#pragma once

#include <cfloat>

#include "math/vocabulary.h"

namespace lw_internal::softmax::inline LW_ISA {

/// Terms below this would give subnormal results, which some CPUs take a hundred times as long to
/// multiply. The margin exceeds the error, so a result that ought to be normal is never lost.
template <class V>
LW_INLINE V SmallestTerm(V sum) {
  return Mul(Mul(sum, 1 - 0x1p-10), FLT_MIN);
}

template <class V, class Each>
LW_INLINE V Probability(V term, Each smallest, Each reciprocal) {
  return Mul(ZeroWhere(Lt(term, smallest), term), reciprocal);
}

}  // namespace lw_internal::softmax::inline LW_ISA
