// Floats by floats. Half types are widened in registers, so that thin products read half the bytes.
#pragma once

#include "simd/dot.h"
#include "simd/half.h"
#include "tile/arithmetic/arithmetic-inl.h"

namespace lw_internal::tile::inline LW_ISA {

template <class T, class B = T>
struct Floats : Arithmetic<T> {
  using V = hn::Vec<Tag<T>>;
  static constexpr int64_t kBBytes = sizeof(B);
  /// On RVV, widening b takes the registers that would let steps overlap. With only 16, clang would
  /// overlap them all the same, and spill.
  static constexpr bool kIsTight =
      HWY_TARGET == HWY_RVV || (HWY_TARGET == HWY_AVX2 && HWY_COMPILER_CLANG != 0);
  static constexpr int kUnroll = kIsTight && sizeof(B) < sizeof(T) ? 1 : Arithmetic<T>::kUnroll;
  static constexpr int kTallerBy = kEmulatesFma || sizeof(B) < sizeof(T) ? 0 : 2;
  static constexpr bool kResumes = true, kReadsRagged = true;
  static constexpr bool kMasksFreely =
      kMasksAnything ||
      (HWY_TARGET == HWY_AVX2 && !HWY_MEM_OPS_MIGHT_FAULT && sizeof(B) == sizeof(T));

  template <int kPart, class Width>
  LW_INLINE static V LoadLast(const char* b, Width width) {
    return lw_internal::Load(reinterpret_cast<const B*>(b), 0, width);
  }
  template <int kPart>
  LW_INLINE static V Load(const char* b) {
    return LoadLast<kPart>(b, Whole());
  }
  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place) {
    return AddProduct(reinterpret_cast<const T*>(a)[kPart], b, sum);
  }
};

/// For a few rows, which read a row-major b in place.
struct Bf16Rows : Floats<float, Bf16> {
  static constexpr int kMr = 2;
};

/// Two k in each word, as dot instructions want them. Here each becomes a float in one operation.
struct Bf16Pairs : Floats<float> {
  static constexpr int kParts = 2, kTallerBy = 0;
  static constexpr int64_t kInterleave = 2, kABytes = 8;
  static constexpr bool kResumes = false, kReadsRagged = false;
  /// Where there are only 16 registers, the mask takes the one that would let steps overlap.
  static constexpr int kUnroll = kEmulatesFma ? 0 : kFewRegisters ? 1 : 2;

  template <int kPart>
  LW_INLINE static F32 Load(const char* b) {
    return kPart == 0 ? FromBits(ShiftLeft<16>(LoadWords(b))) : HighBf16(LoadWords(b));
  }
};

#if LW_HAS_BF16_DOT

/// For `LW_FAST` alone, since the instruction rounds in its own way.
struct Bf16Dot : Arithmetic<float> {
  static constexpr int64_t kInterleave = 2;

  template <int kPart>
  LW_INLINE static auto Load(const char* b) {
    return LoadWords(b);
  }
  template <int kPart>
  LW_INLINE static F32 Step(const char* a, auto b, F32 sum, Place) {
    return DotBf16(SplatWord(a), b, sum);
  }
};

#endif

}  // namespace lw_internal::tile::inline LW_ISA
