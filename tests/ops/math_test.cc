// Accuracy and special values. `tools/dev sweep` goes much further, against MPFR.
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "harness/harness.h"
#include "support/digest.h"
#include "support/math_functions.h"

namespace lanewise::test {
namespace {

using support::Arguments;
using support::FindMathFunction;
using support::MathFunction;
using support::UlpError;

template <class T>
Tensor View(const std::vector<T>& values) {
  return Tensor(values.data(), {std::ssize(values)});
}

template <class T>
std::vector<T> Apply(const MathFunction& function, const Arguments<T>& in, DeviceRef device = {}) {
  std::vector<T> y(in.a.size());
  EXPECT_TRUE(Ok(function.Call(device, View(in.a), View(in.b), View(y))));
  return y;
}

float Apply(const char* name, float a, float b = 0) {
  return Apply<float>(*FindMathFunction(name), {{a}, {b}})[0];
}

template <class T>
void ExpectBoundAndSameBitsAnywhere(const MathFunction& function) {
  const Arguments<T> in = support::HardArguments<T>(function, 7, 700);
  const std::vector<T> y = Apply(function, in);
  for (size_t i = 0; i < y.size(); ++i) {
    // The reference's own error, which matters only for a correctly rounded function.
    const double slack = function.max_ulp == 0.5 ? 0x1p-11 : 0;
    ASSERT_LE(UlpError(y[i], function.Reference(in.a[i], in.b[i])), function.max_ulp + slack)
        << function.name << "(" << in.a[i] << ", " << in.b[i] << ") gave " << y[i];
  }
  ForEachIsa(1, [&](DeviceRef device) {
    // Together, rare lanes drag their neighbours down the slow paths. Alone, nothing does.
    const std::vector<T> together = Apply(function, in, device);
    for (size_t i = 0; i < y.size(); ++i) {
      const T alone = Apply<T>(function, {{in.a[i]}, {in.b[i]}}, device)[0];
      for (const T got : {together[i], alone}) {
        ASSERT_EQ(support::CanonicalBits(got), support::CanonicalBits(y[i]))
            << function.name << "(" << in.a[i] << ", " << in.b[i] << ")";
      }
    }
  });
}

TEST(Math, MeetsItsBoundsWithTheSameBitsAnywhereInF32) {
  for (const MathFunction& function : support::BothTiers())
    ExpectBoundAndSameBitsAnywhere<float>(function);
}

TEST(Math, MeetsItsBoundsWithTheSameBitsAnywhereInF64) {
  for (const MathFunction& function : support::BothTiers()) {
    if (function.has_f64) ExpectBoundAndSameBitsAnywhere<double>(function);
  }
}

TEST(Math, GivesAValueTheSameBitsAtEveryPosition) {
  // More than the widest bundle of vectors, with a tail.
  constexpr int64_t kCount = 67;
  for (const MathFunction& function : support::BothTiers()) {
    Arguments<float> in = support::HardArguments<float>(function, 5, kCount - 9);
    for (std::vector<float>* values : {&in.a, &in.b})
      values->erase(values->begin(), values->end() - kCount);
    in.a[0] = NAN;
    std::vector<float> want = Apply(function, in);
    ForEachIsa(1, [&](DeviceRef device) {
      for (int64_t turn = 0; turn < kCount; ++turn) {
        for (std::vector<float>* values : {&in.a, &in.b, &want})
          std::ranges::rotate(*values, values->begin() + 1);
        ASSERT_TRUE(SameBits(Apply(function, in, device), want)) << function.name << " " << turn;
      }
    });
  }
}

TEST(Math, GivesKnownAnswers) {
  EXPECT_EQ(Apply("exp", -100), 27 * FLT_TRUE_MIN);
  EXPECT_FLOAT_EQ(Apply("exp", 88.5f), 2.7230878e38f);
  EXPECT_FLOAT_EQ(Apply("sin", 1e9f), 0.54584345f);
  EXPECT_FLOAT_EQ(Apply("sin", 1e10f), -0.48750603f);
  EXPECT_FLOAT_EQ(Apply("log", FLT_TRUE_MIN), -103.27893f);
  EXPECT_FLOAT_EQ(Apply("sigmoid", -18), 1.522998e-8f);
  EXPECT_FLOAT_EQ(Apply("gelu", -5.5f), -1.0444259e-7f);
  EXPECT_FLOAT_EQ(Apply("erf", 1e-7f), 1.1283792e-7f);
  EXPECT_TRUE(SameBits({Apply("gelu", -INFINITY), Apply("log", 0), Apply("log", -1),
                        Apply("pow", NAN, 0), Apply("sinpi", -3), Apply("cospi", 1.5f)},
                       {-0.0f, -INFINITY, NAN, 1, -0.0f, 0}));
}

TEST(Math, IsExactWhereUsersCountOnIt) {
  for (int n = -149; n < 128; ++n) {
    const float power = std::ldexp(1.0f, n);
    EXPECT_EQ(Apply("exp2", static_cast<float>(n)), power);
    EXPECT_EQ(Apply("log2", power), n);
    EXPECT_EQ(Apply("pow", 2, static_cast<float>(n)), power);
  }
  for (int i = 1; i <= 200; ++i) {
    const auto x = static_cast<float>(i);
    EXPECT_EQ(Apply("pow", -x, 3), -x * x * x);
    EXPECT_EQ(Apply("cbrt", x * x * x), x);
    EXPECT_EQ(Apply("hypot", 3 * x, 4 * x), 5 * x);
  }
  for (const char* name : {"exp", "exp10", "cos", "cospi", "cosh", "erfc"}) {
    EXPECT_EQ(Apply(name, 0), 1) << name;
    EXPECT_EQ(Apply<float>(FindMathFunction(name)->Quick(), {{0}, {0}})[0], 1) << name;
    EXPECT_EQ(Apply<double>(FindMathFunction(name)->Quick(), {{0}, {0}})[0], 1) << name;
  }
}

TEST(Math, GivesFactorialsAndGammasSpecialValues) {
  float factorial = 1;
  for (int n = 1; n <= 14; factorial *= static_cast<float>(n++))
    EXPECT_EQ(Apply("gamma", static_cast<float>(n)), factorial);
  EXPECT_TRUE(SameBits({Apply("gamma", -0.0f), Apply("gamma", -3), Apply("gamma", -INFINITY),
                        Apply("gamma", -200.5f), Apply("lgamma", 1), Apply("lgamma", 2),
                        Apply("lgamma", -3), Apply("lgamma", -INFINITY)},
                       {-INFINITY, NAN, NAN, -0.0f, 0, 0, INFINITY, INFINITY}));
}

TEST(Math, ChangesOnlyTheFunctionsWithAQuickerFormAndOnlyFrom3_5) {
  for (MathFunction function : support::MathFunctions()) {
    const auto differs = [&]<class T>(T, double ulp) {
      const Arguments<T> in = support::HardArguments<T>(function, 2, 400);
      MathFunction other = function;
      other.tier = ulp;
      const auto bits = [](T x) { return support::CanonicalBits(x); };
      return !std::ranges::equal(Apply(function, in), Apply(other, in), {}, bits, bits);
    };
    for (const double ulp : {0.0, 3.4, 3.5, HUGE_VAL}) {
      EXPECT_EQ(differs(0.0f, ulp) || (function.has_f64 && differs(0.0, ulp)),
                ulp >= 3.5 && function.HasQuickForm())
          << function.name << " " << ulp;
    }
  }
  const Untouchable x({3}), y({3});
  EXPECT_TRUE(Refused(exp({}, x, y, {.ulp = 0.5}), "ulp is 0.5 but must be 1 or more"));
  EXPECT_TRUE(Refused(pow({}, x, x, y, {.ulp = NAN}), "ulp is nan"));
}

TEST(Math, GatesWithTheQuickerSilu) {
  const MathFunction silu = FindMathFunction("silu")->Quick();
  Arguments<float> in = support::HardArguments<float>(silu, 4, 300);
  in.b = Random(1).Floats(std::ssize(in.a), -3, 3);
  std::vector<float> want = Apply(silu, in), y(want.size());
  for (size_t i = 0; i < want.size(); ++i) want[i] *= in.b[i];
  ForEachIsa(1, [&](DeviceRef device) {
    ASSERT_TRUE(Ok(swiglu(device, View(in.a), View(in.b), View(y), {.ulp = 3.5})));
    EXPECT_TRUE(SameBits(y, want));
  });
}

TEST(Math, KeepsSaturatingFunctionsInRange) {
  Random random(1);
  Arguments<float> in = support::HardArguments<float>(*FindMathFunction("tanh"), 1, 5000);
  for (const float x : random.Floats(20000, -20, 20)) in.a.push_back(x);
  std::erase_if(in.a, [](float x) { return !std::isfinite(x); });
  in.b.resize(in.a.size());
  for (const auto& [name, lowest] :
       {std::pair{"tanh", -1}, {"erf", -1}, {"sin", -1}, {"sigmoid", 0}}) {
    for (const MathFunction& function :
         {*FindMathFunction(name), FindMathFunction(name)->Quick()}) {
      const auto [least, most] = std::ranges::minmax(Apply(function, in));
      EXPECT_GE(least, lowest) << name;
      EXPECT_LE(most, 1) << name;
    }
  }
}

TEST(Math, SinCosGivesTheBitsOfSinAndCos) {
  const Arguments<float> in = support::HardArguments<float>(*FindMathFunction("sin"), 3, 500);
  ForEachIsa(1, [&](DeviceRef device) {
    std::vector<float> sine(in.a.size()), cosine = in.a;
    ASSERT_TRUE(Ok(sincos(device, View(cosine), View(sine), View(cosine))));
    EXPECT_TRUE(SameBits(sine, Apply(*FindMathFunction("sin"), in)));
    EXPECT_TRUE(SameBits(cosine, Apply(*FindMathFunction("cos"), in)));
  });
}

template <class T>
void ExpectNumpysRow(const MathFunction& function, uint64_t input, uint64_t output,
                     double tolerance) {
  using Bits = decltype(support::CanonicalBits(T{}));
  const auto x = std::bit_cast<T>(static_cast<Bits>(input));
  const auto want = std::bit_cast<T>(static_cast<Bits>(output));
  const T got = Apply<T>(function, {{x}, {0}})[0];
  EXPECT_LE(UlpError(got, function.Reference(x, T{0})), function.max_ulp)
      << function.name << " " << x;
  // NumPy does not tell zeros apart.
  if (got != want) {
    EXPECT_LE(UlpError(got, decltype(function.Reference(x, x)){want}), tolerance)
        << function.name << " " << x;
  }
}

TEST(MathAtScale, AgreesWithNumpysValidationSet) {
  const char* data = std::getenv("LANEWISE_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "LANEWISE_TEST_DATA is not set";
  int rows = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::string(data) + "/numpy-umath")) {
    if (entry.path().extension() != ".csv") continue;
    std::string name = entry.path().stem();
    name.erase(0, name.rfind('-') + 1);
    if (name.starts_with("arc")) name.erase(1, 2);
    const MathFunction* function = FindMathFunction(name);
    ASSERT_NE(function, nullptr) << name;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with("np.float")) continue;
      std::ranges::replace(line, ',', ' ');
      std::string type;
      uint64_t input = 0, output = 0;
      int tolerance = 0;
      ASSERT_TRUE(std::istringstream(line) >> type >> std::hex >> input >> output >> std::dec >>
                  tolerance)
          << line;
      (type == "np.float32" ? ExpectNumpysRow<float> : ExpectNumpysRow<double>)(*function, input,
                                                                                output, tolerance);
      ++rows;
    }
  }
  EXPECT_EQ(rows, 13181 + 13429);
}

}  // namespace
}  // namespace lanewise::test
