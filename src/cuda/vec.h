// The vocabulary of `simd/vec.h` for one CUDA thread, which is one lane. It uses the intrinsics
// that name their rounding, since nvcc never fuses those.
#pragma once

#include <cmath>
#include <cstdint>

#define LW_ISA cuda
#define LW_INLINE __device__ __forceinline__
#define LW_OUTLINE __device__ inline
#define LW_TABLE static __device__ const

namespace lw_internal::inline LW_ISA {

using F32 = float;
using U32 = uint32_t;
using F32Mask = bool;

LW_INLINE F32 Splat(float x) { return x; }
LW_INLINE U32 Splat(uint32_t x) { return x; }
LW_INLINE U32 Bits(F32 x) { return __float_as_uint(x); }
LW_INLINE F32 FromBits(U32 x) { return __uint_as_float(x); }

LW_INLINE F32 Add(F32 a, F32 b) { return __fadd_rn(a, b); }
LW_INLINE F32 Sub(F32 a, F32 b) { return __fsub_rn(a, b); }
LW_INLINE F32 Mul(F32 a, F32 b) { return __fmul_rn(a, b); }
LW_INLINE F32 Fma(F32 a, F32 b, F32 c) { return __fmaf_rn(a, b, c); }
LW_INLINE F32 Abs(F32 x) { return fabsf(x); }
LW_INLINE F32 CopySign(F32 magnitude, F32 sign) { return copysignf(magnitude, sign); }

LW_INLINE U32 Add(U32 a, U32 b) { return a + b; }
LW_INLINE U32 Sub(U32 a, U32 b) { return a - b; }
LW_INLINE U32 And(U32 a, U32 b) { return a & b; }
template <int kBits>
LW_INLINE U32 ShiftLeft(U32 x) {
  return x << kBits;
}
template <int kBits>
LW_INLINE U32 ShiftRight(U32 x) {
  return x >> kBits;
}

LW_INLINE F32Mask Lt(F32 a, F32 b) { return a < b; }
LW_INLINE F32 Select(F32Mask mask, F32 yes, F32 no) { return mask ? yes : no; }
LW_INLINE bool All(F32Mask mask) { return mask; }
LW_INLINE F32 AtLeast(F32 x, F32 bound) { return x < bound ? bound : x; }
LW_INLINE F32 AtMost(F32 x, F32 bound) { return bound < x ? bound : x; }

LW_INLINE F32 Lookup(const float (&table)[8], U32 index) { return table[index % 8]; }

}  // namespace lw_internal::inline LW_ISA
