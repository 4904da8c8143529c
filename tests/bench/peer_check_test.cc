// The check that a peer's output must pass before it is timed. The peer here is lanewise itself,
// with a planted error.
#include <gtest/gtest.h>

#include <cmath>

#include "bench/outputs.h"

namespace lanewise::bench {
namespace {

/// Whether the check accepts our own output, after `change` has been applied to its last element.
bool Accepts(const std::string& op, const char* shape, double (*change)(double),
             bool through_f32 = false) {
  const Case c = ParseShape(FindOp(op), shape)[0];
  const Instance instance = c.op->describe(c).instantiate();
  const Buffer& output = instance.output;
  instance.prepare({})({});
  const std::vector<char> right(output.as<char>().begin(), output.as<char>().end());
  Run run = [&] {
    std::ranges::copy(right, output.as<char>().begin());
    const auto plant = [&]<class T>(T& last) { last = static_cast<T>(change(last)); };
    if (output.dtype == LW_F32) plant(output.as<float>().back());
    if (output.dtype == LW_F64) plant(output.as<double>().back());
    if (output.dtype == LW_I32) plant(output.as<int32_t>().back());
    if (output.dtype == LW_I8) plant(output.as<int8_t>().back());
  };
  const auto any = [&](auto&) { return run; };
  const Peer peer = {.name = "planted",
                     .version = "",
                     .gemm = any,
                     .tokens = any,
                     .attention = any,
                     .conv = any,
                     .rans = any,
                     .rows = any,
                     .math = [&](auto&) { return Rival{run, {1}}; },
                     .sums_through_f32 = through_f32};
  try {
    return CheckedRun(peer, instance, output.Doubles()) != nullptr;
  } catch (const std::runtime_error& error) {
    EXPECT_TRUE(std::string_view(error.what()).starts_with("planted disagrees at element"));
    return false;
  }
}

TEST(PeerCheck, AcceptsRoundingButNotOneWrongElement) {
  using Change = double (*)(double);
  const Change same = [](double x) { return x; };
  const Change rounded = [](double x) -> double {
    return std::nextafter(static_cast<float>(x), 0.0f);
  };
  const Change one_more = [](double x) { return x + 1; };
  const struct {
    const char *op, *shape;
    Change fine, wrong;
  } cases[] = {
      {"gemm", "5x7x300", rounded, [](double x) { return x + 1e-3; }},
      {"gemm_f64", "5x7x300", same, [](double x) { return x + 1e-11; }},
      {"gemm_i8", "5x7x300", same, one_more},
      {"conv2d", "5x5x8x8x3", same, one_more},
      {"conv2d", "5x5x8x8x3,i8", one_more, [](double x) { return x + 2; }},
      {"rans_decode", "100x1", same, one_more},
      {"softmax", "3x1000", rounded, [](double x) { return x * 1.0001; }},
      {"log_softmax", "3x1000", rounded, [](double x) { return x + 1e-3; }},
      {"layer_norm", "3x768", rounded, [](double x) { return x + 1e-4; }},
      {"rope", "3x2x64", rounded, [](double x) { return x + 0.1; }},
      {"swiglu", "3x100", rounded, [](double x) { return x + 1e-3; }},
      {"top_k", "3x100x5", same, one_more},
      {"attention", "2x1x100x32,bykey", rounded, [](double x) { return x + 0.1; }},
      {"exp", "100000", rounded, [](double x) { return x * (1 + 4 * FLT_EPSILON); }},
      {"exp", "16,f64", same, [](double x) { return x * (1 + 4 * DBL_EPSILON); }},
      {"sincos", "16", rounded, [](double x) { return -x; }},
      {"log", "16", rounded, [](double) -> double { return NAN; }},
      {"pow", "16", rounded, [](double) -> double { return INFINITY; }},
  };
  for (const auto& [op, shape, fine, wrong] : cases) {
    EXPECT_TRUE(Accepts(op, shape, fine)) << op << "/" << shape;
    EXPECT_FALSE(Accepts(op, shape, wrong)) << op << "/" << shape;
  }
}

TEST(PeerCheck, AcceptsSumsRoundedToF32OnlyFromAPeerThatSaysSo) {
  const auto rounded = [](double x) -> double { return static_cast<float>(x); };
  const char* deep = "1x1x99999";  // Its sum is near 2^28.
  EXPECT_FALSE(Accepts("gemm_i8", deep, rounded));
  EXPECT_TRUE(Accepts("gemm_i8", deep, rounded, true));
  EXPECT_FALSE(
      Accepts("gemm_i8", deep, [](double x) { return static_cast<float>(x) + 1.0; }, true));
}

TEST(PeerCheck, RefusesAPeerThatWritesNothing) {
  const Case c = ParseShape(FindOp("gemm"), "2x2x2")[0];
  const Instance instance = c.op->describe(c).instantiate();
  instance.prepare({})({});
  const Peer idle = {
      .name = "idle", .version = "", .gemm = [](auto&) -> bench::Run { return [] {}; }};
  EXPECT_THROW(CheckedRun(idle, instance, instance.output.Doubles()), std::runtime_error);
}

}  // namespace
}  // namespace lanewise::bench
