// Reductions with a result in each lane.
#pragma once

#include "ops/reduce/steps-inl.h"
#include "simd/unroll.h"

namespace lw_internal::reduce::inline LW_ISA {

/// The rows that are read together. Hardware prefetches about this many streams.
inline constexpr int64_t kStreams = 9;

/// Takes `rows` rows, at every `step`-th offset, into `results`.
template <class S, class T>
LW_INLINE void TakeRows(const T* x, const int64_t* offsets, int64_t step, int64_t rows,
                        int64_t cols, bool starts, float* results) {
  const auto take = [&]<int... kAt>(int64_t col, auto width,
                                    std::integer_sequence<int, kAt...>) LW_INLINE_LAMBDA {
    const auto start = [&](int i) LW_INLINE_LAMBDA {
      return starts ? Splat(S::kStart) : S::Flip(Load(results, col + i * Lanes(), width));
    };
    WithEach<sizeof...(kAt)>(start, [&](auto... state) LW_INLINE_LAMBDA {
      for (int64_t row = 0; row < rows; ++row) {
        const T* const from = x + offsets[row * step] + col;
        ((state = S::Take(state, Load(from, kAt * Lanes(), width))), ...);
      }
      (Store(S::Flip(state), results, col + kAt * Lanes(), width), ...);
    });
  };
  int64_t col = 0;
  for (; col + 4 * Lanes() <= cols; col += 4 * Lanes())
    take(col, Whole(), std::make_integer_sequence<int, 4>());
  ForEachVector(col, cols, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    take(i, width, std::make_integer_sequence<int, 1>());
  });
}

template <class S, class T>
LW_OUTLINE void TakeInOrder(const T* x, const int64_t* offsets, int64_t step, int64_t rows,
                            int64_t cols, bool starts, float* results) {
  int64_t row = 0;
  do {  // With no rows, the results still start.
    TakeRows<S>(x, offsets + row * step, step, Min(kStreams, rows - row), cols, starts && row == 0,
                results);
  } while ((row += kStreams) < rows);
}

/// Row i goes to row i % `kSumLanes` of `c.lanes`, and those are then folded in halves.
template <class S, class T>
LW_INLINE void TakeInLanes(const T* x, const Columns& c, int64_t count, float* results) {
  constexpr int64_t kRound = 8 * kSumLanes;
  for (int64_t first = 0; first < count; first += kRound) {
    const int64_t rows = Min(kRound, count - first), longer = rows % kSumLanes;
    // Rows that touch are one wide row, for all the lanes that take as many of them.
    for (int64_t lane = 0, lanes = 1; lane < kSumLanes; lane += lanes) {
      if (c.touch) lanes = (lane < longer ? longer : kSumLanes) - lane;
      TakeInOrder<S>(x, c.offsets + first + lane, kSumLanes, CeilDiv(rows - lane, kSumLanes),
                     lanes * c.cols, first == 0, c.lanes + lane * c.cols);
    }
  }
  for (int64_t half = kSumLanes / 2; half > 0; half /= 2) {
    const int64_t cols = half * c.cols;
    float *const lanes = c.lanes, *const to = half == 1 ? results : lanes;
    ForEachVector(0, cols, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      const F32 state = S::Take(S::Flip(Load(lanes, i, width)), Load(lanes, cols + i, width));
      Store(S::Flip(state), to, i, width);
    });
  }
}

template <class T>
LW_INLINE void FindLargest(const T* x, const Columns& c, int64_t count, float* results,
                           float* places) {
  for (int64_t first = 0; first < count; first += kStreams) {
    ForEachVector(0, c.cols, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      F32 best = first == 0 ? Splat(-__builtin_inff()) : Load(results, i, width);
      F32 place = first == 0 ? Splat(0) : Load(places, i, width);
      for (int64_t row = first; row < Min(first + kStreams, count); ++row) {
        const F32 v = Load(x + c.offsets[row], i, width);
        const auto wins = hn::AndNot(hn::Le(v, best), Eq(best, best));
        best = Select(wins, v, best);
        place = Select(wins, Splat(static_cast<float>(row)), place);
      }
      Store(best, results, i, width);
      Store(place, places, i, width);
    });
  }
}

template <Kind kKind, class T>
LW_OUTLINE bool AcrossOf(const T* x, const Batch& b, const Columns& c, bool in_lanes) {
  bool finite = true;
  for (int64_t run = 0; run < b.runs; ++run) {
    const T* const from = x + run * b.x_pitch;
    float* const results = b.results + run * b.pitch;
    if constexpr (kKind == Kind::kArgmax) {
      FindLargest(from, c, b.count, results, b.places + run * b.pitch);
    } else if (in_lanes) {
      TakeInLanes<Steps<kKind>>(from, c, b.count, results);
    } else {
      TakeInOrder<Steps<kKind>>(from, c.offsets, 1, b.count, c.cols, true, results);
    }
    if constexpr (kKind == Kind::kSum) finite &= DivideSums(results, c.cols, b.divisor);
  }
  return finite;
}

}  // namespace lw_internal::reduce::inline LW_ISA
