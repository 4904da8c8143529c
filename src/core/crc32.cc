#include "core/crc32.h"

#include <array>
#include <atomic>

#include "core/parallel.h"

namespace lw_internal {
namespace {

constexpr size_t kSlices = 16;

/// Row i holds the remainder of each byte when i zero bytes follow it.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, kSlices> tables = {};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = CrcTimesX(remainder);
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

uint32_t Crc32(const Device& device, const void* data, size_t bytes) {
  // Moving a run's CRC takes as long as a few KiB of it, so each task has one long run.
  const auto count = static_cast<int64_t>(bytes);
  const int64_t tasks = MostTasks(device, count);
  std::atomic<uint32_t> crc = 0;
  ForEachRange(
      device, {count, tasks, CeilDiv(count, tasks)}, [&](int64_t, int64_t begin, int64_t end) {
        crc ^= MoveCrcPast(
            Crc32(static_cast<const char*>(data) + begin, static_cast<size_t>(end - begin)),
            count - end);
      });
  return crc;
}

}  // namespace lw_internal
