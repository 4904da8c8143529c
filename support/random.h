#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace lanewise::support {

/// Seeded values that are the same on every platform. The standard fixes its engines but not its
/// distributions, so those are written here.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// From `low` to `high`, both included.
  int64_t Int(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }

  bool Coin() { return Int(0, 1) == 1; }

  double Double(double low, double high) {
    const double unit = static_cast<double>(engine_() >> 11) * 0x1p-53;
    return low + unit * (high - low);
  }

  float Float(float low, float high) { return static_cast<float>(Double(low, high)); }

  /// As likely in any binade as in another, from 2^`lowest` up to twice 2^`highest`.
  template <class T = double>
  T InBinades(int lowest, int highest) {
    const auto exponent = static_cast<int>(Int(lowest, highest));
    return std::ldexp(static_cast<T>(Double(1, 2)), exponent);
  }

  std::vector<float> Floats(int64_t count, float low, float high) {
    std::vector<float> values(static_cast<size_t>(count));
    for (float& value : values) value = Float(low, high);
    return values;
  }

  template <class T>
  void Shuffle(std::span<T> values) {
    for (size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[engine_() % i]);
  }

  /// Any bit pattern, so every exponent is as likely as any other.
  float AnyFloat() { return std::bit_cast<float>(static_cast<uint32_t>(engine_())); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace lanewise::support
