// Plain f32 softmax where loops and latency would cost more than the arithmetic.
#pragma once

#include "ops/softmax/read-inl.h"
#include "ops/softmax/write-inl.h"

namespace lw_internal::softmax::inline LW_ISA {

/// Each row's maximum in its `kVectors` vectors of a V, so that rows can share the exponential.
template <class V, int kVectors>
LW_INLINE V Maxima(const float* max, int vector = 0) {
  if constexpr (kIsPair<V>) {
    using Half = decltype(V::first);
    return {Maxima<Half, kVectors>(max, vector),
            Maxima<Half, kVectors>(max, vector + static_cast<int>(LanesIn<Half>() / Lanes()))};
  } else {
    return Splat(max[vector / kVectors]);
  }
}

/// A row is `kVectors` vectors, of which the last is `width` wide.
template <int kVectors, class Width>
LW_INLINE void ShortRowsOf(const Problem& problem, const float* x, float* y, const Tile& tile,
                           PerRow& max, PerRow& sum, Ending& ending, Width width) {
  const int64_t rows = tile.lines;
  const int64_t lanes = Lanes(), last = (kVectors - 1) * lanes;
  const Rows::Steps& strides = problem.rows.innermost().strides;
  const int64_t x_pitch = strides[kX], y_pitch = strides[kY];
  const F32 scale = Splat(problem.scale);
  float* const terms = tile.data;
  alignas(kAlignment) float folded[kMaxLines * kMaxLanes];
  const auto at = [&](int64_t row) LW_INLINE_LAMBDA { return terms + row * kVectors * lanes; };

  for (int64_t row = 0; row < rows; ++row) {
    const F32 end = Padded(Mul(Load(x + row * x_pitch, last, width), scale), width, kHidden);
    const F32 start = kVectors == 1 ? end : Mul(Load(x + row * x_pitch, 0, Whole()), scale);
    if (kVectors > 1) Store(start, at(row), 0, Whole());
    Store(end, at(row), last, Whole());
    Store(Larger(Larger(Splat(-FLT_MAX), start), end), folded, row * lanes, Whole());
  }
  FoldEach(folded, rows, max.of, Larger);

  const int64_t together = LanesIn<Lap>() / (kVectors * lanes);
  int64_t row = 0;
  for (; together > 0 && row + together <= rows; row += together) {
    Term<Lap>(at(row), Maxima<Lap, kVectors>(max.of + row), {at(row)}, 0);
  }
  for (int64_t i = row * kVectors; i < rows * kVectors; ++i) {
    Term<F32>(terms + i * lanes, max.of[i / kVectors], {terms}, i * lanes);
  }
  // The logical lanes beyond these hold zeros, so this is the usual order.
  for (row = 0; row < rows; ++row) {
    const F32 end = Load(at(row), last, Whole());
    Store(kVectors == 1 ? end : Add(Load(at(row), 0, Whole()), end), folded, row * lanes, Whole());
  }
  FoldEach(folded, rows, sum.of, Add);
  End(problem, rows, max, sum, ending);

  for (row = 0; row < rows; ++row) {
    const auto result = [&](int64_t i) LW_INLINE_LAMBDA {
      return Probability(Load(at(row), i, Whole()), ending.first.of[row], ending.second.of[row]);
    };
    if (kVectors > 1) Store(result(0), y + row * y_pitch, 0, Whole());
    Store(result(last), y + row * y_pitch, last, width);
  }
}

inline bool ShortRows(const Problem& problem, const float* x, float* y, const Tile& tile,
                      PerRow& max, PerRow& sum, Ending& ending) {
  const int64_t length = problem.length, lanes = Lanes();
  if (length > 2 * lanes) return false;
  if (length == 2 * lanes) {
    ShortRowsOf<2>(problem, x, y, tile, max, sum, ending, Whole());
  } else if (length > lanes) {
    ShortRowsOf<2>(problem, x, y, tile, max, sum, ending, Part{length - lanes});
  } else {
    ShortRowsOf<1>(problem, x, y, tile, max, sum, ending, Part{length});
  }
  return true;
}

/// One row at a time, for the least latency.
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
    for (int64_t i = 0; i < length; i += Lanes()) block.Take(Term<F32>(terms + i, max, {terms}, i));
    const float sum = block.Total();
    const F32 smallest = SmallestTerm(Splat(sum)), reciprocal = Splat(1 / sum);
    ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      Store(Probability(Load(terms, i, Whole()), smallest, reciprocal), y, i, width);
    });
  }
}

}  // namespace lw_internal::softmax::inline LW_ISA
