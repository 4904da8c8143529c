// f16 and bf16, held as 16-bit words. Narrowing rounds to nearest even.
#pragma once

#include <cstdint>

#include "lanewise/tensor.h"
#include "simd/row.h"

namespace lw_internal::inline LW_ISA {

using HalfTag = hn::Rebind<uint16_t, F32Tag>;
using Halves = hn::Vec<HalfTag>;

// Highway's own emulation of f16 differs from the instructions at infinities and NaN.
#define LW_NATIVE_F16 ((HWY_ARCH_X86 && HWY_TARGET != HWY_SSE2) || HWY_TARGET_IS_SVE)

LW_INLINE Halves LoadHalves(const uint16_t* from, Whole) { return hn::LoadU(HalfTag(), from); }
LW_INLINE Halves LoadHalves(const uint16_t* from, Part part) {
  return hn::LoadN(HalfTag(), from, static_cast<size_t>(part.lanes));
}
LW_INLINE void StoreHalves(Halves v, uint16_t* to, Whole) { hn::StoreU(v, HalfTag(), to); }
LW_INLINE void StoreHalves(Halves v, uint16_t* to, Part part) {
  StoreFirst(HalfTag(), v, to, part.lanes);
}

LW_INLINE F32 FromBf16(Halves v) {
  return FromBits(ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<F32Tag>(), v)));
}

LW_INLINE Halves ToBf16(F32 x) {
  const auto bits = Bits(x);
  const F32 rounded = FromBits(Add(Add(bits, 0x7FFF), And(ShiftRight<16>(bits), 1)));
  return hn::TruncateTo(HalfTag(),
                        ShiftRight<16>(Bits(Select(Eq(x, x), rounded, __builtin_nanf("")))));
}

LW_INLINE F32 FromF16(Halves v) {
#if LW_NATIVE_F16
  return hn::PromoteTo(F32Tag(), hn::BitCast(hn::Rebind<hwy::float16_t, F32Tag>(), v));
#elif HWY_TARGET_IS_NEON
  return F32(vcvt_f32_f16(vreinterpret_f16_u16(v.raw)));
#elif defined(__riscv_zvfhmin)
  return __riscv_vfwcvt_f(__riscv_vreinterpret_f16mf2(v), hn::Lanes(F32Tag()));
#elif HWY_TARGET == HWY_RVV
  // As below, but with its constants in scalar registers. V 1.0 has no conversion of its own.
  const size_t lanes = hn::Lanes(F32Tag());
  const auto moved = __riscv_vwmul(__riscv_vreinterpret_i16mf2(v), 1 << 13, lanes);
  const auto fields = __riscv_vand(Bits(moved), 0x8FFFFFFF, lanes);
  const auto bits = Bits(__riscv_vfmul(FromBits(fields), 0x1p112f, lanes));
  const auto special = __riscv_vmsgeu(__riscv_vsll(v, 1, lanes), 0xF800, lanes);
  return FromBits(__riscv_vor_mu(special, bits, bits, 0x7F800000, lanes));
#else
  // Multiplying corrects the exponent's bias, and normalises subnormals.
  const F32 word = FromBf16(v);
  const F32 a = Mul(FromBits(ShiftRight<3>(Bits(Abs(word)))), 0x1p112f);
  return CopySign(Select(Lt(a, 65536), a, FromBits(Or(Bits(a), 0x7F800000))), word);
#endif
}

LW_INLINE Halves ToF16(F32 x) {
#if LW_NATIVE_F16
  return hn::BitCast(HalfTag(), hn::DemoteTo(hn::Rebind<hwy::float16_t, F32Tag>(), x));
#else
  // Adding 2^13 times a's power of two rounds `a` to f16's spacing, and counts those steps.
  const F32 a = AtMost(Abs(x), 65536);
  const auto rounder = Add(And(Bits(AtLeast(a, 0x1p-14f)), 0x7F800000), 13 << 23);
  const auto steps = Sub(Bits(Add(a, FromBits(rounder))), rounder);
  const auto word = ShiftLeft<16>(Add(steps, Sub(ShiftRight<13>(rounder), 126 << 10)));
  const F32 result =
      Select(Eq(x, x), FromBits(word), FromBits(Const<decltype(Bits(x))>(0x7E000000)));
  return hn::TruncateTo(HalfTag(), ShiftRight<16>(Bits(CopySign(result, x))));
#endif
}

/// Element types for pointers, so that rows of them load and store like rows of floats.
enum class F16 : uint16_t {};
enum class Bf16 : uint16_t {};

template <class Width>
LW_INLINE F32 Load(const F16* row, int64_t i, Width width) {
  return FromF16(LoadHalves(reinterpret_cast<const uint16_t*>(row + i), width));
}
template <class Width>
LW_INLINE F32 Load(const Bf16* row, int64_t i, Width width) {
  return FromBf16(LoadHalves(reinterpret_cast<const uint16_t*>(row + i), width));
}
template <class Width>
LW_INLINE void Store(F32 v, F16* row, int64_t i, Width width) {
  StoreHalves(ToF16(v), reinterpret_cast<uint16_t*>(row + i), width);
}
template <class Width>
LW_INLINE void Store(F32 v, Bf16* row, int64_t i, Width width) {
  StoreHalves(ToBf16(v), reinterpret_cast<uint16_t*>(row + i), width);
}

template <class From, class To>
LW_INLINE void CopyRow(const From* from, To* to, int64_t count) {
  MapVectors(
      count, [&](int64_t i, auto width) LW_INLINE_LAMBDA { return Load(from, i, width); },
      [&](F32 v, int64_t i, auto width) LW_INLINE_LAMBDA { Store(v, to, i, width); });
}

/// Calls `body` with `data` as a pointer to f32, f16 or bf16.
template <class Body>
LW_INLINE void WithFloatType(lw_dtype dtype, const void* data, const Body& body) {
  void* elements = const_cast<void*>(data);
  if (dtype == LW_F32) return body(static_cast<float*>(elements));
  if (dtype == LW_F16) return body(static_cast<F16*>(elements));
  body(static_cast<Bf16*>(elements));
}

}  // namespace lw_internal::inline LW_ISA
