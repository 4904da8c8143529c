// The functions of `lanewise/elementwise.h` on Highway's vectors, with the same bits, for your own
// kernels: `lanewise::math::HWY_NAMESPACE::exp(v)`, or `quick::sin(v)` there. Include this after
// `hwy/highway.h`, with static dispatch or under `hwy/foreach_target.h`. Nothing need be linked.
//
// They assume the default floating-point modes. On a target with no fused multiply-add they are
// slow.
#if defined(LANEWISE_MATH_HIGHWAY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_MATH_HIGHWAY_INL_H_
#undef LANEWISE_MATH_HIGHWAY_INL_H_
#else
#define LANEWISE_MATH_HIGHWAY_INL_H_
#endif

#include <hwy/highway.h>

#include <cmath>

#define LW_ISA HWY_NAMESPACE
#define LW_TARGET HWY_ATTR
#define LW_PUBLIC lanewise::math::HWY_NAMESPACE
#define LW_VECTOR class
#include "lanewise/math/parts/begin.inc"

HWY_BEFORE_NAMESPACE();
namespace lanewise_registers::LW_ISA {

namespace hn = hwy::HWY_NAMESPACE;

namespace single {

template <class V>
using Lane = hn::TFromV<V>;
template <class V>
using TagOf = hn::DFromV<V>;
template <class V>
LW_INLINE V Set(Lane<V> x) {
  return hn::Set(TagOf<V>(), x);
}

/// Hides where `x` came from, so that no `-ffp-contract` can fuse across it.
template <class V>
LW_INLINE V Opaque(V x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm("" : "+v"(x.raw));
#elif HWY_TARGET & HWY_ALL_NEON
  asm("" : "+w"(x.raw));
#elif HWY_TARGET & HWY_ALL_SVE
  asm("" : "+w"(x));
#elif HWY_TARGET == HWY_RVV
  asm("" : "+vr"(x));
#else
  asm("" : "+m"(x));
#endif
  return x;
}

template <class V>
LW_INLINE V Mul(V a, V b) {
  return Opaque(hn::Mul(a, b));
}

#if HWY_NATIVE_FMA
template <class V>
LW_INLINE V Fma(V a, V b, V c) {
  return hn::MulAdd(a, b, c);
}
#else
template <class V>
LW_RARE V Fma(V a, V b, V c) {
  const TagOf<V> d;
  Lane<V> x[hn::MaxLanes(d)], y[hn::MaxLanes(d)], z[hn::MaxLanes(d)];
  hn::StoreU(a, d, x);
  hn::StoreU(b, d, y);
  hn::StoreU(c, d, z);
  for (size_t i = 0; i < hn::Lanes(d); ++i) z[i] = std::fma(x[i], y[i], z[i]);
  return hn::LoadU(d, z);
}
#endif

template <class V>
LW_INLINE V Fnma(V a, V b, V c) {
  return HWY_NATIVE_FMA ? hn::NegMulAdd(a, b, c) : Fma(hn::Neg(a), b, c);
}
template <class V>
LW_INLINE V Fms(V a, V b, V c) {
  return HWY_ARCH_X86 && HWY_NATIVE_FMA ? hn::MulSub(a, b, c) : Fma(a, b, hn::Neg(c));
}

}  // namespace single

template <class T>
inline constexpr bool kLooksUpSlowly = false;

/// `table[index % 8]`.
template <class T, class U>
LW_INLINE auto Lookup(const T (&table)[8], U index) {
  const hn::Rebind<T, hn::DFromV<U>> d;
  const U place = hn::And(index, single::Set<U>(7));
  if constexpr (HWY_HAVE_SCALABLE || hn::MaxLanes(d) < 4) {
    return hn::GatherIndex(d, table, hn::BitCast(hn::RebindToSigned<decltype(d)>(), place));
  } else if constexpr (hn::MaxLanes(d) == 4) {
    return hn::TwoTablesLookupLanes(d, hn::LoadU(d, table), hn::LoadU(d, table + 4),
                                    hn::IndicesFromVec(d, place));
  } else {
    return hn::TableLookupLanes(hn::LoadN(d, table, 8), hn::IndicesFromVec(d, place));
  }
}

}  // namespace lanewise_registers::LW_ISA

// These build on one another.
// clang-format off
#include "lanewise/math/parts/lift.inc"
#include "lanewise/math/parts/highway.inc"
#include "lanewise/math/parts/functions.inc"
#include "lanewise/math/parts/end.inc"
// clang-format on
HWY_AFTER_NAMESPACE();

#endif  // LANEWISE_MATH_HIGHWAY_INL_H_
