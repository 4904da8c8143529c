#pragma once

#include "math/exp.h"
#include "ops/softmax/read-inl.h"
#include "ops/softmax/short-inl.h"
#include "ops/softmax/sum-inl.h"
#include "ops/softmax/write-inl.h"
#include "simd/transpose_lines.h"

namespace lw_internal::softmax::inline LW_ISA {

inline double Exp(double x) { return hn::GetLane(math::Exp(hn::Set(Tag<double>(), x))); }

inline constexpr Kernels kKernels = {
    Read,   Mask,  Scan, MaxAcross, Sum,  PrepareEpilogue, Write,
    Stream, Fence, Exp,  ShortRows, Tiny, TinyLogarithm,   TransposeLines<uint16_t, uint32_t>};

}  // namespace lw_internal::softmax::inline LW_ISA
