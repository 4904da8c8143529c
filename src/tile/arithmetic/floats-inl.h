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
    const T factor = reinterpret_cast<const T*>(a)[kPart];
#if LW_FMA_IN_F64
    // Only this loop repays the size of an emulation that is inlined.
    if constexpr (std::is_same_v<B, float>) {
      using single::Widened;
      return single::AddInF64<false>(Widened::All(double{factor}) * Widened::Of(b), sum);
    }
#endif
    return AddProduct(factor, b, sum);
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
  template <int kPart>
  LW_INLINE static F32 Step(const char* a, F32 b, F32 sum, Place place) {
    return Bf16Rows::Step<kPart>(a, b, sum, place);
  }
};

/// `MicroKernel::widen`, from f16 or from pairs of bf16. A step of the latter becomes two.
template <class B>
void WidenHalves(const Panels& from, int64_t steps, char* wide) {
  constexpr bool kIsPaired = std::is_same_v<B, Bf16>;
  const int64_t width = Floats<float>::kNr * Lanes(), pitch = (kIsPaired ? 2 : 1) * width;
  for (int64_t panel = 0; panel * width < from.cols; ++panel) {
    const char* line = from.data + panel * from.panel_stride;
    float* to = reinterpret_cast<float*>(wide) + panel * (steps + 1) * pitch;
    for (int64_t step = 0; step < steps; ++step, line += from.step_stride, to += pitch) {
      LW_UNROLL
      for (int64_t v = 0; v < Floats<float>::kNr; ++v) {
        const int64_t i = v * Lanes();
        if constexpr (kIsPaired) {
          Store(Bf16Pairs::Load<0>(line + 4 * i), to, i, Whole());
          Store(Bf16Pairs::Load<1>(line + 4 * i), to, width + i, Whole());
        } else {
          Store(Load(reinterpret_cast<const B*>(line), i, Whole()), to, i, Whole());
        }
      }
    }
  }
}

}  // namespace lw_internal::tile::inline LW_ISA
