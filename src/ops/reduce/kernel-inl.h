#pragma once

#include "ops/reduce/across-inl.h"
#include "ops/reduce/along-inl.h"
#include "simd/stage.h"
#include "simd/transpose_lines.h"

namespace lw_internal::reduce::inline LW_ISA {

/// Returns `body<kind>(x)`, where x points to its own type.
template <class Body>
LW_INLINE bool Dispatch(const Batch& batch, const Body& body) {
  bool result = false;
  WithFloatType(batch.dtype, batch.x, [&](const auto* x) LW_INLINE_LAMBDA {
    Unroll<4>([&]<int kKind>() LW_INLINE_LAMBDA {
      if (batch.kind == Kind{kKind}) result = body.template operator()<Kind{kKind}>(x);
    });
  });
  return result;
}

inline bool Across(const Batch& batch, const Columns& columns, bool in_lanes) {
  return Dispatch(batch, [&]<Kind kKind>(const auto* x) LW_INLINE_LAMBDA {
    return AcrossOf<kKind>(x, batch, columns, in_lanes);
  });
}

inline bool Along(const Batch& batch) {
  return Dispatch(
      batch, [&]<Kind kKind>(const auto* x) LW_INLINE_LAMBDA { return AlongOf<kKind>(x, batch); });
}

inline void Write(const float* results, int64_t count, void* y, lw_dtype dtype, int64_t stride) {
  for (int64_t i = 0; i < count; i += kStageLength) {
    Unstage(results + i, Advance(y, i * stride * ElementBytes(dtype)), dtype, stride,
            Min(kStageLength, count - i));
  }
}

inline constexpr Kernels kKernels = {Across, Along, Write, TransposeLines<uint16_t, uint32_t>};

}  // namespace lw_internal::reduce::inline LW_ISA
