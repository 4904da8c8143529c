// The vocabulary's operations on one of Highway's vectors. This is part of `simd/vec.h`, and of the
// installed `lanewise/math/highway-inl.h`. Each of those supplies `single::TagOf`, `single::Mul`
// and the multiply-adds.
#pragma once

namespace lw_internal::inline LW_ISA {

namespace single {

// NOLINTBEGIN(misc-unused-using-decls)
using hn::Add, hn::Sub, hn::Sqrt, hn::Neg, hn::CopySign, hn::Lt, hn::Eq, hn::And, hn::Or, hn::Xor;
using hn::IfThenElse, hn::IfThenZeroElse, hn::IfNegativeThenElse;
// NOLINTEND(misc-unused-using-decls)

template <class V>
LW_INLINE auto Bits(V x) {
  return hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), x);
}
template <class V>
LW_INLINE auto FromBits(V x) {
  return hn::BitCast(hn::RebindToFloat<hn::DFromV<V>>(), x);
}

inline constexpr bool kIsX86 = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2;
inline constexpr bool kIsEmulated = HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SCALAR;

// On x86, these instructions return their second operand unless the first wins outright.
template <class V>
LW_INLINE V AtLeast(V x, V bound) {
  return kIsX86 ? hn::Max(bound, x) : hn::IfThenElse(hn::Lt(x, bound), bound, x);
}
template <class V>
LW_INLINE V AtMost(V x, V bound) {
  return kIsX86 ? hn::Min(bound, x) : hn::IfThenElse(hn::Lt(bound, x), bound, x);
}

template <class V>
LW_INLINE V Abs(V x) {
#if HWY_TARGET_IS_SVE
  // Under clang, Highway's is a call, to hide it from the optimiser. Assembly does that for free.
  if constexpr (std::is_same_v<hn::TFromV<V>, float>) {
    asm("and %0.s, %0.s, #0x7FFFFFFF" : "+w"(x));
    return x;
  } else if constexpr (std::is_same_v<hn::TFromV<V>, double>) {
    asm("and %0.d, %0.d, #0x7FFFFFFFFFFFFFFF" : "+w"(x));
    return x;
  }
#endif
  return hn::Abs(x);
}

template <class V>
LW_INLINE V Div(V a, V b) {
  if constexpr (kIsEmulated) {
    // Highway's emulation gives zero for a zero divisor.
    const V by_zero = hn::Mul(a, hn::CopySign(hn::Inf(hn::DFromV<V>()), b));
    return hn::IfThenElse(hn::Eq(b, Const<V>(0)), by_zero, hn::Div(a, b));
  } else {
    return hn::Div(a, b);
  }
}

template <class V>
LW_INLINE V Round(V x) {
  if constexpr (kIsEmulated) {
    // Highway's emulation adds a half first, which rounds some values twice.
    const V integers = Const<V>(sizeof(Lane<V>) == 4 ? 0x1p23 : 0x1p52);
    const V a = hn::Abs(x);
    return hn::CopySign(
        hn::IfThenElse(hn::Lt(a, integers), hn::Sub(hn::Add(a, integers), integers), a), x);
  } else {
    return hn::Round(x);
  }
}

template <int kBits>
struct ShiftOp {
  template <class V>
  LW_INLINE static V Apply(V x) {
    if constexpr (kBits > 0) {
      return hn::ShiftLeft<kBits>(x);
    } else {
      return hn::ShiftRight<-kBits>(x);
    }
  }
};

template <class V, class Mask>
LW_INLINE bool AllTrue(Mask mask) {
  return hn::AllTrue(TagOf<V>(), mask);
}

template <class T, class U>
LW_INLINE auto Gather(const T* table, U index) {
  return hn::GatherIndex(hn::Rebind<T, TagOf<U>>(), table,
                         hn::BitCast(hn::RebindToSigned<TagOf<U>>(), index));
}

}  // namespace single
}  // namespace lw_internal::inline LW_ISA

#if HWY_TARGET == HWY_AVX2
namespace lw_internal::inline LW_ISA {
namespace single {

/// qemu 7.2 ignores a gather's indices if they are in ymm4, and containers often run on it.
/// So this keeps them in ymm0.
template <class T, class U>
  requires(sizeof(U) == 32 && sizeof(T) == sizeof(hn::TFromV<U>))
LW_INLINE auto Gather(const T* table, U index) {
  const hn::Rebind<T, TagOf<U>> tag;
  auto result = hn::Zero(tag), wanted = hn::VecFromMask(tag, hn::Eq(result, result));
  if constexpr (sizeof(T) == 4) {  // NOLINT(bugprone-branch-clone): it does not read assembly.
    asm("vgatherdps %1, (%2,%3,4), %0"
        : "+&x"(result.raw), "+&x"(wanted.raw)
        : "r"(table), "Yz"(index.raw)
        : "memory");
  } else {
    asm("vgatherqpd %1, (%2,%3,8), %0"
        : "+&x"(result.raw), "+&x"(wanted.raw)
        : "r"(table), "Yz"(index.raw)
        : "memory");
  }
  return result;
}

}  // namespace single
}  // namespace lw_internal::inline LW_ISA
#endif
