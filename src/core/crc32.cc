#include "core/crc32.h"

#include <array>

namespace lw_internal {
namespace {

constexpr size_t kSlices = 16;

/// Row i holds the remainder of each byte when i zero bytes follow it.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, kSlices> tables = {};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder & 1) * 0xEDB88320;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

uint32_t Crc32(const void* data, size_t bytes) {
  const auto* next = static_cast<const uint8_t*>(data);
  uint32_t crc = 0xFFFFFFFF;
  for (; bytes >= kSlices; bytes -= kSlices, next += kSlices) {
    uint32_t sum = 0;
    // The bytes that wait for the last remainder come last.
#pragma GCC unroll 16
    for (size_t after = 0; after < kSlices; ++after) {
      const size_t i = kSlices - 1 - after;
      sum ^= kTables[after][next[i] ^ (i < 4 ? (crc >> 8 * i) & 0xFF : 0)];
    }
    crc = sum;
  }
  for (; bytes > 0; --bytes, ++next) crc = (crc >> 8) ^ kTables[0][*next ^ (crc & 0xFF)];
  return ~crc;
}

}  // namespace lw_internal
