// Reductions along a row, with the same result at any vector length.
#pragma once

#include <cstdint>

#include "core/integers.h"
#include "core/sum_order.h"
#include "simd/row.h"
#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

template <class Tag>
LW_INLINE float FoldInHalves(Tag tag, hn::Vec<Tag> v) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    const auto pairs = Add(v, hn::Shuffle1032(v));
    return hn::GetLane(Add(pairs, hn::Shuffle2301(pairs)));
  } else {
    const hn::Half<Tag> half;
    (void)tag;
    return FoldInHalves(half, Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

/// One block's logical lanes; see `core/sum_order.h`. Give it the block's vectors in order.
#if HWY_HAVE_SCALABLE

// These vectors cannot be members, so the lanes live in memory.
class BlockSum {
 public:
  LW_INLINE void Take(F32 v) {
    Store(Add(Load(lanes_, next_, Whole()), v), lanes_, next_, Whole());
    next_ = (next_ + Lanes()) & (kSumLanes - 1);
  }

  LW_INLINE float Total() const {
    const auto quad = [&](int i) LW_INLINE_LAMBDA { return hn::LoadU(QuadTag(), lanes_ + i); };
    const auto eighth = [&](int i) LW_INLINE_LAMBDA {
      return Add(Add(quad(i), quad(i + 16)), Add(quad(i + 8), quad(i + 24)));
    };
    float last[4];
    hn::StoreU(Add(eighth(0), eighth(4)), QuadTag(), last);
    return (last[0] + last[2]) + (last[1] + last[3]);
  }

 private:
  float lanes_[kSumLanes] = {};
  int64_t next_ = 0;
};

#else

// The registers form a queue, so a loop needs no unrolling to reach the right one. That leaves the
// lanes rotated, which folding in halves cannot notice: it pairs the same lanes either way.
class BlockSum {
 public:
  LW_INLINE BlockSum() {
#pragma GCC unroll 8
    for (F32& v : queue_) v = Splat(0.0f);
  }

  LW_INLINE void Take(F32 v) {
    const F32 sum = Add(queue_[0], v);
#pragma GCC unroll 8
    for (int i = 1; i < kRegisters; ++i) queue_[i - 1] = queue_[i];
    queue_[kRegisters - 1] = sum;
  }

  LW_INLINE float Total() const { return FoldInHalves(F32Tag(), Fold<1>(0)); }

 private:
  static constexpr int kRegisters = kSumLanes / kMaxLanes;

  /// The sum of registers i, i + kStep, i + 2 kStep and so on.
  template <int kStep>
  LW_INLINE F32 Fold(int i) const {
    if constexpr (kStep == kRegisters) {
      return queue_[i];
    } else {
      return Add(Fold<2 * kStep>(i), Fold<2 * kStep>(i + kStep));
    }
  }

  F32 queue_[kRegisters];
};

#endif

/// Calls `body(begin, end)` for each block of a row, in order.
template <class Body>
LW_INLINE void ForEachSumBlock(int64_t length, const Body& body) {
  for (int64_t i = 0; i < length; i += kSumBlock) body(i, Least(length, i + kSumBlock));
}

/// The sum of `term(i, width)` over a row's vectors.
template <class Term>
LW_INLINE double RowSum(int64_t length, const Term& term) {
  double total = 0;
  ForEachSumBlock(length, [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
    BlockSum sum;
    ForEachVector(begin, end, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      sum.Take(Padded(term(i, width), width, 0.0f));
    });
    total += static_cast<double>(sum.Total());
  });
  return total;
}

/// The largest `term(i, width)` of a row, in every lane. ISAs differ on whether a NaN wins and on
/// the sign of a zero, so the caller's result must depend on neither.
template <class Term>
LW_INLINE F32 RowMax(int64_t length, const Term& term) {
  constexpr float kLowest = -__builtin_inff();
  const int64_t lanes = Lanes();
  F32 even = Splat(kLowest);
  F32 odd = even;
  int64_t i = 0;
  for (; i + 4 * lanes <= length; i += 4 * lanes) {
    even = hn::Max(even, hn::Max(term(i, Whole()), term(i + lanes, Whole())));
    odd = hn::Max(odd, hn::Max(term(i + 2 * lanes, Whole()), term(i + 3 * lanes, Whole())));
  }
  ForEachVector(i, length, [&](int64_t j, auto width) LW_INLINE_LAMBDA {
    even = hn::Max(even, Padded(term(j, width), width, kLowest));
  });
  return hn::MaxOfLanes(F32Tag(), hn::Max(even, odd));
}

}  // namespace lw_internal::inline LW_ISA
