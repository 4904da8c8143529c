// The curve of one component, for each family and version of the stream.
//
// With a = |edge - mean| unit / scale, and p a polynomial in a, a Gaussian's tail is 1 / (2 p^16)
// and a logistic's 1 / (1 + p^16). Every coefficient is positive and rounding is monotone, so a
// tail never grows with a.
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::rans::inline LW_ISA {

struct Shape {
  int version;
  bool logistic;
  float unit;
  float terms[6];      // Of p, from a on.
  float reach;         // About the a at which a whole width's slots run out.
  float escape_pairs;  // See `PairsToShare`.

  // For guesses alone. These terms give a from log2(p^16) for a logistic, and for a Gaussian from
  // the square root of that plus `offset`.
  float offset, inverse_terms[5];
};

/// Version 1 has formula 26.2.19 of Abramowitz and Stegun, and the series of exp(a / 16).
///
/// Version 2 has quartics, in half the operations; its unit makes their last coefficient 1. They
/// are minimax fits to the density, weighted by its square root. The Gaussian's is within 0.15% up
/// to 1.5 deviations, and 1.7% up to 4. The logistic's is within 0.06%.
// clang-format off
LW_TABLE Shape kShapes[2][2] = {
    {{1, false, 1,
      {0x1.988368p-5f, 0x1.5a5fcep-6f, 0x1.ad9ae4p-9f, 0x1.3ecc1cp-15f, 0x1.9a1fc4p-15f,
       0x1.693f3cp-18f}, 0, 0,
      0.81f, {-1.5386497f, 1.8788523f, -0.22057836f, 0.038468467f, -0.0027706616f}},
     {1, true, 1,
      {0x1p-4f, 0x1p-9f, 0x1.555556p-15f, 0x1.555556p-21f, 0x1.111112p-27f, 0x1.6c16c2p-34f}, 0, 0,
      0, {0, 0.6931472f}}},
    {{2, false, 0x1.34a9f2p-3f, {0x1.525baap-2f, 0x1.eadb14p-1f, 0x1.52fd44p-1f}, 0.6875f, 128,
      0.79f, {-0.21980795f, 0.26306019f, -0.018873264f, 0.0012106161f, 0.00011088041f}},
     {2, true, 0x1.eb254ap-6f, {0x1.0ade16p+1f, 0x1.167092p+1f, 0x1.7965c6p+0f}, 0.390625f, 128,
      0, {3.5824661e-07f, 0.020777448f, 5.9975938e-07f, -9.1372531e-08f, 3.9073252e-09f}}}};
// clang-format on

LW_INLINE const Shape& ShapeOf(int version, bool logistic) {
  return kShapes[version - 1][logistic ? 1 : 0];
}

/// p in version 1. The format's clamp of a is not needed: beyond 16, a tail rounds to zero.
template <class V>
LW_INLINE V SexticRoot(const Shape& shape, V a) {
  const float* c = shape.terms;
  const V a2 = Mul(a, a);
  const V low = Add(Add(Mul(a, c[0]), 1), Mul(a2, Add(Mul(a, c[2]), c[1])));
  return Add(low, Mul(Mul(a2, a2), Add(Add(Mul(a, c[4]), c[3]), Mul(a2, c[5]))));
}

/// p in version 2.
template <class V>
LW_INLINE V QuarticRoot(const Shape& shape, V a) {
  const float* c = shape.terms;
  return Add(Mul(Add(Mul(Add(Mul(Add(a, c[2]), a), c[1]), a), c[0]), a), 1);
}

}  // namespace lw_internal::rans::inline LW_ISA
