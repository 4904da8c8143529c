// GEMM problems, and running them everywhere.
#pragma once

#include <cmath>
#include <cstring>
#include <optional>

#include "harness/packed.h"

namespace lanewise::test {

using Extra = std::optional<Typed>;

struct Product {
  Typed a, b, c;
  GemmOptions options = {};
  Extra bias = std::nullopt, residual = std::nullopt, scale = std::nullopt, a_zero = std::nullopt,
        b_zero = std::nullopt, c_zero = std::nullopt;
  bool a_by_columns = false, b_by_columns = false;  // In the runs on dense memory.
};

/// Over an 8-bit type's whole range, and otherwise from -1 to 1.
inline Typed RandomValues(Random& random, const Shape& shape, lw_dtype dtype) {
  std::vector<double> values(Count(shape));
  const int64_t lowest = dtype == LW_U8 ? 0 : -128;
  for (double& value : values) {
    value = BytesOf(dtype) == 1 || dtype == LW_I32
                ? static_cast<double>(random.Int(lowest, lowest + 255))
                : random.Double(-1, 1);
  }
  return {shape, dtype, values};
}

inline Product RandomProduct(Random& random, int64_t m, int64_t n, int64_t k, lw_dtype a = LW_F32,
                             lw_dtype b = LW_F32, lw_dtype c = LW_F32) {
  return {RandomValues(random, {m, k}, a),
          RandomValues(random, {k, n}, b),
          {Array::Filled({m, n}, BytesOf(c) == 1 || c == LW_I32 ? 77 : NAN), c}};
}

/// A copy, with its last two axes swapped.
inline Typed Transposed(const Typed& x) {
  Typed result = x;
  const int64_t rows = x.shape.end()[-2], cols = x.shape.back();
  std::swap(result.shape.end()[-2], result.shape.back());
  for (int64_t i = 0; i < std::ssize(x.values); ++i)
    result.values[i - i % (rows * cols) + i % cols * rows + i / cols % rows] = x.values[i];
  return result;
}

inline Typed Gemm(const Product& p, uint64_t seed = 0, bool packed = false) {
  const Extra* extras[] = {&p.bias, &p.residual, &p.scale, &p.a_zero, &p.b_zero, &p.c_zero};
  std::vector<Typed> inputs = {p.a_by_columns ? Transposed(p.a) : p.a,
                               p.b_by_columns ? Transposed(p.b) : p.b};
  for (const Extra* extra : extras) {
    if (*extra) inputs.push_back(**extra);
  }
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& c) {
    GemmOptions options = p.options;
    const lw_tensor** slots[] = {&options.bias,         &options.residual,
                                 &options.scale,        &options.a_zero_point,
                                 &options.b_zero_point, &options.c_zero_point};
    for (size_t i = 0, next = 2; i < std::size(extras); ++i) {
      if (*extras[i]) *slots[i] = &in[next++];
    }
    const Tensor a = p.a_by_columns ? in[0].transposed() : in[0],
                 plain = p.b_by_columns ? in[1].transposed() : in[1];
    if (!packed) return gemm(device, a, plain, c, options);
    const Packed b(device, plain);
    Mirror on(device);
    return on.Finish(gemm(device, a, on(b.tensor()), c, options));
  };
  return RunEverywhere(
      {inputs, p.c, op, false, seed, BytesOf(p.a.dtype) == 1 ? Levels::kBytes : Levels::kFloats});
}

/// The arithmetic that the header and docs/reproducibility.md specify, in plain scalar code.
Typed Reference(const Product& p);

inline void ExpectReference(const Product& p, uint64_t seed = 0) {
  const Typed want = Reference(p);
  EXPECT_TRUE(SameValues(Gemm(p, seed), want));
  if (p.b.shape.size() == 2) {
    EXPECT_TRUE(SameValues(Gemm(p, seed + 1, true), want)) << "packed";
  }
}

}  // namespace lanewise::test
