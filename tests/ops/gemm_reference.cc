#include <algorithm>
#include <limits>

#include "ops/gemm_cases.h"

namespace lanewise::test {
namespace {

/// Every operand, broadcast to the batches of c.
struct Spread {
  explicit Spread(const Product& p)
      : m(p.c.shape.end()[-2]), n(p.c.shape.back()), k(p.a.shape.back()) {
    Shape a_shape = p.c.shape, b_shape = p.c.shape;
    a_shape.back() = b_shape.end()[-2] = k;
    a = p.a.BroadcastTo(a_shape).values;
    b = p.b.BroadcastTo(b_shape).values;
    const auto spread = [&](const Extra& extra, float absent) {
      return extra.value_or(Array::Filled({}, absent)).BroadcastTo(p.c.shape).values;
    };
    bias = spread(p.bias, -0.0f);
    residual = spread(p.residual, -0.0f);
    scale = spread(p.scale, 1);
    a_zero = spread(p.a_zero, 0);
    b_zero = spread(p.b_zero, 0);
    c_zero = spread(p.c_zero, 0);
  }
  double A(int64_t at, int64_t i) const { return a[at / n * k + i]; }
  double B(int64_t at, int64_t i) const { return b[(at / n / m * k + i) * n + at % n]; }

  int64_t m, n, k;
  std::vector<double> a, b, bias, residual, scale, a_zero, b_zero, c_zero;
};

/// It also checks the header's bound, against a wider type.
template <class T>
T FloatSum(const Spread& s, int64_t at) {
  using Wide = std::conditional_t<sizeof(T) == 4, double, long double>;
  T sum = 0;
  Wide exact = 0, magnitude = 0;
  for (int64_t first = 0; first < s.k; first += 256) {
    T chain = 0;
    for (int64_t i = first; i < std::min(s.k, first + 256); ++i) {
      const auto x = static_cast<T>(s.A(at, i)), y = static_cast<T>(s.B(at, i));
      chain = std::fma(x, y, chain);
      exact += Wide{x} * y;
      magnitude += std::abs(Wide{x} * y);
    }
    sum = first == 0 ? chain : sum + chain;
  }
  const auto roundings = static_cast<Wide>(std::min<int64_t>(s.k, 256) + (s.k >> 8) + 1);
  if (std::isnormal(sum)) {
    EXPECT_LE(std::abs(sum - exact), roundings * std::numeric_limits<T>::epsilon() / 2 * magnitude);
  }
  return sum;
}

template <class T>
T Activated(const GemmOptions& options, T v) {
  if (options.activation == LW_RELU) return v < 0 ? 0 : v;
  if (options.activation == LW_CLAMP) {
    return std::clamp(v, static_cast<T>(options.min), static_cast<T>(options.max));
  }
  const Tensor x(&v, {1});
  if (options.activation == LW_GELU) {
    EXPECT_TRUE(Ok(gelu({}, x, x)));
  }
  if (options.activation == LW_GELU_TANH) {
    EXPECT_TRUE(Ok(gelu_tanh({}, x, x)));
  }
  if (options.activation == LW_SILU) {
    EXPECT_TRUE(Ok(silu({}, x, x)));
  }
  return v;
}

template <class T>
T Ended(const Product& p, const Spread& s, int64_t at, T v) {
  v *= static_cast<T>(p.options.alpha);
  if (p.options.beta != 0)
    v = std::fma(static_cast<T>(p.options.beta), static_cast<T>(p.c.values[at]), v);
  if (p.bias && p.bias->dtype != LW_I32) v += static_cast<T>(s.bias[at]);
  return Activated(p.options, v) + static_cast<T>(s.residual[at]);
}

template <class T>
T FloatResult(const Product& p, const Spread& s, int64_t at) {
  return Ended(p, s, at, FloatSum<T>(s, at) * static_cast<T>(s.scale[at]));
}

double IntegerResult(const Product& p, const Spread& s, int64_t at) {
  int64_t exact = p.bias && p.bias->dtype == LW_I32 ? static_cast<int64_t>(s.bias[at]) : 0;
  for (int64_t i = 0; i < s.k; ++i) {
    exact += static_cast<int64_t>((s.A(at, i) - s.a_zero[at]) * (s.B(at, i) - s.b_zero[at]));
  }
  const auto sum = static_cast<int32_t>(exact);
  if (p.c.dtype == LW_I32) return p.options.activation == LW_RELU ? std::max(sum, 0) : sum;
  const double v = Ended(p, s, at, static_cast<float>(exact) * static_cast<float>(s.scale[at]));
  if (BytesOf(p.c.dtype) > 1) return v;
  const double lowest = p.c.dtype == LW_U8 ? 0 : -128;
  return std::clamp((std::isnan(v) ? 0 : std::rint(v)) + s.c_zero[at], lowest, lowest + 255);
}

}  // namespace

Typed Reference(const Product& p) {
  const Spread s(p);
  std::vector<double> c(p.c.values.size());
  for (int64_t at = 0; at < std::ssize(c); ++at) {
    c[at] = BytesOf(p.a.dtype) == 1 ? IntegerResult(p, s, at)
            : p.a.dtype == LW_F64   ? FloatResult<double>(p, s, at)
                                    : FloatResult<float>(p, s, at);
  }
  return {p.c.shape, p.c.dtype, c};
}

}  // namespace lanewise::test
