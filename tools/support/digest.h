#pragma once

#include <bit>
#include <cinttypes>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>

namespace lanewise::support {

/// A float's bits, with all NaNs as one value.
inline uint32_t CanonicalBits(float x) {
  return std::isnan(x) ? 0x7FC00000 : std::bit_cast<uint32_t>(x);
}

/// 64-bit FNV-1a over canonical floats, low byte first.
class Digest {
 public:
  void Add(std::span<const float> values) {
    for (const float value : values) {
      const uint32_t bits = CanonicalBits(value);
      for (int shift = 0; shift < 32; shift += 8) {
        state_ = (state_ ^ ((bits >> shift) & 0xFF)) * 0x100000001B3;
      }
    }
  }

  std::string text() const {
    char digits[17];
    std::snprintf(digits, sizeof digits, "%016" PRIx64, state_);
    return digits;
  }

 private:
  uint64_t state_ = 0xCBF29CE484222325;
};

}  // namespace lanewise::support
