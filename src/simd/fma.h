// Multiply-add with one rounding on every target. Highway's rounds twice where the hardware has no
// such instruction. This is part of `simd/vec.h`.
#pragma once

#include "os/fma.h"

namespace lw_internal::inline LW_ISA {

/// The vectors are real, but the multiply-add is not. `wasm_relaxed` runs only where it is.
#if HWY_TARGET == HWY_SSE2 || (HWY_TARGET == HWY_WASM && !defined(__wasm_relaxed_simd__))
#define LW_FMA_IN_F64 1
#else
#define LW_FMA_IN_F64 0
#endif

inline constexpr bool kEmulatesFma = LW_FMA_IN_F64 || HWY_TARGET == HWY_EMU128;
static_assert(kEmulatesFma || HWY_NATIVE_FMA || HWY_TARGET == HWY_WASM);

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

#if LW_FMA_IN_F64

template <class V>
LW_OUTLINE V FmaInLibm(V a, V b, V c) {
  return FmaByLane(a, b, c);
}

/// Four floats as two vectors of doubles, in which their products are exact.
struct Widened {
  using Wide = hn::Vec<Tag<double>>;
  LW_INLINE static Widened Of(F32 x) {
    return {hn::PromoteLowerTo(Tag<double>(), x), hn::PromoteUpperTo(Tag<double>(), x)};
  }
  LW_INLINE static Widened All(double x) {
    return {hn::Set(Tag<double>(), x), hn::Set(Tag<double>(), x)};
  }
  LW_INLINE Widened operator*(Widened other) const {
    return {lower * other.lower, upper * other.upper};
  }
  LW_INLINE Widened operator+(Widened other) const {
    return {lower + other.lower, upper + other.upper};
  }
  LW_INLINE F32 Narrow() const {
    const hn::Half<F32Tag> half;
    return hn::Combine(F32Tag(), hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
  }
  /// The 29 that narrowing drops, at the top of a word.
  LW_INLINE auto LostBits() const {
    const Tag<int32_t> words;
    return hn::ShiftLeft<3>(
        hn::ConcatEven(words, hn::BitCast(words, upper), hn::BitCast(words, lower)));
  }

  Wide lower, upper;
};

/// x + y, or if that is inexact, its odd neighbour. Rounding it again to f32 then does no harm.
LW_INLINE Widened::Wide SumToOdd(Widened::Wide x, Widened::Wide y) {
  const Tag<double> wide;
  const Tag<uint64_t> bits;
  // One of these terms is the error, and the other has its sign or is zero.
  const auto sum = x + y, error = (y - (sum - x)) + (x - (sum - y));
  const auto inexact = hn::BitCast(bits, hn::VecFromMask(wide, hn::Abs(error) > hn::Zero(wide)));
  const auto too_far = hn::ShiftRight<63>(hn::BitCast(bits, hn::Xor(error, sum)) & inexact);
  return hn::BitCast(wide, (hn::BitCast(bits, sum) - too_far) | hn::ShiftRight<63>(inexact));
}

[[gnu::cold]] LW_OUTLINE F32 AddToOdd(Widened::Wide lower, Widened::Wide upper, F32 c) {
  const Widened y = Widened::Of(c);
  return Widened{SumToOdd(lower, y.lower), SumToOdd(upper, y.upper)}.Narrow();
}

/// Rounding the sum to f64 and then to f32 can go wrong only if the first lands halfway between two
/// floats. That is one pattern of low bits, once f32's subnormals are scaled onto f64's. Even then
/// it cannot if the product fits in 24 bits. Those of halves do, and often land there, so where
/// they are expected the second test does not wait for the first.
template <bool kExpectsHalves>
LW_INLINE F32 AddInF64(Widened product, F32 c) {
  const Tag<int32_t> words;
  const Widened sum = product + Widened::Of(c);
  const auto halfway = (sum * Widened::All(0x1p-896)).LostBits() == hn::Set(words, INT32_MIN);
  if (__builtin_expect(!kExpectsHalves && hn::AllFalse(words, halfway), !kExpectsHalves) ||
      hn::AllFalse(words, hn::AndNot(product.LostBits() == hn::Zero(words), halfway)))
    return sum.Narrow();
  return AddToOdd(product.lower, product.upper, c);
}

LW_OUTLINE F32 FmaInF64(F32 a, F32 b, F32 c) {
  return AddInF64<true>(Widened::Of(a) * Widened::Of(b), c);
}

#endif

template <class V>
LW_INLINE V Fma(V a, V b, V c) {
  [[maybe_unused]] constexpr bool kIsF32 = sizeof(hn::TFromV<V>) == 4;
#if LW_FMA_IN_F64
  if constexpr (kIsF32) {
    return FmaInF64(a, b, c);
  } else {
    return FmaInLibm(a, b, c);
  }
#elif HWY_TARGET == HWY_EMU128
  return FmaByLane(a, b, c);
#elif HWY_TARGET == HWY_WASM
  return V{kIsF32 ? wasm_f32x4_relaxed_madd(a.raw, b.raw, c.raw)
                  : wasm_f64x2_relaxed_madd(a.raw, b.raw, c.raw)};
#else
  return hn::MulAdd(a, b, c);
#endif
}

template <class V>
LW_INLINE V Fnma(V a, V b, V c) {
  return HWY_NATIVE_FMA ? hn::NegMulAdd(a, b, c) : Fma(hn::Neg(a), b, c);
}

/// On Arm, Highway's negates the result, which gives an exact zero the wrong sign.
template <class V>
LW_INLINE V Fms(V a, V b, V c) {
  return HWY_ARCH_X86 && !kEmulatesFma ? hn::MulSub(a, b, c) : Fma(a, b, hn::Neg(c));
}

}  // namespace single
}  // namespace lw_internal::inline LW_ISA
