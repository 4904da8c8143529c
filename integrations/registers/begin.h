// What starts each header of `lanewise/math/`, once it has defined `LW_ISA` and `LW_TARGET`.
#if __cplusplus < 202002L
#error "lanewise/math needs C++20"
#endif
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || \
    defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "lanewise/math needs IEEE arithmetic, so it cannot be compiled with -ffast-math or its parts"
#endif

#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#define LW_INLINE [[gnu::always_inline]] inline
#define LW_INLINE_LAMBDA LW_TARGET __attribute__((always_inline))
#define LW_OUTLINE [[gnu::noinline]] inline
#define LW_RARE LW_OUTLINE
#define LW_TABLE inline constexpr
#define LW_UNROLL
