// The CPU's side of `rescue.h`: taking outliers out of blocks, and mending a row's sums.
#pragma once

#include "tile/quantized.h"
#include "tile/quantized/dequantize-inl.h"
#include "tile/quantized/rescue.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

/// Calls `body(i)` for each vector of a block, which has 16 or 32 elements.
template <class Body>
LW_INLINE void ForEachInBlock(int64_t length, const Body& body) {
  LW_UNROLL_LANES
  for (int64_t i = 0; i < 16; i += Lanes()) body(i);
  if (length == 16) return;
  LW_UNROLL_LANES
  for (int64_t i = 16; i < 32; i += Lanes()) body(i);
}

/// In every lane. Compared as integers, NaN is the largest, so it reaches the scale.
LW_INLINE F32 LargestMagnitude(const float* x, int64_t length) {
  I32 most = hn::Zero(I32Tag());
  ForEachInBlock(length, [&](int64_t i) LW_INLINE_LAMBDA {
    most = hn::Max(most, hn::BitCast(I32Tag(), Abs(Load(x, i, Whole()))));
  });
  return hn::BitCast(F32Tag(), hn::MaxOfLanes(I32Tag(), most));
}

/// How many of the peers are small enough to make an outlier of `most`, counting zeros.
LW_INLINE int64_t CountDwarfed(const float* peers, int64_t length, F32 most) {
  size_t count = 0;
  ForEachInBlock(length, [&](int64_t i) LW_INLINE_LAMBDA {
    count += hn::CountTrue(F32Tag(), Lt(Mul(Abs(Load(peers, i, Whole())), kOutlierRatio), most));
  });
  return static_cast<int64_t>(count);
}

/// A quick test that ordinary blocks fail, and every block with an outlier passes.
LW_INLINE bool MayHoldOutliers(const float* peers, int64_t length, F32 most) {
  return 2 * CountDwarfed(peers, length, most) >= length || FirstLane(most) < kLeastBlock;
}

/// Copies a block with zeros for its outliers, and returns a bit for each.
LW_OUTLINE uint32_t TakeOutliers(const float* x, const float* peers, int64_t length, float* rest) {
  int64_t zeros = 0;
  for (int64_t i = 0; i < length; i += Lanes()) {
    Store(Load(x, i, Whole()), rest, i, Whole());
    zeros += static_cast<int64_t>(hn::CountTrue(F32Tag(), Eq(Load(peers, i, Whole()), 0)));
  }
  for (uint32_t outliers = 0;;) {
    const F32 most = LargestMagnitude(rest, length);
    const float largest = FirstLane(most);
    if (largest == 0 || !IsFinite(largest) ||
        !(largest < kLeastBlock ||
          IsOutlier(CountDwarfed(peers, length, most) - zeros, length - zeros)))
      return outliers;
    for (int64_t i = 0; i < length; i += Lanes()) {
      const F32 v = Load(rest, i, Whole());
      const auto found = Eq(Abs(v), most);
      uint8_t bits[8] = {};
      hn::StoreMaskBits(F32Tag(), found, bits);
      outliers |= (uint32_t{bits[0]} | uint32_t{bits[1]} << 8) << i;
      Store(ZeroWhere(found, v), rest, i, Whole());
    }
  }
}

/// Calls `body(k)` for each of a row's outliers, in order.
template <class Body>
LW_INLINE void ForEachOutlier(int64_t length, const uint16_t* outliers, const Body& body) {
  for (int64_t first = 0; first < length; first += 16) {
    for (uint32_t left = *outliers++; left != 0; left &= left - 1)
      body(first + __builtin_ctz(left));
  }
}

/// `weight(k, col)` is in f64.
template <class Weight>
LW_INLINE void MendOverflowsBy(const RowSums& row, const Weight& weight) {
  // The probe stays zero unless a sum is not finite.
  I32 probe = hn::Zero(I32Tag());
  ForEachVector(0, row.cols, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 sum = Load(row.sums, i, width);
    probe = Or(probe, SignedBits(Sub(sum, sum)));
  });
  if (hn::AllTrue(I32Tag(), Eq(probe, 0)) || !IsFiniteRow(row.a, row.layout->k)) [[likely]]
    return;
  for (int64_t i = 0; i < row.cols; ++i) {
    if (IsFinite(row.sums[i])) continue;
    row.sums[i] = WideSum(row.a, row.layout->k,
                          [&](int64_t k) LW_INLINE_LAMBDA { return weight(k, row.col + i); });
  }
}

}  // namespace lw_internal::tile::quantized::inline LW_ISA
