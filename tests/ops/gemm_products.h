// Random products of every type, with any of the epilogue's steps.
#pragma once

#include "ops/gemm_cases.h"

namespace lanewise::test {

inline lw_dtype AnyFloat(Random& random) { return kFloatTypes[random.Int(0, 2)]; }
inline lw_dtype AnyByte(Random& random) { return random.Coin() ? LW_U8 : LW_I8; }

inline Extra Maybe(Random& random, const Shape& shape, lw_dtype dtype) {
  if (random.Coin()) return std::nullopt;
  return RandomValues(random, RandomBroadcastSource(random, shape), dtype);
}

inline void AddFloatSteps(Random& random, Product& p) {
  const bool wide = p.c.dtype == LW_F64;
  if (random.Coin()) p.options.alpha = random.Double(-2, 2);
  if (random.Coin() && BytesOf(p.c.dtype) > 1) {
    p.options.beta = random.Double(-2, 2);
    p.c = RandomValues(random, p.c.shape, p.c.dtype);
  }
  if (!p.bias) p.bias = Maybe(random, p.c.shape, wide ? LW_F64 : AnyFloat(random));
  p.residual = Maybe(random, p.c.shape, wide ? LW_F64 : AnyFloat(random));
  p.options.activation = static_cast<lw_activation>(random.Int(0, wide ? LW_CLAMP : LW_SILU));
  if (p.options.activation == LW_CLAMP) {
    p.options.min = -0.3;
    p.options.max = 0.6;
  }
}

/// Kind 0 is f64, 1 is a mix of the narrower floats, and 2 is integers.
inline Product AnyProduct(Random& random, uint64_t kind, int64_t m, int64_t n, int64_t k,
                          const Shape& batches = {}) {
  const auto type = [&] {
    return kind == 0 ? LW_F64 : kind == 1 ? AnyFloat(random) : AnyByte(random);
  };
  const auto shape = [](Shape leading, int64_t rows, int64_t cols) {
    leading.insert(leading.end(), {rows, cols});
    return leading;
  };
  const lw_dtype a = type(), b = type();
  const lw_dtype c = kind < 2 || random.Coin() ? type() : random.Coin() ? LW_I32 : AnyFloat(random);
  Product p = {RandomValues(random, shape(batches, m, k), a),
               RandomValues(random, shape(RandomBroadcastSource(random, batches), k, n), b),
               RandomValues(random, shape(batches, m, n), c)};
  if (kind == 2) {
    p.a_zero = Maybe(random, shape(batches, m, 1), a);
    p.b_zero = Maybe(random, shape(batches, 1, n), b);
    p.bias = Maybe(random, p.c.shape, LW_I32);
    if (BytesOf(c) == 1) p.c_zero = Maybe(random, p.c.shape, c);
    if (c == LW_I32) {
      p.options.activation = random.Coin() ? LW_RELU : LW_NO_ACTIVATION;
      return p;
    }
    p.scale = Array::Uniform(random, RandomBroadcastSource(random, p.c.shape), 1e-4f, 2e-3f);
  }
  if (random.Int(0, 3) > 0) AddFloatSteps(random, p);
  return p;
}

}  // namespace lanewise::test
