// Attention problems, their reference, and running them everywhere.
#pragma once

#include <cfloat>
#include <cmath>

#include "ops/gemm_cases.h"

namespace lanewise::test {

inline constexpr double kHidden = -HUGE_VAL;

/// Every tensor has four axes.
struct Heads {
  Typed q, k, v;
  AttentionOptions options = {};
  Extra mask = std::nullopt, ranges = std::nullopt, query_ranges = std::nullopt;
  lw_dtype y_type = LW_F32;
  Extra sinks = std::nullopt;
  Extra pages = std::nullopt;  // The reference takes neither these nor Q8_0.

  int64_t keys() const { return k.shape[2]; }
  Shape ScoreShape() const { return {q.shape[0], q.shape[1], q.shape[2], keys()}; }

  Typed Run(uint64_t seed = 0) const {
    const Op op = [&](DeviceRef device, Inputs in, const Tensor& y) {
      AttentionOptions all = options;
      all.mask = mask ? &in[3] : nullptr;
      all.key_ranges = ranges ? &in[4] : nullptr;
      all.query_ranges = query_ranges ? &in[5] : nullptr;
      all.sinks = sinks ? &in[6] : nullptr;
      all.pages = pages ? &in[7] : nullptr;
      return attention(device, in[0], in[1], in[2], y, all);
    };
    const Typed none = Array::Filled({}, 0),
                y(Array::Filled({q.shape[0], q.shape[1], q.shape[2],
                                 v.dtype == LW_U8 ? v.shape[3] / 34 * 32 : v.shape[3]},
                                7),
                  y_type);
    return RunEverywhere({{q, k, v, mask.value_or(none), ranges.value_or(none),
                           query_ranges.value_or(none), sinks.value_or(none), pages.value_or(none)},
                          y,
                          op,
                          false,
                          seed});
  }

  /// What is added to each logit: -inf if it is hidden.
  std::vector<double> Added() const {
    std::vector<double> added =
        mask.value_or(Array::Filled({}, 0)).BroadcastTo(ScoreShape()).values;
    for (int64_t i = 0; i < std::ssize(added); ++i) {
      const int64_t key = i % keys(), query = i / keys() % q.shape[2],
                    sequence = i / keys() / q.shape[2] / q.shape[1];
      const auto first = static_cast<int64_t>(ranges ? ranges->values[2 * sequence] : 0);
      const int64_t end = ranges ? static_cast<int64_t>(ranges->values[2 * sequence + 1]) : keys();
      const auto first_query =
          static_cast<int64_t>(query_ranges ? query_ranges->values[2 * sequence] : 0);
      const int64_t query_end =
          query_ranges ? static_cast<int64_t>(query_ranges->values[2 * sequence + 1]) : q.shape[2];
      const int64_t last = query + (options.causal_offset == LW_ALIGN_ENDS ? end - query_end
                                                                           : options.causal_offset);
      if (mask && mask->dtype == LW_BOOL) added[i] = added[i] != 0 ? 0 : kHidden;
      if (query < first_query || query >= query_end || key < first || key >= end ||
          (options.causal && key > last) || (options.window != 0 && key <= last - options.window))
        added[i] = kHidden;
    }
    return added;
  }

  /// The definition, in double precision.
  std::vector<double> Reference() const {
    const int64_t width = q.shape[3], value_width = v.shape[3],
                  rows = q.shape[0] * q.shape[1] * q.shape[2];
    const double scale = std::isnan(options.scale) ? 1 / std::sqrt(width) : options.scale;
    const std::vector<double> added = Added();
    std::vector<double> y(rows * value_width);
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t head = row / q.shape[2] % q.shape[1],
                    sequence = row / q.shape[2] / q.shape[1] % k.shape[0];
      const int64_t first = (sequence * k.shape[1] + head / (q.shape[1] / k.shape[1])) * keys();
      std::vector<double> weights(keys(), kHidden);
      const double sink = sinks ? sinks->values[head] : kHidden, cap = options.soft_cap;
      double max = std::max(sink, -DBL_MAX);
      for (int64_t key = 0; key < keys(); ++key) {
        if (added[row * keys() + key] == kHidden) continue;
        double logit = 0;
        for (int64_t i = 0; i < width; ++i)
          logit += scale * q.values[row * width + i] * k.values[(first + key) * width + i];
        if (cap != 0) logit = cap * std::tanh(logit / cap);
        max = std::max(max, weights[key] = logit + added[row * keys() + key]);
      }
      double sum = std::exp(sink - max);
      for (double& weight : weights) sum += weight = std::exp(weight - max);
      for (int64_t key = 0; key < keys(); ++key) {
        for (int64_t i = 0; weights[key] != 0 && i < value_width; ++i)
          y[row * value_width + i] +=
              weights[key] / sum * v.values[(first + key) * value_width + i];
      }
    }
    return y;
  }

  /// `size` is that of the values.
  void ExpectReference(uint64_t seed = 0, double size = 1) const {
    const std::vector<double> got = Run(seed).values, want = Reference();
    for (size_t i = 0; i < want.size(); ++i)
      ASSERT_NEAR(got[i], want[i], size * (y_type == LW_F32 ? 2e-6 : 4e-3)) << i;
  }
};

inline Heads RandomHeads(Random& random, const Shape& q, int64_t key_heads, int64_t keys,
                         int64_t value_width, lw_dtype dtype = LW_F32) {
  return {RandomValues(random, q, dtype),
          RandomValues(random, {q[0], key_heads, keys, q[3]}, dtype),
          RandomValues(random, {q[0], key_heads, keys, value_width}, dtype)};
}

}  // namespace lanewise::test
