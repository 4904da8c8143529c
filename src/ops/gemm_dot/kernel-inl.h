#pragma once

#include "ops/gemm/multiply-inl.h"
#include "ops/gemm_dot/kernel.h"
#include "simd/bytes.h"
#include "simd/dot.h"

namespace lw_internal::gemm_dot::inline LW_ISA {

using gemm::Form;
using gemm::LoadWords;
using gemm::MethodOf;

#if LW_HAS_BYTE_DOT

struct Bytes : gemm::Summing<int32_t> {
  LW_INLINE static V Step(const char* a, const char* b, int, V sum) {
    return DotBytes(SplatWord(a), LoadWords(b), sum);
  }
  LW_INLINE static V Unpack(const char* b, int) { return LoadWords(b); }
};
inline constexpr gemm::Method kBytes =
    MethodOf<Bytes>(kDotTakesUnsigned ? Form::kUnsigned : Form::kSigned, 1024);

#elif HWY_TARGET == HWY_RVV

struct Bytes : gemm::Summing<int32_t> {
  static constexpr int kParts = 4;
  LW_INLINE static V Step(const char* a, const char* b, int part, V sum) {
    return AddByteProduct(static_cast<int8_t>(a[part]), LoadWords(b), part, sum);
  }
};
inline constexpr gemm::Method kBytes = MethodOf<Bytes>(Form::kSigned, 1024);

#else

/// Multiplying bytes would saturate, so these are 16-bit products. One shift takes an even byte of
/// b to the top of its half, and one takes an odd byte to the bottom; odd bytes of a are at the top
/// to match. That scales the sum by 256, which a block of 256 k has room for.
struct Bytes : gemm::Summing<int32_t> {
  static constexpr int kParts = 2;
  static constexpr int64_t kABytes = 8;
  LW_INLINE static V Step(const char* a, const char* b, int part, V sum) {
    return DotHalvesAt(a + 4 * part, Unpack(b, part), sum);
  }
  LW_INLINE static V Unpack(const char* b, int part) {
    const auto both = hn::BitCast(hn::Repartition<int16_t, Tag<int32_t> >(), LoadWords(b));
    return AsWords(part == 0 ? ShiftLeft<8>(both) : ShiftRight<8>(both));
  }
  LW_INLINE static V Close(V sum) { return ShiftRight<8>(sum); }
};
inline constexpr gemm::Method kBytes = MethodOf<Bytes>(Form::kSignedHalves, 256);

#endif

#if LW_HAS_BF16_DOT

struct Bf16Pairs : gemm::Summing<float> {
  LW_INLINE static F32 Step(const char* a, const char* b, int, F32 sum) {
    return DotBf16(SplatWord(a), LoadWords(b), sum);
  }
};
inline constexpr Kernels kKernels = {kBytes, MethodOf<Bf16Pairs>(Form::kBf16, 512)};

#else

inline constexpr Kernels kKernels = {kBytes, {}};

#endif

}  // namespace lw_internal::gemm_dot::inline LW_ISA
