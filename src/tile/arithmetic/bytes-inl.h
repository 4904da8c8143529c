// Any bytes by any bytes, four k to a step, exactly modulo 2^32.
#pragma once

#include "simd/bytes.h"
#include "simd/dot.h"
#include "tile/arithmetic/arithmetic-inl.h"

namespace lw_internal::tile::inline LW_ISA {

struct Words : Arithmetic<int32_t> {
  static constexpr int64_t kInterleave = 4;

  template <int kPart>
  LW_INLINE static V Load(const char* b) {
    return LoadWords(b);
  }
};

#if LW_HAS_BYTE_DOT

struct Bytes : Words {
  static constexpr Form kForm = kDotTakesUnsigned ? Form::kUnsigned : Form::kSigned;
  static constexpr int64_t kKc = 1024;

  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place) {
    return DotBytes(SplatWord(a), b, sum);
  }
};

#elif HWY_TARGET == HWY_RVV

struct Bytes : Words {
  static constexpr Form kForm = Form::kSigned;
  static constexpr int64_t kKc = 1024;
  static constexpr int kParts = 4, kUnroll = 2;

  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place) {
    return AddByteProduct(static_cast<int8_t>(a[kPart]), b, kPart, sum);
  }
};

#else

/// Multiplying bytes would saturate, so these are 16-bit products. One operation takes each even
/// byte of b to the top of its half, or leaves each odd byte there. That scales the sum by 256,
/// which a block of 256 k has room for.
struct Bytes : Words {
  static constexpr Form kForm = Form::kSplitShorts;
  static constexpr int64_t kKc = 256, kABytes = 8;
  static constexpr int kParts = 2, kUnroll = kEmulatesFma ? 0 : 2;
  static constexpr bool kAddsLate = HWY_TARGET == HWY_AVX2;

  template <int kPart>
  LW_INLINE static V Load(const char* b) {
    return kPart == 0 ? AsWords(ShiftLeft<8>(AsHalves(LoadWords(b)))) : HighBytes(LoadWords(b));
  }
  template <int kPart>
  LW_INLINE static V Products(const char* a, V b) {
    return MultiplyHalves(SplatWord(a + 4 * kPart), b);
  }
  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place) {
    return DotHalvesAt(a + 4 * kPart, b, sum);
  }
  LW_INLINE static V Close(V sum) { return ShiftRight<8>(sum); }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
#define LW_HAS_REDUCED_BYTES 1

/// Where one side has seven bits, as with quantisers' `reduce_range`, a pair of products cannot
/// saturate, and `vpmaddubsw` saves an instruction in four.
struct ReducedBytes : Words {
  static constexpr int kMr = kFewRegisters ? 5 : 6;  // A register holds ones.
  static constexpr bool kAddsLate = HWY_TARGET == HWY_AVX2;

  template <int kPart>
  LW_INLINE static V Products(const char* a, V b) {
    return SumHalves(MultiplyPairs(SplatWord(a), b));
  }
  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place) {
    return DotHalves(MultiplyPairs(SplatWord(a), b), Const<V>(0x10001), sum);
  }
};

#endif

#endif

}  // namespace lw_internal::tile::inline LW_ISA
