// The rounding to codes, and the estimates, with a vector in each lane. All of it is
// part of the numerics version.
#pragma once

#include "math/vocabulary.h"
#include "ops/rabitq/vectors.h"

namespace lw_internal::rabitq::inline LW_ISA {

#ifdef LW_FOR_CUDA
LW_INLINE F32 Get(Column x, int64_t i) { return {x[i]}; }
LW_INLINE void Put(F32 value, Column x, int64_t i) { x[i] = value.value; }
#else
LW_INLINE F32 Get(Column x, int64_t i) { return LoadVector(&x[i]); }
LW_INLINE void Put(F32 value, Column x, int64_t i) { hn::StoreU(value, F32Tag(), &x[i]); }
#endif

/// The step of the best uniform quantiser of a normal distribution, for each count of bits.
LW_TABLE float kNormalSteps[] = {1.596f,  0.9957f, 0.586f,  0.3352f,
                                 0.1881f, 0.1041f, 0.0569f, 0.0308f};

/// Turns a rotated unit into codes. It tries a few steps, and keeps the one whose levels lie at the
/// least angle. After the codes come the scale that makes the levels' product with the unit 1, and
/// that angle's tangent.
LW_INLINE void RoundToCodes(const Codes& codes, Column x) {
  const float top = static_cast<float>(1 << (codes.bits - 1)) - 0.5f;
  const auto level = [&](F32 size, F32 steps) LW_INLINE_LAMBDA {
    return AtMost(Add(Round(Fms(size, steps, 0.5f)), 0.5f), top);
  };
  const float usual = static_cast<float>(__builtin_sqrt(static_cast<double>(codes.depth))) /
                      kNormalSteps[codes.bits - 1];
  F32 steps = Splat(0), best = Splat(-1), scale = Splat(0);
  for (int attempt = 0; attempt < (codes.bits == 1 ? 1 : 8); ++attempt) {
    const F32 tried = Splat(usual * (0.8f + 0.09f * static_cast<float>(attempt)));
    F32 product = Splat(0), square = Splat(0);
    for (int64_t first = 0; first < codes.depth; first += 64) {
      F32 products = Splat(0), squares = Splat(0);
      for (int64_t i = first; i < first + 64; ++i) {
        const F32 size = Abs(Get(x, i)), y = level(size, tried);
        products = Fma(y, size, products);
        squares = Fma(y, y, squares);
      }
      product = Add(product, products);
      square = Add(square, squares);
    }
    const F32 merit = Div(Mul(product, product), square);
    steps = Select(Lt(best, merit), tried, steps);
    scale = Select(Lt(best, merit), Select(Lt(0, product), Div(1, product), 0), scale);
    best = AtLeast(best, merit);
  }
  F32 square = Splat(0);
  for (int64_t first = 0; first < codes.depth; first += 64) {
    F32 squares = Splat(0);
    for (int64_t i = first; i < first + 64; ++i) {
      const F32 value = Get(x, i), y = level(Abs(value), steps), error = Fms(y, scale, Abs(value));
      squares = Fma(error, error, squares);
      Put(Add(Select(Lt(value, 0), Neg(y), y), top), x, i);
    }
    square = Add(square, squares);
  }
  Put(scale, x, codes.depth);
  Put(Sqrt(square), x, codes.depth + 1);
}

/// The part of a cost that needs no estimate. `own` is the vector's norm, or for inner products its
/// product with the centre.
template <bool kInnerProduct>
LW_INLINE F32 ExactPart(F32 own, float term) {
  return kInnerProduct ? Sub(term, own) : Fma(own, own, term);
}

/// `sum` is less its offset.
LW_INLINE F32 CostOf(F32 sum, F32 scale, float factor, F32 exact) {
  return Fma(sum, Mul(scale, factor), exact);
}

/// The least that a cost is likely to be, by the top bits alone. They need no scale of their own,
/// since their angle's cosine is always near sqrt(2 / pi), and so its tangent near 0.756.
struct Screen {
  LW_INLINE Screen(const Problem& p, const Query& query)
      : factor(query.coarse.factor *
               static_cast<float>(2.5066 / __builtin_sqrt(static_cast<double>(p.codes.depth)))),
        margin(p.deviations * 0.77f * query.spread) {}

  /// A margin without end gives NaN or -inf, either of which passes.
  LW_INLINE F32 operator()(F32 sum, F32 norm, F32 exact) const {
    return Fma(Fms(sum, factor, margin), norm, exact);
  }

  float factor, margin;
};

/// The last term allows for the roundings of f32.
LW_INLINE F32 BoundOf(const Problem& p, const Query& query, F32 norm, F32 tangent, F32 exact) {
  const F32 from_codes = Mul(tangent, query.spread);
  const F32 deviation =
      Mul(Sqrt(Fma(from_codes, from_codes, query.roughness * query.roughness)), norm);
  const F32 rounding = Mul(Add(Abs(Sub(exact, query.term)), __builtin_fabsf(query.term)), 0x1p-21f);
  return Add(Select(Lt(0, deviation), Mul(deviation, p.deviations), 0), rounding);
}

}  // namespace lw_internal::rabitq::inline LW_ISA
