#include "support/arithmetic.h"

#include <algorithm>
#include <cfloat>

#include "ops/gemm_cases.h"

namespace lanewise::test {
namespace {

double Extreme(double a, double b, bool largest) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return (a == b ? std::signbit(b) : a > b) == largest ? a : b;
}

// Rounding these to f32 gives the correctly rounded result.
constexpr std::pair<const char*, double (*)(double, double)> kReferences[] = {
    {"add", [](double a, double b) { return a + b; }},
    {"subtract", [](double a, double b) { return a - b; }},
    {"multiply", [](double a, double b) { return a * b; }},
    {"divide", [](double a, double b) { return a / b; }},
    {"maximum", [](double a, double b) { return Extreme(a, b, true); }},
    {"minimum", [](double a, double b) { return Extreme(a, b, false); }},
    {"leaky_relu", [](double a, double b) { return a < 0 ? a * b : a; }},
    {"relu", [](double a, double) { return a < 0 ? 0 : a; }},
    {"round", [](double a, double) { return std::rint(a); }},
    {"floor", [](double a, double) { return std::floor(a); }},
    {"ceil", [](double a, double) { return std::ceil(a); }},
    {"clip", [](double a, double) { return std::clamp(a, -0.25, 0.5); }}};

void ExpectReference(size_t which, const Typed& a, const Typed& b, uint64_t seed) {
  const auto [name, reference] = kReferences[which];
  const auto call = support::FindArithmetic(name).call;
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
    return call(device, in[0], in[1], y);
  };
  std::vector<double> want = b.BroadcastTo(a.shape).values;
  for (size_t i = 0; i < want.size(); ++i)
    want[i] = RoundTo(a.dtype == LW_F64 ? LW_F64 : LW_F32, reference(a.values[i], want[i]));
  EXPECT_TRUE(SameValues(RunEverywhere({{a, b}, a, op, true, seed}), {a.shape, a.dtype, want}))
      << name;
}

TEST(Arithmetic, IsCorrectlyRoundedWithBroadcasting) {
  ForEachSeed(4 * std::size(kReferences), [](Random& random, uint64_t seed) {
    const lw_dtype dtype = std::array{LW_F32, LW_F64, LW_F16, LW_BF16}[seed % 4];
    Shape shape = RandomShape(random, 0, 2, 4);
    shape.push_back(random.Int(1, seed % 3 == 0 ? 700 : 50));
    ExpectReference(seed / 4, {Array::Uniform(random, shape, -3, 3), dtype},
                    RandomValues(random, RandomBroadcastSource(random, shape), dtype), seed);
  });
}

TEST(Arithmetic, TakesEachPairOfSpecialValues) {
  Array row = {{22},
               {0, 0.5f, 1.5f, 2.5f, 0.49999997f, 8388607.5f, 8388609, FLT_TRUE_MIN, FLT_MAX,
                INFINITY, NAN}};
  for (size_t i = 0; i < 11; ++i) row.values.push_back(-row.values[i]);
  for (size_t which = 0; which < std::size(kReferences); ++which) {
    for (const lw_dtype dtype : {LW_F32, LW_F64})
      ExpectReference(which, {row.BroadcastTo({22, 22}), dtype},
                      {Array{{22, 1}, row.values}, dtype}, which);
  }
}

TEST(Arithmetic, RefusesBoundsThatAreNoRange) {
  const Array x = Array::Filled({3}, 1);
  EXPECT_TRUE(
      Refused(clip({}, x.tensor(), Untouchable({3}), {.min = 1, .max = 0}), "above its max"));
  EXPECT_TRUE(Refused(clip({}, x.tensor(), Untouchable({3}), {.min = NAN}), "is NaN"));
}

}  // namespace
}  // namespace lanewise::test
