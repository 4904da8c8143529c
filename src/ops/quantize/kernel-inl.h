#pragma once

#include "core/integers.h"
#include "ops/quantize/codes-inl.h"
#include "ops/quantize/kernel.h"
#include "simd/stage.h"

namespace lw_internal::quantize::inline LW_ISA {

inline void Run(const Problem& problem, const int64_t* offsets, const int64_t* strides,
                int64_t count) {
  alignas(kAlignment) float buffers[kRoles][kStageLength];
  const float none = 0;
  const float* in[kY] = {};
  const lw_dtype dtype = problem.dtypes[kY];
  const Codes codes = problem.codes;
  for (int64_t first = 0; first < count; first += kStageLength) {
    const int64_t length = Least(kStageLength, count - first);
    const auto at = [&](size_t role) LW_INLINE_LAMBDA {
      return Advance(problem.data[role],
                     (offsets[role] + first * strides[role]) * ElementBytes(problem.dtypes[role]));
    };
    for (size_t role = 0; role < kY; ++role) {
      if (first > 0 && strides[role] == 0) continue;
      in[role] = problem.dtypes[role] == 0
                     ? Staged(&none, LW_F32, 0, length, buffers[role])
                     : Staged(at(role), problem.dtypes[role], strides[role], length, buffers[role]);
    }
    ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      const F32 x = Load(in[kX], i, width), scale = Load(in[kScale], i, width);
      const F32 zero = Load(in[kZeroPoint], i, width);
      Store(ElementBytes(dtype) == 1 ? Encode(codes, Div(x, scale), zero)
                                     : Mul(Sub(Decode(codes, x), zero), scale),
            buffers[kY], i, Whole());
    });
    Unstage(buffers[kY], at(kY), dtype, strides[kY], length);
  }
}

inline constexpr Kernels kKernels = {Run};

}  // namespace lw_internal::quantize::inline LW_ISA
