// Multiply-add with one rounding on every target. Highway's rounds twice where the hardware has no
// such instruction. This is part of `simd/vec.h`.
#pragma once

#include "os/fma.h"

namespace lw_internal::inline LW_ISA {

inline constexpr bool kEmulatesFma = HWY_TARGET == HWY_SSE2 || HWY_TARGET == HWY_EMU128;
static_assert(kEmulatesFma || HWY_NATIVE_FMA);

namespace single {

template <class V>
LW_INLINE V FmaByLane(V a, V b, V c) {
  using T = hn::TFromV<V>;
  constexpr size_t kLanes = hn::MaxLanes(Tag<T>());
  T x[kLanes], y[kLanes], z[kLanes];
  hn::StoreU(a, Tag<T>(), x);
  hn::StoreU(b, Tag<T>(), y);
  hn::StoreU(c, Tag<T>(), z);
  for (size_t i = 0; i < kLanes; ++i) z[i] = os::Fma(x[i], y[i], z[i]);
  return hn::LoadU(Tag<T>(), z);
}

#if HWY_TARGET == HWY_SSE2

template <class V>
LW_OUTLINE V FmaInLibm(V a, V b, V c) {
  return FmaByLane(a, b, c);
}

/// The product is exact in f64. Rounding the sum to f64 and then to f32 can go wrong only if the
/// first lands halfway between two floats: a fixed pattern of low bits, unless they are subnormal.
LW_OUTLINE F32 FmaInF64(F32 a, F32 b, F32 c) {
  const hn::Repartition<double, F32Tag> wide;
  const hn::RebindToSigned<F32Tag> words;
  const auto lower =
      hn::PromoteLowerTo(wide, a) * hn::PromoteLowerTo(wide, b) + hn::PromoteLowerTo(wide, c);
  const auto upper =
      hn::PromoteUpperTo(wide, a) * hn::PromoteUpperTo(wide, b) + hn::PromoteUpperTo(wide, c);

  const auto low = hn::ConcatEven(words, hn::BitCast(words, upper), hn::BitCast(words, lower));
  const auto high = hn::ConcatOdd(words, hn::BitCast(words, upper), hn::BitCast(words, lower));
  const auto halfway = (low & hn::Set(words, 0x1FFFFFFF)) == hn::Set(words, 0x10000000);
  // Subtracting one takes zero out of the range.
  const auto magnitude = (high - hn::Set(words, 1)) & hn::Set(words, 0x7FFFFFFF);
  const auto subnormal = magnitude < hn::Set(words, (1023 - 126) << 20);
  if (!hn::AllFalse(words, hn::Or(halfway, subnormal))) return FmaInLibm(a, b, c);

  const hn::Half<F32Tag> half;
  return hn::Combine(F32Tag(), hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
}

#endif

template <class V>
LW_INLINE V Fma(V a, V b, V c) {
#if HWY_TARGET == HWY_SSE2
  if constexpr (sizeof(hn::TFromV<V>) == 4) {
    return FmaInF64(a, b, c);
  } else {
    return FmaInLibm(a, b, c);
  }
#elif HWY_TARGET == HWY_EMU128
  return FmaByLane(a, b, c);
#else
  return hn::MulAdd(a, b, c);
#endif
}

template <class V>
LW_INLINE V Fnma(V a, V b, V c) {
  return kEmulatesFma ? Fma(hn::Neg(a), b, c) : hn::NegMulAdd(a, b, c);
}

/// On Arm, Highway's negates the result, which gives an exact zero the wrong sign.
template <class V>
LW_INLINE V Fms(V a, V b, V c) {
  return HWY_ARCH_X86 && !kEmulatesFma ? hn::MulSub(a, b, c) : Fma(a, b, hn::Neg(c));
}

}  // namespace single
}  // namespace lw_internal::inline LW_ISA
