// Loops and arrays that exist only at compile time, for vectors that cannot be elements of an array
// and for instructions that take a constant.
#pragma once

#include <cstddef>
#include <utility>

#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

/// Calls `body<0>()`, `body<1>()` and so on.
template <int kCount, class Body>
LW_INLINE void Unroll(const Body& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) LW_INLINE_LAMBDA {
    (body.template operator()<kIndex>(), ...);
  }(std::make_integer_sequence<int, kCount>());
}

/// Calls `body(make(0), make(1), ...)`.
template <int kCount, class Make, class Body>
LW_INLINE void WithEach(const Make& make, const Body& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>)
      LW_INLINE_LAMBDA { body(make(kIndex)...); }(std::make_integer_sequence<int, kCount>());
}

template <size_t kIndex, class V, class... Rest>
LW_INLINE V Nth(V first, [[maybe_unused]] Rest... rest) {
  if constexpr (kIndex == 0) {
    return first;
  } else {
    return Nth<kIndex - 1>(rest...);
  }
}

}  // namespace lw_internal::inline LW_ISA
