// The arithmetics of `tile/typed.h`.
#pragma once

#include "tile/arithmetic/bytes-inl.h"

namespace lw_internal::tile::inline LW_ISA {

/// Two k in each word, which an instruction takes as they are.
struct Bf16Words : Arithmetic<float> {
  static constexpr int64_t kInterleave = 2;

  template <int kPart>
  LW_INLINE static auto Load(const char* b) {
    return LoadWords(b);
  }
};

#if LW_HAS_BF16_DOT

/// For `LW_FAST` alone, since the instruction rounds in its own way.
struct Bf16Dot : Bf16Words {
  template <int kPart>
  LW_INLINE static F32 Step(const char* a, auto b, F32 sum, Place) {
    return DotBf16(SplatWord(a), b, sum);
  }
};

#elif defined(__ARM_FEATURE_MATMUL_INT8)

// A product of halves is exact in f32, so these have the bits of widening them first. They are
// assembly for the reason that `AddProductByLane` is.

struct F16ByF16 : Arithmetic<float> {
  static constexpr int64_t kABytes = 2, kBBytes = 2;

  template <int kPart>
  LW_INLINE static uint16x4_t Load(const char* b) {
    return vld1_u16(reinterpret_cast<const uint16_t*>(b));
  }
  template <int kLane>
  LW_INLINE static V StepByLane(U8 a, uint16x4_t b, V sum) {
    asm volatile("fmlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sum.raw) : "w"(b), "x"(a.raw), "i"(kLane));
    return sum;
  }
  template <int kPart>
  LW_INLINE static V Step(const char* a, uint16x4_t b, V sum, Place) {
    return StepByLane<0>(AsBytes(hn::Set(U16Tag(), *reinterpret_cast<const uint16_t*>(a))), b, sum);
  }
};

struct Bf16ByBf16 : Bf16Words {
  template <int kLane>
  LW_INLINE static V StepByLane(U8 a, auto b, V sum) {
    asm volatile("bfmlalb %0.4s, %1.8h, %2.h[%3]\n\tbfmlalt %0.4s, %1.8h, %2.h[%4]"
                 : "+&w"(sum.raw)
                 : "w"(b.raw), "x"(a.raw), "i"(2 * kLane), "i"(2 * kLane + 1));
    return sum;
  }
  template <int kPart>
  LW_INLINE static V Step(const char* a, auto b, V sum, Place) {
    return StepByLane<0>(AsBytes(SplatWord(a)), b, sum);
  }
};

/// `sudot` is the `usdot` whose unsigned side comes by lane.
struct UnsignedBytes : Words {
  template <int kLane>
  LW_INLINE static V StepByLane(U8 a, V b, V sum) {
    asm volatile("sudot %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(sum.raw)
                 : "w"(b.raw), "w"(a.raw), "i"(kLane));
    return sum;
  }
  template <int kPart>
  LW_INLINE static V Step(const char* a, auto b, V sum, Place) {
    return StepByLane<0>(AsBytes(SplatWord(a)), b, sum);
  }
};

#endif

}  // namespace lw_internal::tile::inline LW_ISA
