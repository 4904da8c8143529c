#pragma once

#include "ops/gemm/columns-inl.h"
#include "ops/gemm/dequantize-inl.h"
#include "ops/gemm/finish-inl.h"
#include "ops/gemm/kernel.h"
#include "ops/gemm/multiply-inl.h"
#include "ops/gemm/pack-inl.h"
#include "simd/dot.h"

namespace lw_internal::gemm::inline LW_ISA {

/// Half types are widened in registers, so that thin products read half the bytes.
template <class T, class B = T>
struct Floats : Summing<T> {
  static constexpr int64_t kBBytes = sizeof(B);
  template <class V>
  LW_INLINE static V Step(const char* a, const char* b, int, V sum) {
    return AddProduct(*reinterpret_cast<const T*>(a), Unpack(b, 0), sum);
  }
  LW_INLINE static hn::Vec<Tag<T>> Unpack(const char* b, int) {
    return Load(reinterpret_cast<const B*>(b), 0, Whole());
  }
};

/// Two k in each word, as dot instructions want them. Here each becomes a float in one operation.
struct Bf16Pairs : Summing<float> {
  static constexpr int kParts = 2;
  static constexpr int64_t kABytes = 8;
  LW_INLINE static F32 Step(const char* a, const char* b, int part, F32 sum) {
    const F32 half = Unpack(b, part);
    return AddProduct(reinterpret_cast<const float*>(a)[part], half, sum);
  }
  LW_INLINE static F32 Unpack(const char* b, int part) {
    return FromBits(part == 0 ? ShiftLeft<16>(LoadWords(b)) : And(LoadWords(b), -0x10000));
  }
};

inline constexpr Kernels kKernels = {MethodOf<Floats<float>>(Form::kF32, kDepth, kMultiplyColumns),
                                     MethodOf<Floats<float, F16>>(Form::kF32, kDepth),
                                     MethodOf<Bf16Pairs>(Form::kF32, kDepth),
                                     MethodOf<Floats<double>>(Form::kF64, kDepth),
                                     Pack,
                                     Convert,
                                     Dequantize,
                                     StoreRow,
                                     Finish};

}  // namespace lw_internal::gemm::inline LW_ISA
