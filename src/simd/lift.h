// Lifting: `LW_LIFT` lets one operation take vectors, pairs of vectors, and plain numbers in place
// of vectors. This is part of `simd/vec.h`, and of the installed headers of `lanewise/math/`.
#pragma once

#include <type_traits>

namespace lw_internal::inline LW_ISA {

/// Two vectors that go through a function together. Their instructions alternate, which hides
/// latency that out-of-order execution cannot. SVE and RVV vectors cannot be paired.
template <class V>
struct Pair {
  // GCC keeps a const struct in memory rather than in registers, unless a member is mutable.
  mutable V first, second;
};

template <class V>
inline constexpr bool kIsPair = false;
template <class V>
inline constexpr bool kIsPair<Pair<V>> = true;

template <class V>
struct Unpaired {
  using Type = V;
};
template <class V>
struct Unpaired<Pair<V>> : Unpaired<V> {};
template <class V>
using Lane = single::Lane<typename Unpaired<std::remove_const_t<V>>::Type>;

/// `x` in every lane if it is a number; otherwise `x` itself.
template <class V, class X>
LW_INLINE auto Const(X x) {
  if constexpr (!std::is_arithmetic_v<X>) {
    return x;
  } else if constexpr (kIsPair<V>) {
    return V{Const<decltype(V::first)>(x), Const<decltype(V::first)>(x)};
  } else {
    return single::Set<std::remove_const_t<V>>(static_cast<Lane<V>>(x));
  }
}

template <bool kSecond, class X>
LW_INLINE auto HalfOf(X x) {
  if constexpr (kIsPair<X>) {
    return kSecond ? x.second : x.first;
  } else {
    return x;
  }
}

/// The last argument that is not a number. Masks come first, so that is a vector if any is.
template <class Found, class... Rest>
struct LastVector {
  using Type = Found;
};
template <class Found, class Next, class... Rest>
struct LastVector<Found, Next, Rest...>
    : LastVector<std::conditional_t<std::is_arithmetic_v<Next>, Found, Next>, Rest...> {};

/// Operations are objects, so that argument-dependent lookup cannot reach Highway's own.
template <class Op>
struct Lifted {
  template <class... X>
  LW_INLINE auto operator()(X... x) const {
    if constexpr ((kIsPair<X> || ...)) {
      const auto first = (*this)(HalfOf<false>(x)...);
      return Pair<std::remove_const_t<decltype(first)>>{first, (*this)(HalfOf<true>(x)...)};
    } else {
      return Op::Apply(Const<typename LastVector<X...>::Type>(x)...);
    }
  }
};

}  // namespace lw_internal::inline LW_ISA

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LW_LIFT(name, function)           \
  struct name##Op {                       \
    template <class... V>                 \
    LW_INLINE static auto Apply(V... v) { \
      return function(v...);              \
    }                                     \
  };                                      \
  inline constexpr Lifted<name##Op> name = {}
// NOLINTEND(bugprone-macro-parentheses)
