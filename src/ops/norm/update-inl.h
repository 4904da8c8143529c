// From a pass's averages to statistics.
#pragma once

#include "core/integers.h"
#include "ops/norm/kernel.h"
#include "ops/norm/rescue.h"
#include "ops/norm/statistics.h"
#include "simd/row.h"

namespace lw_internal::norm::inline LW_ISA {

// Statistics are updated a vector at a time. Its lanes hold neighbouring rows, if the width is a
// `Part`, or all the same row, if it is `OneRow`.
struct OneRow {};

LW_INLINE F32 LoadRows(const float* values, int64_t row, OneRow) { return Splat(values[row]); }
LW_INLINE F32 LoadRows(const float* values, int64_t row, Part) {
  return Load(values, row, Whole());
}
LW_INLINE void StoreRows(F32 v, float* values, int64_t row, OneRow) { values[row] = FirstLane(v); }
LW_INLINE void StoreRows(F32 v, float* values, int64_t row, Part) {
  Store(v, values, row, Whole());
}
LW_INLINE bool AreTrusted(F32 scale, OneRow) { return IsTrusted(FirstLane(scale)); }
LW_INLINE bool AreTrusted(F32 scale, Part width) {
  const F32 own = Padded(scale, width, 1);
  return hn::AllTrue(F32Tag(), And(Lt(Splat(0), own), Lt(own, kScaleLimit)));
}

template <int64_t kRows>
class Update {
 public:
  LW_INLINE Update(StatisticsOf<kRows>& s, bool centres, float eps)
      : s_(s), eps_(eps), had_moved_(s.moved), may_move_(++s.passes < kMaxPasses && centres) {}

  template <class Width>
  LW_INLINE void Rows(int64_t row, Width width, F32 offset, F32 square) {
    const F32 origin = had_moved_ ? LoadRows(s_.origin, row, width) : Splat(0);
    if (may_move_) {
      const F32 better = BetterOrigin(origin, offset, square);
      if (!hn::AllTrue(F32Tag(), Eq(better, origin))) [[unlikely]] {
        outcome_ = Outcome::kRepeat;
        s_.moved = true;
        return StoreRows(better, s_.origin, row, width);  // The next pass finds the rest.
      }
    }
    const F32 scale = InverseDeviation(offset, square, eps_);
    StoreRows(origin, s_.origin, row, width);
    StoreRows(offset, s_.offset, row, width);
    StoreRows(scale, s_.scale, row, width);
    StoreRows(Neg(Mul(offset, scale)), s_.shift, row, width);
    if (!AreTrusted(scale, width) && outcome_ == Outcome::kReady) [[unlikely]]
      outcome_ = Outcome::kUntrusted;
  }

  LW_INLINE Outcome outcome() const { return outcome_; }

 private:
  StatisticsOf<kRows>& s_;
  float eps_;
  bool had_moved_;
  bool may_move_;
  Outcome outcome_ = Outcome::kReady;
};

}  // namespace lw_internal::norm::inline LW_ISA
