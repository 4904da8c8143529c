// The functions of `lanewise/elementwise.h` on xsimd's batches, with the same bits, for your own
// kernels: `lanewise::math::exp(batch)`, or `lanewise::math::quick::sin(batch)`. Nothing need be
// linked.
//
// They assume the default floating-point modes. On an architecture with no fused multiply-add they
// are slow, and xsimd's plain `avx2` is one: use `fma3<avx2>`.
#ifndef LANEWISE_MATH_XSIMD_HPP_
#define LANEWISE_MATH_XSIMD_HPP_

#include <cmath>
#include <xsimd/xsimd.hpp>

// GCC 12 warns about the undefined vectors inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#define LW_ISA for_xsimd
#define LW_TARGET
#define LW_PUBLIC lanewise::math
#define LW_VECTOR ::lanewise_registers::for_xsimd::Batch
#include "lanewise/math/parts/begin.inc"

namespace lanewise_registers::for_xsimd {

template <class V>
concept Batch = xsimd::is_batch<V>::value;

namespace single {

template <class V>
using Lane = typename V::value_type;
template <class V, class... Arch>
inline constexpr bool kExtends = (std::is_base_of_v<Arch, typename V::arch_type> || ...);
template <class V>
inline constexpr bool kFusesOnX86 = kExtends<V, xsimd::fma3<xsimd::sse4_2>, xsimd::fma3<xsimd::avx>,
                                             xsimd::fma3<xsimd::avx2>, xsimd::avx512f>;

/// Hides where `x` came from, so that no `-ffp-contract` can fuse across it.
template <class V>
LW_INLINE V Opaque(V x) {
#ifdef __x86_64__
  asm("" : "+v"(x.data));
#elif defined(__aarch64__)
  asm("" : "+w"(x.data));
#else
  asm("" : "+m"(x));
#endif
  return x;
}

template <class V>
LW_INLINE V Set(Lane<V> x) {
  return V(x);
}
template <class V>
LW_INLINE auto Bits(V x) {
  return xsimd::bitwise_cast<xsimd::as_unsigned_integer_t<Lane<V>>>(x);
}
template <class V>
LW_INLINE auto FromBits(V x) {
  return xsimd::bitwise_cast<std::conditional_t<sizeof(Lane<V>) == 4, float, double>>(x);
}
template <class V>
LW_INLINE V Add(V a, V b) {
  return a + b;
}
template <class V>
LW_INLINE V Sub(V a, V b) {
  return a - b;
}
template <class V>
LW_INLINE V Mul(V a, V b) {
  return Opaque(a * b);
}
template <class V>
LW_INLINE V Div(V a, V b) {
  return a / b;
}
template <class V>
LW_INLINE V Sqrt(V x) {
  return xsimd::sqrt(x);
}
template <class V>
LW_INLINE V Round(V x) {
  return xsimd::nearbyint(x);
}
template <class V>
LW_INLINE V And(V a, V b) {
  return a & b;
}
template <class V>
LW_INLINE V Or(V a, V b) {
  return a | b;
}
template <class V>
LW_INLINE V Xor(V a, V b) {
  return a ^ b;
}
template <class V>
LW_INLINE V SignOf(V x) {
  return x & V(-Lane<V>{0});
}
template <class V>
LW_INLINE V Neg(V x) {
  return x ^ V(-Lane<V>{0});
}
template <class V>
LW_INLINE V Abs(V x) {
  return x ^ SignOf(x);
}
template <class V>
LW_INLINE V CopySign(V x, V sign) {
  return Abs(x) | SignOf(sign);
}
template <class V>
LW_INLINE auto Lt(V a, V b) {
  return a < b;
}
template <class V>
LW_INLINE auto Eq(V a, V b) {
  return a == b;
}
template <class V>
LW_INLINE V IfThenElse(typename V::batch_bool_type mask, V yes, V no) {
  return xsimd::select(mask, yes, no);
}
template <class V>
LW_INLINE V IfThenZeroElse(typename V::batch_bool_type mask, V no) {
  return xsimd::select(mask, V(0), no);
}
template <class V>
LW_INLINE V IfNegativeThenElse(V sign, V yes, V no) {
  return xsimd::select(CopySign(V(1), sign) < V(0), yes, no);
}
template <class V>
LW_INLINE V AtLeast(V x, V bound) {
  return xsimd::select(x < bound, bound, x);
}
template <class V>
LW_INLINE V AtMost(V x, V bound) {
  return xsimd::select(bound < x, bound, x);
}
template <class V>
LW_INLINE bool AllTrue(typename V::batch_bool_type mask) {
  return xsimd::all(mask);
}

template <class V>
LW_RARE V FmaByLane(V a, V b, V c) {
  Lane<V> x[V::size], y[V::size], z[V::size];
  a.store_unaligned(x);
  b.store_unaligned(y);
  c.store_unaligned(z);
  for (size_t i = 0; i < V::size; ++i) z[i] = std::fma(x[i], y[i], z[i]);
  return V::load_unaligned(z);
}

// Elsewhere xsimd's round twice.
template <class V>
LW_INLINE V Fma(V a, V b, V c) {
  return kFusesOnX86<V> || kExtends<V, xsimd::neon64> ? xsimd::fma(a, b, c) : FmaByLane(a, b, c);
}
template <class V>
LW_INLINE V Fnma(V a, V b, V c) {
  return kFusesOnX86<V> ? xsimd::fnma(a, b, c) : Fma(Neg(a), b, c);
}
template <class V>
LW_INLINE V Fms(V a, V b, V c) {
  return kFusesOnX86<V> ? xsimd::fms(a, b, c) : Fma(a, b, Neg(c));
}

template <int kBits>
struct ShiftOp {
  template <class V>
  LW_INLINE static V Apply(V x) {
    return kBits > 0 ? x << kBits : x >> -kBits;
  }
};

template <class T, class U>
LW_INLINE auto Gather(const T* table, U index) {
  return xsimd::batch<T, typename U::arch_type>::gather(
      table, xsimd::bitwise_cast<xsimd::as_integer_t<T>>(index));
}

}  // namespace single

template <class T>
inline constexpr bool kLooksUpSlowly = false;

/// `table[index % 8]`.
template <class T, class U>
LW_INLINE auto Lookup(const T (&table)[8], U index) {
  if constexpr (U::size == 8) {
    return xsimd::swizzle(xsimd::batch<T, typename U::arch_type>::load_unaligned(table),
                          index & U(7));
  } else {
    return single::Gather(table, index & U(7));
  }
}

}  // namespace lanewise_registers::for_xsimd

// These build on one another.
// clang-format off
#include "lanewise/math/parts/lift.inc"
#include "lanewise/math/parts/functions.inc"
#include "lanewise/math/parts/end.inc"
// clang-format on

#pragma GCC diagnostic pop

#endif  // LANEWISE_MATH_XSIMD_HPP_
