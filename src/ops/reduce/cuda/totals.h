// The totals of `problem.h`, by a thread or by a warp. Element i is `read(i)`.
#pragma once

#include "cuda/launch.h"
#include "ops/reduce/problem.h"

namespace lw_internal::reduce::inline LW_ISA {

/// The first element of the highest rank. Ranks follow `Combine`, but compare as integers.
struct Extreme {
  int32_t rank = INT32_MIN;
  int index = 0;

  LW_INLINE void Take(Kind kind, float x, int at) {
    // Only `kArgmax` takes the two zeros for equal, and adding +0 makes them so.
    const int32_t bits =
        SignedBits(Fma(F32{x}, kind == Kind::kMin ? -1 : 1, kind == Kind::kArgmax ? 0.0f : -0.0f))
            .value;
    const int32_t own = x != x ? INT32_MAX : bits ^ (bits >> 31 & INT32_MAX);
    if (own > rank) *this = {own, at};
  }

  template <class Read>
  LW_INLINE Total TotalOf(Kind kind, const Read& read, int64_t first) const {
    return rank == INT32_MIN ? TotalOfNone(kind) : Total{double{read(index)}, first + index};
  }
};

/// By one thread, for up to `kShortSum` elements.
template <class Read>
LW_INLINE Total TotalOfShort(Kind kind, const Read& read, int count) {
  if (kind == Kind::kSum) {
    float sum = 0;
    for (int i = 0; i < count; ++i) sum += read(i);
    return {Rescued(sum, 0, count, read), 0};
  }
  Extreme extreme;
  for (int i = 0; i < count; ++i) extreme.Take(kind, read(i), i);
  return extreme.TotalOf(kind, read, 0);
}

/// By a whole warp, for a block that starts at element `first` of its row.
template <class Read>
LW_INLINE Total TotalOfBlock(Kind kind, const Read& read, int count, int64_t first) {
  if (kind == Kind::kSum) {
    float sum = 0;
#pragma unroll 4
    for (int i = LaneIndex(); i < count; i += kWarp) sum += read(i);
    return {Rescued(WarpSum(sum), 0, count, read), 0};
  }
  Extreme own;
#pragma unroll 4
  for (int i = LaneIndex(); i < count; i += kWarp) own.Take(kind, read(i), i);
  const int32_t rank = FoldLanes(own.rank, [](int32_t a, int32_t b) { return a < b ? b : a; });
  const int index =
      FoldLanes(own.rank == rank ? own.index : count, [](int a, int b) { return a < b ? a : b; });
  return Extreme{rank, index}.TotalOf(kind, read, first);
}

/// `totals` is [outputs, pieces]. `write(output, total)` takes each result.
template <class Write>
lw_status CombinePieces(const Call& call, Kind kind, const Total* totals, int64_t outputs,
                        int64_t pieces, const Write& write) {
  // Only the additions are serial: a warp loads its pieces side by side, a turn ahead.
  return ForEachOnGpu(call, pieces > 1 ? outputs * kWarp : 0, [=] __device__(int64_t thread) {
    const Total* own = totals + thread / kWarp * pieces;
    const auto load = [&](int64_t i) { return i < pieces ? own[i] : TotalOfNone(kind); };
    Total total = TotalOfNone(kind), next = load(LaneIndex());
    for (int64_t first = 0; first < pieces; first += kWarp) {
      const Total loaded = next;
      next = load(first + kWarp + LaneIndex());
      const auto count = static_cast<int>(Min(kWarp, pieces - first));
#pragma unroll 8
      for (int lane = 0; lane < count; ++lane)
        total = Combine(kind, total, {FromLane(loaded.value, lane), FromLane(loaded.index, lane)});
    }
    if (LaneIndex() == 0) write(thread / kWarp, total);
  });
}

}  // namespace lw_internal::reduce::inline LW_ISA
