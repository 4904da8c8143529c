// Multiply-add with one rounding on every target. Highway's rounds twice where the hardware has no
// such instruction. This is part of `simd/vec.h`.
#pragma once

namespace lw_internal::inline LW_ISA {

#if HWY_TARGET == HWY_SSE2 || HWY_TARGET == HWY_EMU128

LW_INLINE F32 FmaByLane(F32 a, F32 b, F32 c) {
  float x[kMaxLanes], y[kMaxLanes], z[kMaxLanes];
  hn::StoreU(a, F32Tag(), x);
  hn::StoreU(b, F32Tag(), y);
  hn::StoreU(c, F32Tag(), z);
  for (int i = 0; i < kMaxLanes; ++i) z[i] = __builtin_fmaf(x[i], y[i], z[i]);
  return hn::LoadU(F32Tag(), z);
}

#if HWY_TARGET == HWY_SSE2

[[gnu::cold]] LW_OUTLINE F32 FmaRarely(F32 a, F32 b, F32 c) { return FmaByLane(a, b, c); }

/// The product is exact in f64. Rounding the sum to f64 and then to f32 can go wrong only if the
/// first lands halfway between two floats: a fixed pattern of low bits, unless they are subnormal.
LW_INLINE F32 Fma(F32 a, F32 b, F32 c) {
  const hn::Repartition<double, F32Tag> wide;
  const hn::RebindToSigned<F32Tag> words;
  const auto lower = Add(Mul(hn::PromoteLowerTo(wide, a), hn::PromoteLowerTo(wide, b)),
                         hn::PromoteLowerTo(wide, c));
  const auto upper = Add(Mul(hn::PromoteUpperTo(wide, a), hn::PromoteUpperTo(wide, b)),
                         hn::PromoteUpperTo(wide, c));

  const auto low = hn::ConcatEven(words, hn::BitCast(words, upper), hn::BitCast(words, lower));
  const auto high = hn::ConcatOdd(words, hn::BitCast(words, upper), hn::BitCast(words, lower));
  const auto halfway = hn::Eq(And(low, hn::Set(words, 0x1FFFFFFF)), hn::Set(words, 0x10000000));
  // Subtracting one takes zero out of the range.
  const auto magnitude = And(Sub(high, hn::Set(words, 1)), hn::Set(words, 0x7FFFFFFF));
  const auto subnormal = Lt(magnitude, hn::Set(words, (1023 - 126) << 20));
  if (!hn::AllFalse(words, hn::Or(halfway, subnormal))) [[unlikely]]
    return FmaRarely(a, b, c);

  const hn::Half<F32Tag> half;
  return hn::Combine(F32Tag(), hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
}

#else

LW_INLINE F32 Fma(F32 a, F32 b, F32 c) { return FmaByLane(a, b, c); }

#endif

#else

static_assert(HWY_NATIVE_FMA);
LW_INLINE F32 Fma(F32 a, F32 b, F32 c) { return hn::MulAdd(a, b, c); }

#endif

}  // namespace lw_internal::inline LW_ISA
