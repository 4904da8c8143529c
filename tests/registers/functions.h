// Holds the functions of one vocabulary's registers to the bits of the array functions.
#pragma once

#include <gtest/gtest.h>

#include "support/bessel.h"
#include "support/buffer.h"
#include "support/digest.h"

namespace lanewise::test {

/// It takes whole vectors, and multiplies `a` by `scale` first, which invites a compiler to fuse.
template <class T>
using Loop = void (*)(const T* a, const T* b, T* y, size_t count, T scale);

template <class T>
void ExpectTheArraysBits(std::string_view name, double ulp, Loop<T> loop) {
  using support::View;
  const support::MathFunction* function = support::FindMathFunction(name);
  support::Arguments<T> in = support::HardArguments<T>(
      function != nullptr ? *function : *support::FindMathFunction("pow"), 1, 1500);
  const size_t count = in.a.size() / 64 * 64;
  std::vector<T> got(count), want(in.a.size());
  for (const T scale : {T{1}, T{1} / 3}) {
    loop(in.a.data(), in.b.data(), got.data(), count, scale);
    for (T& x : in.a) x *= scale;
    const auto [a, b, y] = std::tuple(View(in.a), View(in.b), View(want));
    support::Require(function != nullptr ? function->entry({}, a, b, y, {.ulp = ulp})
                                         : support::FindBesselFunction(name).call({}, a, b, y, {}));
    for (size_t i = 0; i < count; ++i) {
      ASSERT_EQ(support::CanonicalBits(got[i]), support::CanonicalBits(want[i]))
          << name << "(" << in.a[i] << ", " << in.b[i] << ") at " << ulp << " ULP";
    }
  }
}

}  // namespace lanewise::test

// These need `Map<T, Function>`, which is a `Loop`, the namespace `own`, and `LW_TEST_TARGET`.
#define LW_EXPECT(T, ulp, tier, name, ...)                                     \
  {                                                                            \
    const auto apply = [](auto a, [[maybe_unused]] auto b)                     \
                           LW_TEST_TARGET { return tier::name(__VA_ARGS__); }; \
    ExpectTheArraysBits<T>(#name, ulp, Map<T, decltype(apply)>);               \
  }
#define LW_BOTH(T, name, ...) \
  LW_EXPECT(T, 1, own, name, __VA_ARGS__) LW_EXPECT(T, 3.5, own::quick, name, __VA_ARGS__)
#define LW_F1(name) LW_BOTH(float, name, a) LW_BOTH(double, name, a)
#define LW_F2(name) LW_BOTH(float, name, a, b) LW_BOTH(double, name, a, b)
#define LW_ACTIVATION(name) LW_BOTH(float, name, a)

// clang-format off
#define LW_EXPECT_EVERY_FUNCTION                                                                  \
  LW_F1(exp) LW_F1(exp2) LW_F1(exp10) LW_F1(expm1) LW_F1(log) LW_F1(log2) LW_F1(log10)     \
  LW_F1(log1p) LW_F1(sin) LW_F1(cos) LW_F1(tan) LW_F1(sinpi) LW_F1(cospi) LW_F1(asin)      \
  LW_F1(acos) LW_F1(atan) LW_F1(sinh) LW_F1(cosh) LW_F1(tanh) LW_F1(asinh) LW_F1(acosh)    \
  LW_F1(atanh) LW_F1(sqrt) LW_F1(cbrt) LW_F1(erf) LW_F1(erfc) LW_F1(gamma) LW_F1(lgamma)   \
  LW_F2(pow) LW_F2(atan2) LW_F2(hypot) LW_F2(fmod) LW_F2(remainder) LW_ACTIVATION(sigmoid)   \
  LW_ACTIVATION(silu) LW_ACTIVATION(softplus) LW_ACTIVATION(gelu) LW_ACTIVATION(gelu_tanh)        \
  LW_EXPECT(double, 1, own, log_bessel_i, a, b) LW_EXPECT(double, 1, own, log_bessel_k, a, b)

/// For more targets, where all of them would take too long to compile.
#define LW_EXPECT_A_FEW_FUNCTIONS LW_F1(sin) LW_F1(tanh) LW_F2(fmod)
// clang-format on
