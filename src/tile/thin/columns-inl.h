// Up to eight rows by columns of floats.
#pragma once

#include "core/assume.h"
#include "tile/prefetch-inl.h"
#include "tile/thin/group-inl.h"

namespace lw_internal::tile::thin::inline LW_ISA {

/// Walks down a group of columns, a chain at a time, and then down the next group. Rows beyond the
/// product's last repeat that.
template <class B, int kRows>
class Cursor {
 public:
  using G = Group<B>;
  using T = typename G::T;
  using V = typename G::V;

  LW_INLINE Cursor(const Product& p, const G& group, int64_t first, int64_t end)
      : p_(p), group_(group), stride_(p.b.panel_stride / G::kLanes), col_(first), end_(end) {
    Unroll<kRows>([&]<int kRow>() LW_INLINE_LAMBDA {
      rows_[kRow] = kRow == 0 ? 0 : Min(kRow, p.rows - 1) * p.a_stride;
    });
    StartGroup();
  }

  LW_INLINE explicit operator bool() const { return col_ < end_; }
  /// Those that are left in this chain.
  LW_INLINE int64_t turns() const { return turns_; }

  LW_INLINE void Prefetch(int64_t turn) const {
    const auto here = reinterpret_cast<uintptr_t>(b_);
    G::Prefetch(turn, here + (here < crossing_ ? kAheadBytes : to_next_), stride_);
  }

  LW_INLINE void Turn() {
    group_.Read(b_, Whole(), [&](int64_t i, V v) LW_INLINE_LAMBDA { Step(i, v); });
    a_ += G::kSteps * sizeof(T);
    b_ += G::kTurnBytes;
  }

  /// Ends the chain, if these turns were its last.
  LW_INLINE void Count(int64_t turns) {
    turns_ -= turns;
    if (turns_ > 0) return;
    const int64_t left = p_.steps - k_, steps = left < p_.period ? left & (G::kSteps - 1) : 0;
    const bool accumulates = k_ > 0 || p_.accumulate;
    if (steps == 0 && end_ - col_ >= G::kLanes) [[likely]] {
      Unroll<kRows>([&]<int kRow>() LW_INLINE_LAMBDA {
        if (kRow == 0 || kRow < p_.rows)
          Put(sums_[kRow], accumulates,
              reinterpret_cast<T*>(p_.sums + kRow * p_.sums_stride) + col_);
      });
    } else {
      V sums[kRows];
      Unroll<kRows>([&]<int kRow>() LW_INLINE_LAMBDA { sums[kRow] = sums_[kRow]; });
      EndChain(p_, a_, b_, steps, col_, accumulates, sums);
    }
    k_ += p_.period;
    if (left > p_.period) return StartChain();
    col_ += G::kLanes;
    StartGroup();
  }

 private:
  /// The column in the first lane. A ragged last group overlaps the one before it.
  LW_INLINE static int64_t First(const Product& p, int64_t col) {
    return Max(Min(col, p.b.cols - G::kLanes), 0);
  }

  LW_INLINE void StartGroup() {
    a_ = p_.a;
    b_ = p_.b.data + First(p_, col_) * stride_;
    const int64_t bytes = p_.steps * int64_t{sizeof(B)}, before = Max(bytes - kAheadBytes, 0);
    crossing_ = reinterpret_cast<uintptr_t>(b_ + before);
    to_next_ = static_cast<uintptr_t>(p_.b.panel_stride - before);
    k_ = 0;
    StartChain();
  }

  LW_INLINE void StartChain() {
    turns_ = Min(p_.steps - k_, p_.period) / G::kSteps;
    Unroll<kRows>([&]<int kRow>() LW_INLINE_LAMBDA { sums_[kRow] = hn::Zero(Tag<T>()); });
  }

  LW_INLINE void Step(int64_t i, V b) {
    Unroll<kRows>([&]<int kRow>() LW_INLINE_LAMBDA {
      sums_[kRow] = AddProduct(reinterpret_cast<const T*>(a_ + rows_[kRow])[i], b, sums_[kRow]);
    });
  }

  LW_INLINE static void Put(V sum, bool accumulates, T* to) {
    Store(accumulates ? Add(Load(to, 0, Whole()), sum) : sum, to, 0, Whole());
  }

  /// Takes any last `steps`, and stores the sums of the columns from `col` on.
  [[gnu::noinline]] static void EndChain(const Product& p, const char* a, const char* b,
                                         int64_t steps, int64_t col, bool accumulates,
                                         const V* sums) {
    V end[G::kSteps];
    if (steps != 0) G::ReadEnd(b, p.b.panel_stride / G::kLanes, p.b.cols, steps, end);
    for (int64_t row = 0; row < p.rows; ++row, a += p.a_stride) {
      V sum = sums[row];
      for (int64_t i = 0; i < steps; ++i) sum = Fma(reinterpret_cast<const T*>(a)[i], end[i], sum);
      T* to = reinterpret_cast<T*>(p.sums + row * p.sums_stride) + col;
      if (p.b.cols - col >= G::kLanes) {
        Put(sum, accumulates, to);
        continue;
      }
      T lanes[G::kLanes];
      Store(sum, lanes, 0, Whole());
      const T* own = lanes + (col - First(p, col));
      for (int64_t i = 0; i < p.b.cols - col; ++i) to[i] = accumulates ? to[i] + own[i] : own[i];
    }
  }

  const Product& p_;
  const G& group_;
  const int64_t stride_;
  int64_t col_;
  const int64_t end_;
  int64_t k_, turns_;
  const char *a_, *b_;
  uintptr_t crossing_,
      to_next_;  // From there on, what lies ahead is that far off, in the next group.
  int64_t rows_[kRows];
  V sums_[kRows];
};

template <class... Cursors>
LW_INLINE void Advance(int64_t turns, const Product& p, Cursors&... cursors) {
  const bool is_far = p.is_far;
  Prefetcher& next = *p.prefetcher;
  for (int64_t turn = 0; turn < turns; ++turn) {
    if (is_far) (cursors.Prefetch(turn), ...);
    (((void)cursors, next.runs > 0 ? PrefetchMore(next) : void()), ...);
    (cursors.Turn(), ...);
  }
  (cursors.Count(turns), ...);
}

template <class B, int kRows>
[[gnu::noinline]] void MultiplyRows(const Product& p) {
  using G = Group<B>;
  const int64_t stride = p.b.panel_stride / G::kLanes;
  const G group(stride, p.b.cols);
  // One or two rows would wait for each multiply-add, so a second cursor takes half of the columns.
  constexpr bool kHasTwo = kRows <= 2;
  const int64_t half = kHasTwo ? (p.b.cols + G::kLanes - 1) / (2 * G::kLanes) * G::kLanes : 0;
  Cursor<B, kRows> right(p, group, half, p.b.cols);
  if constexpr (kHasTwo) {
    Cursor<B, kRows> left(p, group, 0, half);
    // Sixteen lines do not fit in one cache set, so then the cursors keep apart along k.
    int64_t lead = left && stride % 2048 == 0 ? right.turns() / (p.steps > p.period ? 1 : 2) : 0;
    while (left) {
      if (lead == 0 && right) [[likely]] {
        Advance(Min(left.turns(), right.turns()), p, left, right);
      } else if (lead == 0) {
        Advance(left.turns(), p, left);
      } else {
        Advance(lead, p, right);
        lead = 0;
      }
    }
  }
  while (right) Advance(right.turns(), p, right);
}

/// A few rows are bound by a multiply-add's latency, so one build serves several counts.
template <class B>
inline constexpr int kMostRows = std::is_same_v<B, float> ? 8 : 4;

template <class B>
void MultiplyColumns(const Product& p) {
  LW_ASSUME(p.rows <= kMostRows<B> && p.start == nullptr && p.period % Group<B>::kSteps == 0);
  if constexpr (kMostRows<B> == 8) {
    if (p.rows == 2) return MultiplyRows<B, 2>(p);
    if (p.rows > 4) return p.rows > 6 ? MultiplyRows<B, 8>(p) : MultiplyRows<B, 6>(p);
  }
  p.rows > 1 ? MultiplyRows<B, 4>(p) : MultiplyRows<B, 1>(p);
}

}  // namespace lw_internal::tile::thin::inline LW_ISA
