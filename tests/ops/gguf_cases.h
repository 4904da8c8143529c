// GGUF's formats, read field by field as their structs declare them.
#pragma once

#include "ops/quantized_cases.h"
#include "support/gguf.h"

namespace lanewise::test {

using support::GgufFormat, support::kGgufFormats;

/// One weight, which is d * scale * level + offset.
struct GgufWeight {
  float d;
  int level, scale = 1;
  std::optional<float> offset = std::nullopt;

  float value() const {
    const float product = d * static_cast<float>(scale) * static_cast<float>(level);
    return offset ? product + *offset : product;
  }
};

inline GgufWeight ReadWeight(lw_bits format, const uint8_t* b, int i) {
  constexpr int kIq4[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  constexpr int kFp4[] = {0, 1, 2, 3, 4, 6, 8, 12};
  const auto half = [&](int at) { return static_cast<float>(Decode(LW_F16, b + at)); };
  const auto signed_byte = [&](int at) { return (b[at] ^ 128) - 128; };
  const auto nibble = [&](int at) { return b[at + i / 32 * 16 + i % 16] >> i % 32 / 16 * 4 & 15; };
  const auto fifth = [&](int at) { return (b[at + i / 8] >> i % 8 & 1) << 4; };
  const auto pair = [&](int at) { return b[at + i / 128 * 32 + i % 32] >> i % 128 / 32 * 2 & 3; };
  const auto plane = [&](int at) { return b[at + i % 32] >> i / 32 & 1; };
  const auto k_quant = [&](int at, int high) -> GgufWeight {
    const int j = i / 32;
    const uint8_t* s = b + 4;
    const int scale = j < 4 ? s[j] & 63 : (s[j + 4] & 15) | s[j - 4] >> 6 << 4,
              min = j < 4 ? s[j + 4] & 63 : s[j + 4] >> 4 | s[j] >> 6 << 4;
    return {half(0), (b[at + i / 64 * 32 + i % 32] >> j % 2 * 4 & 15) + high, scale,
            -half(2) * static_cast<float>(min)};
  };
  const int g = i / 16;
  switch (format) {
    case LW_Q4_0:
      return {half(0), nibble(2) - 8};
    case LW_Q4_1:
      return {half(0), nibble(4), 1, half(2)};
    case LW_Q5_0:
      return {half(0), nibble(6) + fifth(2) - 16};
    case LW_Q5_1:
      return {half(0), nibble(8) + fifth(4), 1, half(2)};
    case LW_Q8_0:
      return {half(0), signed_byte(2 + i)};
    case LW_Q2_K:
      return {half(80), pair(16), b[g] & 15, -half(82) * static_cast<float>(b[g] >> 4)};
    case LW_Q3_K:
      return {half(108), pair(32) - (plane(0) != 0 ? 0 : 4),
              ((b[96 + g % 8] >> g / 8 * 4 & 15) | (b[104 + g % 4] >> g / 4 * 2 & 3) << 4) - 32};
    case LW_Q4_K:
      return k_quant(16, 0);
    case LW_Q5_K:
      return k_quant(48, 16 * plane(16));
    case LW_Q6_K:
      return {half(208), (b[i / 128 * 64 + i % 64] >> i % 128 / 64 * 4 & 15) + 16 * pair(128) - 32,
              signed_byte(192 + g)};
    case LW_IQ4_NL:
      return {half(0), kIq4[nibble(2)]};
    case LW_IQ4_XS:
      return {
          half(0), kIq4[nibble(8)],
          ((b[4 + i / 64] >> i / 32 % 2 * 4 & 15) | (b[2 + i / 128] >> i / 32 % 4 * 2 & 3) << 4) -
              32};
    case LW_TQ2_0:
      return {half(64), pair(0) - 1};
    default:
      return {std::ldexp(1.0f, b[0] - 128), kFp4[nibble(1) % 8] * (nibble(1) < 8 ? 1 : -1)};
  }
}

struct Gguf {
  GgufFormat format;
  support::Buffer data;

  Gguf(Random& random, const GgufFormat& f, int64_t k, int64_t n)
      : format(f), data(RandomGguf(random, f, k, n)) {}

  int64_t n() const { return data.shape[0]; }
  int64_t k() const { return data.shape[1] / format.bytes * format.length; }
  Typed Bytes() const { return {{n(), data.shape[1]}, LW_U8, data.Doubles()}; }

  GgufWeight At(int64_t row, int64_t col) const {
    return ReadWeight(format.bits,
                      &data.as<uint8_t>()[col * data.shape[1] + row / format.length * format.bytes],
                      static_cast<int>(row % format.length));
  }

  Packed Pack() const {
    return Packed([&](auto&&... to) { return from_gguf({}, data, format.bits, to...); });
  }

  Typed Weights() const {
    std::vector<double> weights(k() * n());
    for (int64_t i = 0; i < k() * n(); ++i) weights[i] = At(i / n(), i % n()).value();
    return {{k(), n()}, LW_F32, weights};
  }

  /// The arithmetic that docs/reproducibility.md specifies, in plain scalar code.
  Typed Times(const Typed& a) const {
    const Quantized blocks = {{}, {{0, k()}, LW_U8, {}}, Array::Filled({}, 0)};
    const std::vector<int64_t> outliers = blocks.Outliers(a);
    std::vector<float> rest = a.Floats().values, sums(a.shape[0] * n());
    for (const int64_t i : outliers) rest[i] = 0;
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      float chain = 0;
      for (int64_t first = 0; first < k(); first += 32) {
        chain = AddBlock(&rest[i / n() * k() + first], first, i % n(), chain);
        if (first % 256 == 224 || first + 32 == k()) sums[i] += std::exchange(chain, 0);
      }
    }
    for (const int64_t i : outliers) {
      for (int64_t col = 0; col < n(); ++col) {
        float& sum = sums[i / k() * n() + col];
        sum = std::fma(static_cast<float>(a.values[i]), At(i % k(), col).value(), sum);
      }
    }
    return Array{{a.shape[0], n()}, sums};
  }

 private:
  float AddBlock(const float* x, int64_t first, int64_t col, float chain) const {
    const bool halves = format.bits == LW_Q2_K || format.bits == LW_Q3_K || format.bits == LW_Q6_K;
    const int centre = format.bits == LW_Q5_1 || format.bits == LW_Q5_K ? 16 : 0;
    float scale = 0;
    for (int i = 0; i < 32; ++i) scale = std::max(scale, std::abs(x[i]) / 127);
    int sum = 0, totals[2] = {};
    for (int i = 0; i < 32 && scale != 0; ++i) {
      const GgufWeight w = At(first + i, col);
      const auto code = static_cast<int>(std::rint(x[i] / scale));
      sum += code * (w.level - centre) * (halves ? w.scale : 1);
      totals[halves ? i / 16 : 0] += code;
    }
    const GgufWeight w = At(first, col);
    const float factor = w.d * static_cast<float>(halves ? 1 : w.scale);
    chain = std::fma(static_cast<float>(sum), factor * scale, chain);
    for (int64_t g = 0; w.offset && g < (halves ? 2 : 1); ++g) {
      const float offset =
          std::fma(factor, static_cast<float>(centre), At(first + 16 * g, col).offset.value_or(0));
      chain = std::fma(offset, scale * static_cast<float>(totals[g]), chain);
    }
    return chain;
  }
};

}  // namespace lanewise::test
