// What ends each header of `lanewise/math/`: the functions under their public names, in
// `LW_PUBLIC`. The header supplies `single::Opaque`, and `LW_VECTOR`, which constrains V.

// Arguments are made opaque, or a product that the caller passes could fuse with a sum here.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LW_OWN ::lanewise_registers::LW_ISA
#define LW_ONE(name, function, bytes)                         \
  template <LW_VECTOR V>                                      \
    requires((sizeof(LW_OWN::Lane<V>) & (bytes)) != 0 &&      \
             std::is_floating_point_v<LW_OWN::Lane<V>>)       \
  LW_INLINE V name(V x) {                                     \
    return LW_OWN::math::function(LW_OWN::single::Opaque(x)); \
  }
#define LW_TWO(name, function, bytes)                                                    \
  template <LW_VECTOR V>                                                                 \
    requires((sizeof(LW_OWN::Lane<V>) & (bytes)) != 0 &&                                 \
             std::is_floating_point_v<LW_OWN::Lane<V>>)                                  \
  LW_INLINE V name(V a, V b) {                                                           \
    return LW_OWN::math::function(LW_OWN::single::Opaque(a), LW_OWN::single::Opaque(b)); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define LW_ONE_ANY(name, function) LW_ONE(name, LW_TIER(function), 4 | 8)
#define LW_ONE_F32(name, function) LW_ONE(name, LW_TIER(function), 4)
#define LW_TWO_ANY(name, function) LW_TWO(name, LW_TIER(function), 4 | 8)
#define LW_TWO_F32(name, function) LW_TWO(name, LW_TIER(function), 4)
#define LW_TWO_F64(name, function) LW_TWO(name, LW_TIER(function), 8)

namespace LW_PUBLIC {

#define LW_TIER(function) function
LW_UNARY_FUNCTIONS(LW_ONE_ANY)
LW_ACTIVATIONS(LW_ONE_F32)
LW_GATES(LW_TWO_F32)
LW_BINARY_FUNCTIONS(LW_TWO_ANY)
LW_WIDE_FUNCTIONS(LW_TWO_F64)
#undef LW_TIER

template <LW_VECTOR V>
LW_INLINE void sincos(V x, V& sine, V& cosine) {
  LW_OWN::math::SinCos(LW_OWN::single::Opaque(x), sine, cosine);
}

/// The tier of 3.5 ULP. A name that it lacks is found in the one above.
namespace quick {

using namespace LW_PUBLIC;  // NOLINT(google-build-using-namespace)
#define LW_TIER(function) Quick##function
LW_QUICK_UNARY_FUNCTIONS(LW_ONE_ANY)
LW_QUICK_ACTIVATIONS(LW_ONE_F32)
LW_QUICK_GATES(LW_TWO_F32)
LW_QUICK_BINARY_FUNCTIONS(LW_TWO_ANY)
#undef LW_TIER

}  // namespace quick
}  // namespace LW_PUBLIC

#undef LW_ACTIVATIONS
#undef LW_BINARY_ARITHMETIC
#undef LW_BINARY_FUNCTIONS
#undef LW_GATES
#undef LW_INLINE
#undef LW_INLINE_LAMBDA
#undef LW_ISA
#undef LW_LIFT
#undef LW_ONE
#undef LW_ONE_ANY
#undef LW_ONE_F32
#undef LW_OUTLINE
#undef LW_OWN
#undef LW_PUBLIC
#undef LW_QUICK_ACTIVATIONS
#undef LW_QUICK_BINARY_FUNCTIONS
#undef LW_QUICK_FUNCTIONS
#undef LW_QUICK_GATES
#undef LW_QUICK_UNARY_FUNCTIONS
#undef LW_RARE
#undef LW_TABLE
#undef LW_TARGET
#undef LW_TWO
#undef LW_TWO_ANY
#undef LW_TWO_F32
#undef LW_TWO_F64
#undef LW_UNARY_ARITHMETIC
#undef LW_UNARY_FUNCTIONS
#undef LW_UNROLL
#undef LW_VECTOR
#undef LW_WIDE_FUNCTIONS
