// Reductions along dense rows.
#pragma once

#include "ops/reduce/steps-inl.h"
#include "simd/reduce.h"

namespace lw_internal::reduce::inline LW_ISA {

template <class T>
LW_INLINE float SumOfBlock(const T* x, int64_t count) {
  BlockSum sum;
  ForEachVectorInRounds(
      0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA { sum.Take(Load(x, i, width)); });
  return sum.Total();
}

template <Kind kKind, class T>
LW_INLINE float ExtremeOfBlock(const T* x, int64_t count) {
  using S = Steps<kKind>;
  const int64_t lanes = Lanes();
  F32 a = Splat(S::kStart), b = a, c = a, d = a;
  int64_t i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    a = S::Take(a, Load(x, i, Whole()));
    b = S::Take(b, Load(x, i + lanes, Whole()));
    c = S::Take(c, Load(x, i + 2 * lanes, Whole()));
    d = S::Take(d, Load(x, i + 3 * lanes, Whole()));
  }
  a = S::Join(S::Join(a, b), S::Join(c, d));
  ForEachVector(i, count, [&](int64_t at, auto width) LW_INLINE_LAMBDA {
    a = S::Join(a, Padded(S::Flip(Load(x, at, width)), width, S::kStart));
  });
  const F32Tag tag;
  LW_UNROLL_LANES
  for (int64_t left = lanes; left > 1; left /= 2)
    a = S::Join(hn::InterleaveWholeLower(tag, a, a), hn::InterleaveWholeUpper(tag, a, a));
  return FirstLane(S::Flip(a));
}

/// The first element that is `value` or NaN. There is one.
template <class T>
LW_INLINE int64_t Find(const T* x, int64_t count, float value) {
  const auto lane_in = [&](F32 v) LW_INLINE_LAMBDA {
    return hn::FindFirstTrue(F32Tag(), hn::Or(Eq(v, value), hn::Not(Eq(v, v))));
  };
  int64_t i = 0;
  for (; i + Lanes() < count; i += Lanes()) {
    if (const int64_t lane = lane_in(Load(x, i, Whole())); lane >= 0) return i + lane;
  }
  return i + lane_in(Load(x, i, Part{count - i}));
}

template <Kind kKind, class T>
LW_OUTLINE bool AlongOf(const T* x, const Batch& given) {
  const Batch b = given;
  for (int64_t run = 0; run < b.runs; ++run) {
    for (int64_t first = 0, at = run * b.pitch; first < b.count; first += kSumBlock, ++at) {
      const T* const block = x + run * b.x_pitch + first;
      const int64_t count = Min(kSumBlock, b.count - first);
      if constexpr (kKind == Kind::kSum) {
        b.results[at] = SumOfBlock(block, count);
      } else if constexpr (kKind == Kind::kArgmax) {
        b.results[at] = ExtremeOfBlock<Kind::kMax>(block, count);
        b.places[at] = static_cast<float>(Find(block, count, b.results[at]));
      } else {
        b.results[at] = ExtremeOfBlock<kKind>(block, count);
      }
    }
  }
  return kKind != Kind::kSum || DivideSums(b.results, b.runs * b.pitch, b.divisor);
}

}  // namespace lw_internal::reduce::inline LW_ISA
