// A tile's exponentials, summed in the order of `core/sum_order.h`. A piece's blocks are few, so
// they are added in f32.
#pragma once

#include <cfloat>

#include "core/assume.h"
#include "math/exp_rows.h"
#include "ops/softmax/kernel.h"
#include "simd/bundle.h"
#include "simd/reduce.h"

namespace lw_internal::softmax::inline LW_ISA {

using Batch = Bundle<float>;

/// Prefetches the part of the upcoming lines that matches a V at element `i` of `line`.
template <class V>
LW_INLINE void PrefetchAt(const PrefetchLines& ahead, int64_t line, int64_t i) {
  for (int64_t j = 0; j < LanesIn<V>(); j += kPadding) {
    Prefetch(ahead.address + static_cast<uintptr_t>(line * ahead.pitch + (i + j) * ahead.element));
  }
}

/// Term i is stored at `data[i & mask]`. If terms are not wanted, a mask of zero sends them all to
/// one place, which saves a branch in the loop.
struct Terms {
  float* data;
  int64_t mask = -1;
};

template <class V, class Maximum>
LW_INLINE V Term(const float* logits, Maximum max, Terms terms, int64_t i) {
  const V term = math::TwiceExp(Sub(LoadBundle<V>(logits), max));
  StoreBundle(term, terms.data + (i & terms.mask));
  return term;
}

LW_OUTLINE void FoldSums(float* vectors, int64_t rows, PerRow& sum) {
  FoldEach(vectors, rows, sum.of, Add);
}

LW_INLINE void SumAlong(const Tile tile, const PerRow& max, const Terms terms,
                        const PrefetchLines x, const PrefetchLines y, PerRow& sum) {
  alignas(kAlignment) float folded[kMaxLines * kMaxLanes];
  PerRow more;
  ForEachSumBlock(tile.width, [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
    const int64_t whole = end & -Lanes();
    for (int64_t line = 0; line < tile.lines; ++line) {
      const F32 most = AtMost(Splat(max.of[line]), FLT_MAX);
      BlockSum block;
      const float* logits = tile.logits + line * tile.logits_pitch;
      const int64_t start = line * tile.pitch;
      int64_t i = math::ForEachTwiceExp(
          logits, begin, whole, most, [&](int64_t at, Batch term) LW_INLINE_LAMBDA {
            PrefetchAt<Batch>(x, line, at);
            PrefetchAt<Batch>(y, line, at);
            StoreBundle(term, terms.data + ((start + at) & terms.mask));
            block.Take(term);
          });
      for (; i < end; i += Lanes()) {
        block.Take(
            Term<F32>(i < whole ? logits + i : tile.data + start + i, most, terms, start + i));
      }
      Store(block.Folded(), folded, line * Lanes(), Whole());
    }
    FoldSums(folded, tile.lines, begin == 0 ? sum : more);
    for (int64_t line = 0; begin > 0 && line < tile.lines; ++line) sum.of[line] += more.of[line];
  });
}

/// For a transposed tile, where each lane of a vector is a different row. The logical lanes of
/// `core/sum_order.h` are then whole vectors, kept in `lanes`.
LW_INLINE void SumAcross(const Tile tile, const PerRow& max, const Terms terms,
                         const PrefetchLines x, const PrefetchLines y, PerRow& sum) {
  constexpr int64_t kWidth = 2 * kMaxLanes;
  alignas(kAlignment) float lanes[kSumLanes][kWidth];
  const auto columns = [&]<class V>(int64_t i) LW_INLINE_LAMBDA {
    const V most = AtMost(LoadBundle<V>(max.of + i), FLT_MAX);
    ForEachSumBlock(tile.lines, [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
      for (int64_t line = begin; line < end; ++line) {
        PrefetchAt<V>(x, line, i);
        PrefetchAt<V>(y, line, i);
        const int64_t at = line * tile.pitch + i;
        const V term = Term<V>(tile.data + at, most, terms, at);
        float* lane = lanes[line & (kSumLanes - 1)];
        StoreBundle(line - begin < kSumLanes ? term : Add(LoadBundle<V>(lane), term), lane);
      }
      // Lanes beyond `live` hold zero, which need not be added.
      int64_t live = Min(end - begin, kSumLanes);
      for (int64_t half = kSumLanes / 2; half > 0; live = Min(live, half), half /= 2) {
        for (int64_t j = half; j < live; ++j) {
          StoreBundle(Add(LoadBundle<V>(lanes[j - half]), LoadBundle<V>(lanes[j])),
                      lanes[j - half]);
        }
      }
      const V block = LoadBundle<V>(lanes[0]);
      StoreBundle(begin == 0 ? block : Add(LoadBundle<V>(sum.of + i), block), sum.of + i);
    });
  };
  int64_t i = 0;
  for (; i + LanesIn<Batch>() - Lanes() < tile.width; i += LanesIn<Batch>()) {
    columns.template operator()<Batch>(i);
  }
  if (kIsPair<Batch> && i < tile.width) columns.template operator()<F32>(i);
}

inline void Sum(const Tile& tile, const PerRow& max, float* terms, const PrefetchLines (&ahead)[2],
                PerRow& sum) {
  LW_ASSUME(tile.pitch % kPadding == 0 && tile.width <= tile.pitch);
  LW_ASSUME(tile.across ? tile.width <= kMaxRows : tile.lines <= kMaxLines);
  alignas(kAlignment) float unwanted[kSumLanes];
  const Terms to = terms != nullptr ? Terms{terms} : Terms{unwanted, 0};
  if (tile.across) return SumAcross(tile, max, to, ahead[0], ahead[1], sum);
  SumAlong(tile, max, to, ahead[0], ahead[1], sum);
}

}  // namespace lw_internal::softmax::inline LW_ISA
