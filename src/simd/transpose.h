#pragma once

#include <cstdint>

#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

/// Transposes a 4 x 4 block between two row-major matrices.
LW_INLINE void Transpose4x4(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  const QuadTag quad;
  const auto r0 = hn::LoadU(quad, from);
  const auto r1 = hn::LoadU(quad, from + from_stride);
  const auto r2 = hn::LoadU(quad, from + 2 * from_stride);
  const auto r3 = hn::LoadU(quad, from + 3 * from_stride);
  const auto left02 = hn::InterleaveLower(quad, r0, r2);
  const auto left13 = hn::InterleaveLower(quad, r1, r3);
  const auto right02 = hn::InterleaveUpper(quad, r0, r2);
  const auto right13 = hn::InterleaveUpper(quad, r1, r3);
  hn::StoreU(hn::InterleaveLower(quad, left02, left13), quad, to);
  hn::StoreU(hn::InterleaveUpper(quad, left02, left13), quad, to + to_stride);
  hn::StoreU(hn::InterleaveLower(quad, right02, right13), quad, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(quad, right02, right13), quad, to + 3 * to_stride);
}

}  // namespace lw_internal::inline LW_ISA
