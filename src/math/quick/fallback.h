// The quicker tier is within 3.5 ULP. Each function takes the usual arguments in plain arithmetic,
// and leaves the others to its precise twin, which so supplies the full domain and the special
// values.
#pragma once

#include "math/coefficients/quick.h"
#include "math/polynomial.h"

namespace lw_internal::math::inline LW_ISA {

template <class V>
LW_INLINE const auto& QuickTable() {
  return Pick<V>(kQuick32, kQuick64);
}

template <auto kPrecise, class... V>
LW_RARE auto Precisely(V... x) {
  return kPrecise(x...);
}

/// `y` where `size` is below the bound, and elsewhere the precise function of `x`.
template <auto kPrecise, class Size, class Bound, class V, class... X>
LW_INLINE V OrPrecise(Size size, Bound bound, V y, X... x) {
  if (AllBelow(size, bound)) [[likely]]
    return y;
  const V precise = Precisely<kPrecise>(x...);
  if constexpr (std::is_floating_point_v<Lane<Size>>) {
    return Select(Lt(size, bound), y, precise);
  } else {
    return FromBits(Select(Lt(size, bound), Bits(y), Bits(precise)));
  }
}

/// The same, where `size` is from 2^kLow up to 2^kHigh.
template <auto kPrecise, int kLow, int kHigh, class V, class... X>
LW_INLINE V OrPreciseOutside(V size, V y, X... x) {
  return OrPrecise<kPrecise>(Sub(Bits(size), kBitsOfTwoTo<V, kLow>),
                             kBitsOfTwoTo<V, kHigh> - kBitsOfTwoTo<V, kLow>, y, x...);
}

}  // namespace lw_internal::math::inline LW_ISA
