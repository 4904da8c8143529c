#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <stdexcept>

#include "ops/rans_cases.h"

namespace lanewise::test {
namespace {

void Require(bool condition) {
  if (!condition) throw std::out_of_range("bad stream");
}

struct Source {
  std::span<const uint8_t> bytes;

  uint64_t Take(size_t count) {
    Require(count <= bytes.size());
    uint64_t value = 0;
    for (size_t i = 0; i < count; ++i) value |= uint64_t{bytes[i]} << 8 * i;
    bytes = bytes.subspan(count);
    return value;
  }

  uint64_t Varint(int unit, int most) {
    const int bits = 8 * unit - 1;
    uint64_t value = 0;
    for (int i = 0;; ++i) {
      const uint64_t part = Take(unit);
      Require(i < most && (i == 0 || part != 0));
      value |= part % (1 << bits) << bits * i;
      if (part >> bits == 0) return value;
    }
  }
};

struct Owner {
  int64_t symbol;  // For an escape, the first of the span; in version 1, the origin.
  int64_t slots, below;
  bool escapes;
  int64_t span = 0;
};

Owner OwnerInTable(uint64_t, const Passage& p, int64_t i, int64_t slot) {
  const int32_t row = p.indexes[i];
  const int32_t* cdf = &p.cdfs[row * p.length];
  const int64_t unit = 1 << (20 - p.precision);
  int64_t bin = 0;
  while (cdf[bin + 1] * unit <= slot) ++bin;
  const bool escapes = bin == p.sizes[row] - 2;
  return {p.offsets[row] + (escapes ? 0 : bin), (cdf[bin + 1] - cdf[bin]) * unit,
          slot - cdf[bin] * unit, escapes, p.sizes[row] - 2};
}

float Unit(uint64_t version, bool gaussian) {
  return version == 1 ? 1 : gaussian ? 0x1.34a9f2p-3f : 0x1.eb254ap-6f;
}

float Polynomial(uint64_t version, bool gaussian, float a) {
  if (version == 2) {
    return gaussian ? (((a + 0x1.52fd44p-1f) * a + 0x1.eadb14p-1f) * a + 0x1.525baap-2f) * a + 1
                    : (((a + 0x1.7965c6p+0f) * a + 0x1.167092p+1f) * a + 0x1.0ade16p+1f) * a + 1;
  }
  constexpr float kGaussian[] = {0x1.988368p-5,  0x1.5a5fcep-6,  0x1.ad9ae4p-9,
                                 0x1.3ecc1cp-15, 0x1.9a1fc4p-15, 0x1.693f3cp-18};
  constexpr float kLogistic[] = {0x1p-4,         0x1p-9,         0x1.555556p-15,
                                 0x1.555556p-21, 0x1.111112p-27, 0x1.6c16c2p-34};
  const float* c = gaussian ? kGaussian : kLogistic;
  const float b = a * a;
  return ((1 + c[0] * a) + b * (c[1] + c[2] * a)) + (b * b) * ((c[3] + c[4] * a) + c[5] * b);
}

int64_t G(uint64_t version, bool gaussian, float edge, float mean, float scale, float width) {
  const float z = (edge - mean) * (Unit(version, gaussian) / scale);
  float q = Polynomial(version, gaussian, std::min(std::abs(z), 16.0f));
  for (int i = 0; i < 4; ++i) q *= q;
  const float t = std::rint(width / (gaussian ? q + q : q + 1));
  return static_cast<int64_t>(z < 0 ? t : width - t);
}

Owner OwnerInMixture(uint64_t version, const Passage& p, int64_t i, int64_t slot) {
  float means[8], scales[8], widths[8], sum = 0;
  const int64_t count = p.components;
  for (int64_t k = 0; k < count; ++k) {
    means[k] = std::clamp(p.means[k * p.count() + i], -0x1p22f, 0x1p22f);
    scales[k] = std::clamp(p.scales[k * p.count() + i], 0x1p-8f, 0x1p16f);
    sum += widths[k] = std::min(p.weights[k * p.count() + i], 0x1p100f);
  }
  if (version == 1 && slot >= (1 << 20) - 16)
    return {static_cast<int64_t>(means[0]), 16, slot % 16, true};
  if (sum < 0x1p-100f) {
    std::fill_n(widths, count, 1);
    sum = static_cast<float>(count);
  }
  const bool gaussian = p.family == LW_GAUSSIAN;
  const float spread = std::clamp(*std::min_element(scales, scales + count) - 0.25f, 0.0f, 8.0f);
  const float pairs = (0x1p19f - 13) - (version == 1 ? 0 : 128 * spread);
  int64_t owned = 0, first = INT32_MAX, last = INT32_MIN;
  for (int64_t k = 0; k < count; ++k) {
    widths[k] = 2 * std::rint(count == 1 ? pairs : widths[k] * (pairs / sum));
    if (widths[k] == 0) continue;
    owned += static_cast<int64_t>(widths[k]);
    const float reach = (gaussian ? 0.6875f : 0.390625f) / (Unit(version, gaussian) / scales[k]);
    first = std::min(first, static_cast<int64_t>(means[k] - reach));
    last = std::max(last, static_cast<int64_t>(means[k] + reach));
  }
  if (version == 2 && slot >= owned)
    return {first, (1 << 20) - owned, slot - owned, true, last - first + 1};
  const auto g = [&](int64_t k, int64_t s, float half) {
    return G(version, gaussian, static_cast<float>(s) + half, means[k], scales[k], widths[k]);
  };

  int64_t own = 0;
  while (static_cast<float>(slot) >= widths[own]) {
    slot -= static_cast<int64_t>(widths[own]);
    Require(++own < count);
  }
  int64_t s = -(1 << 23);
  for (int64_t step = 1 << 23; step > 0; step /= 2) s += g(own, s + step, -0.5f) <= slot ? step : 0;
  Owner owner = {s, 0, slot - g(own, s, -0.5f), false};
  for (int64_t k = 0; k < count; ++k) {
    const int64_t slots = g(k, s, 0.5f) - g(k, s, -0.5f);
    owner.slots += slots;
    owner.below += k < own ? slots : 0;
  }
  return owner;
}

int32_t DecodeOne(uint64_t version, const Passage& p, int64_t i, uint64_t& x, Source& words) {
  const auto refill = [&] {
    while (x < 1 << 24) x = x << 16 | words.Take(2);
  };
  const auto take = [&](int bits) {
    int64_t value = 0;
    for (int done = 0; done < bits; done += 16, refill()) {
      const int count = std::min(bits - done, 16);
      value += static_cast<int64_t>(x % (1 << count)) << done;
      x >>= count;
    }
    return value;
  };
  const Owner owner = (p.family == LW_TABLES ? OwnerInTable : OwnerInMixture)(
      version, p, i, static_cast<int64_t>(x % (1 << 20)));
  x = owner.slots * (x >> 20) + owner.below;
  refill();
  if (!owner.escapes) return static_cast<int32_t>(owner.symbol);
  int64_t d = version == 1 ? static_cast<int64_t>(words.Varint(2, 3)) : take(4);
  Require(d >> 32 == 0);
  if (version == 2 && d == 15)
    return static_cast<int32_t>(
        owner.symbol + take(static_cast<int>(std::bit_width(static_cast<uint64_t>(owner.span)))));
  if (version == 2 && d >= 7) d = (7 + take(4 * static_cast<int>(d - 6))) % (int64_t{1} << 32);
  const int64_t end = owner.symbol + (version == 1 ? 0 : owner.span);
  return static_cast<int32_t>(d % 2 == 0 ? end + d / 2 : owner.symbol - (d + 1) / 2);
}

/// Reads a chunk's states, and returns its words.
Source OpenChunk(uint64_t version, Source& in, std::vector<uint64_t>& states) {
  const uint64_t length = in.Varint(1, 8),
                 bytes = version == 1 ? 2 * length + 5 * states.size() : length;
  Require(bytes <= in.bytes.size());
  Source chunk = {in.bytes.first(bytes)};
  in.bytes = in.bytes.subspan(bytes);
  uint64_t byte = 1;  // Its highest one marks the end of its bits.
  const auto take = [&](uint64_t bits) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < bits; ++i, byte /= 2) {
      if (byte == 1) byte = 256 + chunk.Take(1);
      value += byte % 2 << i;
    }
    return value;
  };
  for (uint64_t& state : states) {
    const uint64_t bits = version == 1 ? 0 : 24 + take(4);
    state = version == 1 ? chunk.Take(5) : (uint64_t{1} << bits) + take(bits);
    Require(state >= 1 << 24);
  }
  Require(std::has_single_bit(byte));
  return chunk;
}

Symbols DecodeOrThrow(Source in, const Message& message) {
  std::vector<std::pair<const Passage*, int64_t>> places;
  for (const Passage& passage : message) {
    for (int64_t i = 0; i < passage.count(); ++i) places.emplace_back(&passage, i);
  }
  const uint64_t n = places.size();
  const uint64_t version = in.Take(1), tag = version == 1 ? 0 : in.Take(1);
  Require((version == 1 || version == 2) && in.Varint(1, 8) == n);
  const uint64_t layout = n == 0 ? 0 : in.Take(1), states = 1 << layout % 8;
  const uint64_t chunk = layout < 8 ? n : uint64_t{1} << layout / 8;
  Require(n == 0 ||
          (states <= 32 && states < 2 * n && (layout < 8 || (chunk >= 256 && chunk < n))));
  auto checksum = static_cast<uint32_t>(n == 0 ? 0 : in.Take(4) - tag);
  Symbols symbols;
  for (uint64_t first = 0; first < n; first += chunk) {
    const uint64_t count = std::min(chunk, n - first);
    std::vector<uint64_t> x(std::min(states, count));
    Source words = OpenChunk(version, in, x);
    for (uint64_t i = 0; i < count; ++i) {
      symbols.push_back(DecodeOne(version, *places[first + i].first, places[first + i].second,
                                  x[i % states], words));
      uint32_t h = (static_cast<uint32_t>(symbols.back()) ^
                    static_cast<uint32_t>(symbols.size()) * 0x9E3779B1) *
                   0x85EBCA6B;
      h = (h ^ h >> 15) * 0xC2B2AE35;
      checksum -= h ^ h >> 16;
    }
    Require(words.bytes.empty() && std::ranges::count(x, 1 << 24) == std::ssize(x));
  }
  Require(checksum == 0 && in.bytes.empty());
  return symbols;
}

}  // namespace

std::optional<Symbols> DecodePlainly(const Bytes& stream, const Message& message) {
  try {
    return DecodeOrThrow({stream}, message);
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

Passage RandomMixture(Random& random, lw_rans_family family, int64_t components, int64_t count,
                      double low, double high) {
  Passage p = {family, Symbols(count), components};
  p.means = p.scales = p.weights = std::vector<float>(components * count);
  for (int64_t i = 0; i < count; ++i) {
    const double scale = low * std::pow(high / low, random.Double(0, 1)),
                 centre = static_cast<double>(random.Int(-9, 9));
    double total = 0;
    for (int64_t at = i; at < components * count; at += count) {
      p.scales[at] = static_cast<float>(scale * random.Double(1, 1.3));
      p.means[at] = static_cast<float>(centre + scale * random.Double(-1, 1));
      total += p.weights[at] = random.Float(0.01f, 1);
    }
    int64_t at = i;
    for (double pick = random.Double(0, total);
         (pick -= p.weights[at]) > 0 && at + count < components * count;)
      at += count;
    const double u = random.Double(1e-12, 1);
    const double z = family == LW_LOGISTIC ? std::log(u / (1 - u))
                                           : std::sqrt(-2 * std::log(u)) *
                                                 std::cos(random.Double(0, 2 * std::numbers::pi));
    p.symbols[i] = static_cast<int32_t>(std::lround(p.means[at] + z * p.scales[at]));
  }
  return p;
}

Passage RandomTables(Random& random, int64_t count) {
  Passage p = {.family = LW_TABLES,
               .symbols = {},
               .precision = static_cast<int>(random.Int(1, 20)),
               .length = random.Int(2, 70)};
  const int64_t rows = random.Int(1, 5), total = 1 << p.precision;
  p.cdfs.assign(rows * p.length, -1);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t size = p.sizes.emplace_back(random.Int(2, p.length));
    p.offsets.push_back(static_cast<int32_t>(random.Int(-40, 40)));
    int32_t* cdf = &p.cdfs[row * p.length];
    for (int64_t i = 0; i < size; ++i)
      cdf[i] = static_cast<int32_t>(i == 0 ? 0 : i == size - 1 ? total : random.Int(0, total - 1));
    std::sort(cdf, cdf + size);
  }
  for (int64_t i = 0; i < count; ++i) {
    const int32_t row = p.indexes.emplace_back(random.Int(0, rows - 1));
    p.symbols.push_back(static_cast<int32_t>(p.offsets[row] + random.Int(-1, p.sizes[row] - 1)));
  }
  return p;
}

Message ClampedMessage() {
  constexpr float kMeans[] = {3, 5e6f, -5e6f, 0x1p22f, 1e30f, -INFINITY};
  constexpr float kScales[] = {2, 40000, 65536, 2.5e5f, 1e30f, INFINITY};
  Random random(8);
  Message message;
  for (const int64_t components : {1, 2, 3, 8}) {
    Passage p = {components % 2 == 1 ? LW_GAUSSIAN : LW_LOGISTIC, Symbols(60), components};
    for (int64_t i = 0; i < components * p.count(); ++i) {
      p.means.push_back(kMeans[random.Int(0, 5)]);
      p.scales.push_back(kScales[random.Int(0, 5)]);
      p.weights.push_back(static_cast<float>(random.Int(0, 3)));
    }
    for (int32_t& symbol : p.symbols) {
      const int64_t centre = random.Int(-1, 1) * (1 << 22);
      symbol = static_cast<int32_t>(centre + random.Int(-200000, 200000));
    }
    message.push_back(p);
  }
  return message;
}

Bytes FrozenStream(const char* name) {
  std::ifstream file(std::filesystem::path(LW_FROZEN_DIR) / name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

double IdealLength(const Passage& p) {
  const auto tail = [&](double z) {
    return p.family == LW_GAUSSIAN ? std::erfc(z / std::numbers::sqrt2) / 2 : 1 / (1 + std::exp(z));
  };
  double bits = 0;
  for (int64_t i = 0; i < p.count(); ++i) {
    double mass = 0, total = 0;
    for (int64_t at = i; at < p.components * p.count(); at += p.count()) {
      const double distance = std::abs(p.symbols[i] - static_cast<double>(p.means[at]));
      mass += p.weights[at] *
              (tail((distance - 0.5) / p.scales[at]) - tail((distance + 0.5) / p.scales[at]));
      total += p.weights[at];
    }
    bits -= std::log2(mass / total);
  }
  return bits;
}

}  // namespace lanewise::test
