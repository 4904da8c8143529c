// Quantised weights, their reference, and running them everywhere.
#pragma once

#include <algorithm>
#include <cmath>

#include "ops/gemm_cases.h"

namespace lanewise::test {

inline constexpr lw_bits kCodings[] = {2, LW_TERNARY, 4, LW_NF4, 8};

/// QLoRA's published table.
inline constexpr double kNf4[] = {-1.0,
                                  -0.6961928009986877,
                                  -0.5250730514526367,
                                  -0.39491748809814453,
                                  -0.28444138169288635,
                                  -0.18477343022823334,
                                  -0.09105003625154495,
                                  0.0,
                                  0.07958029955625534,
                                  0.16093020141124725,
                                  0.24611230194568634,
                                  0.33791524171829224,
                                  0.44070982933044434,
                                  0.5626170039176941,
                                  0.7229568362236023,
                                  1.0};

/// `codes` is [n, k], and the others [n, groups], with one element for each value.
struct Quantized {
  WeightOptions options;
  Typed codes, scales;
  Extra zeros = std::nullopt;

  int64_t n() const { return codes.shape[0]; }
  int64_t k() const { return codes.shape[1]; }
  int width() const { return options.bits & 0xFF; }
  int Code(int64_t row, int64_t col) const {
    return static_cast<int>(codes.values[col * k() + row]);
  }
  float Of(const Typed& table, int64_t row, int64_t col) const {
    return static_cast<float>(table.values[col * table.shape[1] + row / options.group]);
  }

  /// Each row padded to `length`, as bit fields.
  Typed Fields(const Typed& rows, int64_t length, const Shape& shape) const {
    std::vector<double> bytes(Count(shape));
    for (size_t i = 0; i < rows.values.size(); ++i) {
      const size_t bit = (i / rows.shape[1] * length + i % rows.shape[1]) * width();
      bytes[bit / 8] += rows.values[i] * (1 << bit % 8);
    }
    return {shape, LW_U8, bytes};
  }

  Packed Pack(uint64_t seed = 0) const {
    Random random(seed);
    const int64_t groups = scales.shape[1], zero_bytes = (groups * width() + 7) / 8;
    const auto place = [&](Typed table) {
      if (random.Coin()) table.shape = {Count(table.shape)};
      return Place(table, random);
    };
    const GuardedTensor a = Place(
        Fields(codes, groups * options.group, {n(), groups, options.group * width() / 8}), random);
    const GuardedTensor b = place(scales);
    const GuardedTensor c = place(zeros && zeros->dtype == LW_U8
                                      ? Fields(*zeros, zero_bytes * 8 / width(), {n(), zero_bytes})
                                      : zeros.value_or(scales));
    return Packed([&](void* buffer, size_t& bytes, Tensor& packed) {
      return pack_quantized({}, a.tensor(), b.tensor(), zeros ? &c.tensor() : nullptr, k(), buffer,
                            bytes, packed, options);
    });
  }

  Typed Weights() const {
    std::vector<double> weights;
    for (int64_t i = 0; i < k() * n(); ++i) {
      const int64_t row = i / n(), col = i % n();
      const float zero = zeros ? Of(*zeros, row, col) : static_cast<float>(1 << (width() - 1));
      const int code = Code(row, col);
      weights.push_back((options.bits == LW_NF4 ? static_cast<float>(kNf4[code])
                                                : static_cast<float>(code) - zero) *
                        Of(scales, row, col));
    }
    return {{k(), n()}, LW_F32, weights};
  }

  /// The indexes of the outliers in `a`, by the rule in docs/reproducibility.md.
  std::vector<int64_t> Outliers(const Typed& a) const {
    const int64_t block = std::min<int64_t>(options.group, 32);
    std::vector<int64_t> outliers;
    for (int64_t row = 0; row < std::ssize(a.values); row += k()) {
      for (int64_t first = row; first < row + k(); first += block) {
        const int64_t end = std::min(first + block, row + k());
        std::vector<double> peers;
        for (int64_t i = std::max(end - block, row); i < end; ++i) {
          if (a.values[i] != 0) peers.push_back(std::abs(a.values[i]));
        }
        if (peers.empty()) continue;
        std::ranges::sort(peers);
        const double limit = 32 * peers[(peers.size() - 1) / 2];
        const bool tiny =
            std::all_of(a.values.begin() + first, a.values.begin() + end,
                        [&](double x) { return std::abs(x) > limit || std::abs(x) < 0x1p-135; });
        for (int64_t i = first; i < end; ++i) {
          if (std::abs(a.values[i]) > (tiny ? 0 : limit)) outliers.push_back(i);
        }
      }
    }
    return outliers;
  }

  /// The arithmetic that docs/reproducibility.md specifies, in plain scalar code.
  Typed Times(const Typed& a) const {
    const std::vector<int64_t> outliers = Outliers(a);
    Typed rest = a;
    for (const int64_t i : outliers) rest.values[i] = 0;
    Typed sums = TimesRounded(rest);
    const Typed weights = Weights();
    for (const int64_t i : outliers) {
      for (int64_t col = 0; col < n(); ++col) {
        double& sum = sums.values[i / k() * n() + col];
        sum = std::fma(static_cast<float>(a.values[i]),
                       static_cast<float>(weights.values[i % k() * n() + col]),
                       static_cast<float>(sum));
      }
    }
    return sums;
  }

  /// The same with `int8_activations`.
  Typed TimesRounded(const Typed& a) const {
    const int64_t block = std::min<int64_t>(options.group, 32), m = a.shape[0];
    int levels[256];
    for (int code = 0; code < 1 << width(); ++code) {
      levels[code] = options.bits == LW_NF4 ? static_cast<int>(std::lround(127 * kNf4[code]))
                     : zeros                ? code
                                            : code - (1 << (width() - 1));
    }
    std::vector<float> sums(m * n()), chains(n());
    for (int64_t row = 0; row < m; ++row) {
      for (int64_t first = 0; first < k(); first += block) {
        const auto x = std::span(a.values).subspan(row * k() + first, std::min(block, k() - first));
        float scale = 0;
        for (const double value : x)
          scale = std::max(scale, std::abs(static_cast<float>(value)) / 127);
        std::vector<int> q;
        for (const double value : x)
          q.push_back(scale == 0
                          ? 0
                          : static_cast<int>(std::clamp(
                                std::rint(static_cast<float>(value) / scale), -127.0f, 127.0f)));
        if (options.bits == LW_NF4) scale /= 127;
        const auto total = static_cast<float>(std::accumulate(q.begin(), q.end(), 0));
        for (int64_t col = 0; col < n(); ++col) {
          int sum = 0;
          for (int64_t i = 0; i < std::ssize(q); ++i) sum += q[i] * levels[Code(first + i, col)];
          const float centred =
              std::fma(zeros ? -Of(*zeros, first, col) : 0, total, static_cast<float>(sum));
          chains[col] = std::fma(centred, Of(scales, first, col) * scale, chains[col]);
          if ((first + block) % 256 == 0 || first + block >= k())
            sums[row * n() + col] += std::exchange(chains[col], 0);
        }
      }
    }
    return Array{{m, n()}, sums};
  }
};

inline Quantized RandomQuantized(Random& random, lw_bits bits, int64_t group, int64_t k,
                                 int64_t n) {
  const int64_t highest = (1 << (bits & 0xFF)) - 1;
  const Shape groups = {n, (k + group - 1) / group};
  Quantized q = {{.bits = bits, .group = group},
                 RandomIntegers(random, {n, k}, LW_U8, bits == LW_TERNARY ? 1 : 0, highest),
                 RandomValues(random, groups, kFloatTypes[random.Int(0, 2)])};
  const int64_t zeros = bits > 8 ? 0 : random.Int(0, 2);
  if (zeros == 1) q.zeros = RandomIntegers(random, groups, LW_U8, 0, highest);
  if (zeros == 2)
    q.zeros = Typed(Array::Uniform(random, groups, 0, static_cast<float>(highest)), q.scales.dtype);
  return q;
}

inline Typed Dequantized(const Tensor& packed, lw_dtype dtype = LW_F32) {
  const Op op = [&](DeviceRef device, Inputs, const Tensor& y) {
    Mirror on(device);
    return on.Finish(dequantize(device, on(packed), y));
  };
  return RunEverywhere({{},
                        {Array::Filled({packed.shape[0], packed.shape[1]}, 7), dtype},
                        op,
                        false,
                        0,
                        Levels::kBytes});
}

inline Typed Multiplied(const Typed& a, const Tensor& packed, const GemmOptions& options = {},
                        uint64_t seed = 0) {
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& c) {
    Mirror on(device);
    GemmOptions there = options;
    there.bias = on(options.bias);
    there.residual = on(options.residual);
    return on.Finish(gemm(device, in[0], on(packed), c, there));
  };
  Shape shape = a.shape;
  shape.back() = packed.shape[1];
  return RunEverywhere({{a},
                        Array::Filled(shape, NAN),
                        op,
                        false,
                        seed,
                        options.float_activations ? Levels::kFloats : Levels::kBytes});
}

}  // namespace lanewise::test
