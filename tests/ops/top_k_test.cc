#include <algorithm>

#include "ops/gemm_cases.h"

namespace lanewise::test {
namespace {

TEST(TopK, MatchesAStableSort) {
  ForEachSeed(18, [](Random& random, uint64_t seed) {
    constexpr double kSpecials[] = {NAN, -NAN, HUGE_VAL, -HUGE_VAL, 0.0, -0.0, 1, -1};
    const int64_t rows = random.Int(1, 3),
                  length = random.Int(1, seed % 3 == 0   ? 1500
                                         : seed % 3 == 1 ? 200
                                                         : 40),
                  k = seed == 4 ? length
                                : random.Int(1, std::min<int64_t>(length, seed == 6 ? 300 : 18));
    Typed x = RandomValues(random, {rows, length}, kFloatTypes[seed / 6]);
    for (double& value : x.values)
      value = random.Int(0, seed % 4 == 1 ? 1 : 400) == 0 ? kSpecials[random.Int(0, 7)] : value;
    if (seed == 3)
      std::iota(x.values.begin(), x.values.end(), 0);  // Each element beats all before it.
    const bool smallest = seed % 2 == 0, by_columns = seed % 5 == 0;

    Typed indices({rows, k}, LW_I32, {}), values({rows, k}, x.dtype, {});
    const auto is_above = [](double a, double b) { return std::isnan(a) ? !std::isnan(b) : a > b; };
    for (int64_t row = 0; row < rows; ++row) {
      const double* own = &x.values[row * length];
      std::vector<int64_t> order(length);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, [&](int64_t i, int64_t j) {
        if (!is_above(own[i], own[j]) && !is_above(own[j], own[i])) return i < j;
        return smallest ? is_above(own[j], own[i]) : is_above(own[i], own[j]);
      });
      for (const int64_t i : std::span(order).first(k)) {
        indices.values.push_back(static_cast<double>(i));
        values.values.push_back(own[i]);
      }
    }
    const auto turned = [&](const Tensor& t) { return by_columns ? t.transposed() : t; };
    const TopKOptions options = {.axis = by_columns ? 0 : -1, .smallest = smallest};
    const Op find_indices = [&](DeviceRef device, Inputs in, const Tensor& y) {
      return top_k(device, turned(in[0]), nullptr, turned(y), options);
    };
    const Op find_values = [&](DeviceRef device, Inputs in, const Tensor& y) {
      const std::vector<int32_t> places(rows * k);
      const Tensor to = turned(y);
      Mirror on(device);
      return on.Finish(
          top_k(device, turned(in[0]), &to, turned(on(Tensor(places.data(), {rows, k}))), options));
    };
    EXPECT_TRUE(SameValues(
        RunEverywhere({{x}, {Array::Filled({rows, k}, -1), LW_I32}, find_indices, false, seed}),
        indices));
    EXPECT_TRUE(SameValues(
        RunEverywhere({{x}, {Array::Filled({rows, k}, 7), x.dtype}, find_values, false, seed}),
        values));
  });
}

TEST(TopK, RefusesShapesThatDoNotFit) {
  const Untouchable x({2, 5}), many({2, 6}, LW_I32), few({2, 3}, LW_I32), none({2, 0}, LW_I32);
  EXPECT_TRUE(Refused(top_k({}, x, nullptr, many), "k is 6, but the axis of x has 5 elements"));
  EXPECT_TRUE(Refused(top_k({}, x, nullptr, few, {.axis = 0}), "indices is 2x3 but must be 2x5"));
  EXPECT_TRUE(Refused(top_k({}, x, x.get(), few), "values is 2x5 but must be 2x3"));
  EXPECT_TRUE(Ok(top_k({}, x, nullptr, none)));
}

}  // namespace
}  // namespace lanewise::test
