// Softmax's exponentials along a row, for the CPU.
#pragma once

#include <cstdint>

#include "math/exp.h"
#include "simd/bundle.h"

namespace lw_internal::math::inline LW_ISA {

/// Calls `keep(i, TwiceExp(x[i] - max))` for the whole bundles from `begin` towards `end`, in
/// order, and returns where they stop. `keep` may write over x.
///
/// An exponential is a chain of 45 cycles, too long for a core to overlap enough of them. So each
/// turn finishes one bundle and starts the next.
template <class Maximum, class Keep>
LW_INLINE int64_t ForEachTwiceExp(const float* x, int64_t begin, int64_t end, Maximum max,
                                  const Keep& keep) {
  using V = Bundle<float>;
  const int64_t lanes = LanesIn<V>();
  if (begin + lanes > end) return begin;
  V power = Const<V>(0), r = ReduceForTwiceExp(Sub(LoadBundle<V>(x + begin), max), power);
  int64_t i = begin;
  for (; i + 2 * lanes <= end; i += lanes) {
    keep(i, TwiceExpOfReduced(r, power));
    r = ReduceForTwiceExp(Sub(LoadBundle<V>(x + i + lanes), max), power);
  }
  keep(i, TwiceExpOfReduced(r, power));
  return i + lanes;
}

}  // namespace lw_internal::math::inline LW_ISA
