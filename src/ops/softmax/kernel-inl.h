#pragma once

#include "math/exp.h"
#include "ops/softmax/read-inl.h"
#include "ops/softmax/sum-inl.h"
#include "ops/softmax/terms.h"
#include "ops/softmax/write-inl.h"

namespace lw_internal::softmax::inline LW_ISA {

inline double Exp(double x) { return hn::GetLane(math::Exp(hn::Set(Tag<double>(), x))); }

/// The three steps on each row in turn, with no tile.
inline void Few(const float* x, float* y, int64_t count, int64_t length, float scale) {
  alignas(kAlignment) float terms[kFewElements];
  for (const float* end = x + count; x != end; x += length, y += length) {
    F32 max = Splat(-FLT_MAX);
    ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      const F32 logit = Padded(Mul(Load(x, i, width), scale), width, kHidden);
      Store(logit, terms, i, Whole());
      max = Larger(max, logit);
    });
    max = hn::MaxOfLanes(F32Tag(), max);
    BlockSum block;
    for (int64_t i = 0; i < length; i += Lanes()) block.Take(Term<true, F32>(terms, max, terms, i));
    const float sum = block.Total();
    const F32 smallest = SmallestTerm(Splat(sum)), reciprocal = Splat(1 / sum);
    ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      Store(Probability(Load(terms, i, Whole()), smallest, reciprocal), y, i, width);
    });
  }
}

inline constexpr Kernels kKernels = {Read, Mask, MaxAcross, Sum, End, Write, Stream, Exp, Few};

}  // namespace lw_internal::softmax::inline LW_ISA
