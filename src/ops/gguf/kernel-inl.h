#pragma once

#include "ops/gguf/kernel.h"
#include "ops/gguf/q8_0.h"
#include "tile/quantized/rescue-inl.h"

namespace lw_internal::gguf::inline LW_ISA {

inline void RoundBlock(const tile::Matrix& x, const tile::Matrix& y) {
  alignas(kAlignment) float buffer[32], codes[32];
  const float* values = Staged(x.data, x.dtype, x.step(), 32, buffer);
  const float inverse =
      WriteScale(FirstLane(tile::quantized::LargestMagnitude(values, 32)), y.At(0, 0), y.At(0, 1));
  for (int64_t i = 0; i < 32; i += Lanes())
    Store(CodeOf(Load(values, i, Whole()), inverse), codes, i, Whole());
  Unstage(codes, y.At(0, 2), LW_I8, y.col_stride, 32);
}

inline constexpr Kernels kKernels = {RoundBlock};

}  // namespace lw_internal::gguf::inline LW_ISA
