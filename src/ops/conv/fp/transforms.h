// Winograd's F(4x4, 3x3) and F(2x2, 3x3) (Lavin and Gray, 2016), for every device. Each transform
// is applied to the columns of a tile, and then to its rows. These operations, in this order,
// define the result's bits.
//
// A large tile's points are 0, +-11/16, +-3/2 and infinity. Pairs that are nearly reciprocal have
// under half the error of +-1 and +-2, and these keep every constant below exact. A small tile's
// are 0, +-1 and infinity.
#pragma once

#include "math/vocabulary.h"
#include "ops/conv/fp/points.h"

namespace lw_internal::conv::fp::inline LW_ISA {

/// Six inputs, `in(i)`, become six points, `out(i, value)`.
template <class In, class Out>
LW_INLINE void TransformInputs(Tiling<4>, const In& in, const Out& out) {
  constexpr float kProduct = kNear2 * kFar2, kSum = kNear2 + kFar2;
  const F32 d0 = in(0), d1 = in(1), d2 = in(2), d3 = in(3), d4 = in(4), d5 = in(5);
  const F32 near_even = Fnma(d2, kFar2, d4), near_odd = Fnma(d1, kFar2, d3);
  const F32 far_even = Fnma(d2, kNear2, d4), far_odd = Fnma(d1, kNear2, d3);
  out(0, Fma(d0, kProduct, Fnma(d2, kSum, d4)));
  out(1, Fma(near_odd, kNear, near_even));
  out(2, Fnma(near_odd, kNear, near_even));
  out(3, Fma(far_odd, kFar, far_even));
  out(4, Fnma(far_odd, kFar, far_even));
  out(5, Fma(d1, kProduct, Fnma(d3, kSum, d5)));
}

/// Six points' sums become four outputs.
template <class In, class Out>
LW_INLINE void TransformSums(Tiling<4>, const In& in, const Out& out) {
  const F32 m0 = in(0), m1 = in(1), m2 = in(2), m3 = in(3), m4 = in(4), m5 = in(5);
  const F32 near_even = Add(m1, m2), near_odd = Sub(m1, m2);
  const F32 far_even = Add(m3, m4), far_odd = Sub(m3, m4);
  out(0, Add(Add(m0, near_even), far_even));
  out(1, Fma(far_odd, kFar, Mul(near_odd, kNear)));
  out(2, Fma(far_even, kFar2, Mul(near_even, kNear2)));
  out(3, Fma(far_odd, kFar2 * kFar, Fma(near_odd, kNear2 * kNear, m5)));
}

template <class In, class Out>
LW_INLINE void TransformInputs(Tiling<2>, const In& in, const Out& out) {
  const F32 d0 = in(0), d1 = in(1), d2 = in(2), d3 = in(3);
  out(0, Sub(d0, d2));
  out(1, Add(d1, d2));
  out(2, Sub(d2, d1));
  out(3, Sub(d3, d1));
}

template <class In, class Out>
LW_INLINE void TransformSums(Tiling<2>, const In& in, const Out& out) {
  const F32 m0 = in(0), m1 = in(1), m2 = in(2), m3 = in(3);
  out(0, Add(m0, Add(m1, m2)));
  out(1, Add(m3, Sub(m1, m2)));
}

}  // namespace lw_internal::conv::fp::inline LW_ISA
