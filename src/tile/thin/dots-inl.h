// Many dot products of floats, one in each lane.
#pragma once

#include "core/assume.h"
#include "tile/micro_kernel.h"
#include "tile/thin/group-inl.h"

namespace lw_internal::tile::thin::inline LW_ISA {

/// Each of up to a vector of `lanes` takes `run` neighbouring columns, from `first` on.
template <class B>
LW_INLINE void MultiplyRuns(const Product& p, int64_t first, int64_t lanes, int64_t run) {
  using G = Group<B>;
  using T = typename G::T;
  using V = typename G::V;
  const int64_t a_stride = p.a_stride, b_stride = p.b.panel_stride / G::kLanes, steps = p.steps;
  const G rows(run * a_stride, lanes), columns(run * b_stride, lanes);
  const bool prefetches = p.is_far;
  T* const sums = reinterpret_cast<T*>(p.sums);
  for (int64_t col = first; col < first + run; ++col) {
    const char *a = p.a + col * a_stride, *b = p.b.data + col * b_stride;
    V total = Const<V>(-0.0), x[G::kSteps], y[G::kSteps];
    for (int64_t k = 0; k < steps; k += p.period) {
      const int64_t count = Min(p.period, steps - k);
      V sum = hn::Zero(Tag<T>());
      for (int64_t turn = 0; turn < count / G::kSteps;
           ++turn, a += G::kTurnBytes, b += G::kTurnBytes) {
        V own[G::kSteps];
        if (prefetches) {
          G::Prefetch(turn, reinterpret_cast<uintptr_t>(a) + kAheadBytes, run * a_stride);
          G::Prefetch(turn, reinterpret_cast<uintptr_t>(b) + kAheadBytes, run * b_stride);
        }
        rows.Read(a, Whole(), [&](int64_t i, V v) LW_INLINE_LAMBDA { own[i] = v; });
        columns.Read(b, Whole(),
                     [&](int64_t i, V v) LW_INLINE_LAMBDA { sum = Fma(own[i], v, sum); });
      }
      if (const int64_t left = count % G::kSteps; left != 0) {
        G::ReadEnd(a, run * a_stride, lanes, left, x);
        G::ReadEnd(b, run * b_stride, lanes, left, y);
        for (int64_t i = 0; i < left; ++i) sum = Fma(x[i], y[i], sum);
      }
      total = Add(total, sum);
    }
    T each[G::kLanes];
    Store(total, each, 0, Whole());
    for (int64_t lane = 0; lane < lanes; ++lane) sums[col + lane * run] = each[lane];
  }
}

template <class B>
void MultiplyDots(const Product& p) {
  LW_ASSUME(p.rows == 1 && p.start == nullptr && !p.accumulate);
  // Long runs are streams that hardware can follow. Odd ones start in different cache sets.
  for (int64_t col = 0, lanes = 0, run = 0; col < p.b.cols; col += lanes * run) {
    lanes = Min(Group<B>::kLanes, p.b.cols - col);
    run = ((p.b.cols - col) / lanes - 1) | 1;
    MultiplyRuns<B>(p, col, lanes, run);
  }
}

}  // namespace lw_internal::tile::thin::inline LW_ISA
