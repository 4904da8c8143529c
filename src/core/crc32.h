// The CRC-32 of zlib and PNG. It is written here so that the library links nothing but libc.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/anywhere.h"
#include "core/device.h"

namespace lw_internal {

uint32_t Crc32(const void* data, size_t bytes);

/// The same, on the device's threads.
uint32_t Crc32(const Device& device, const void* data, size_t bytes);

/// Polynomials are reflected: the highest bit is the constant term.
[[gnu::always_inline]] constexpr uint32_t CrcTimesX(uint32_t a) {
  return a >> 1 ^ (a & 1) * 0xEDB88320;
}

/// A CRC is linear, so that of the whole is the exclusive or of its runs', each moved past the
/// bytes that follow it.
LW_ANYWHERE uint32_t MoveCrcPast(uint32_t crc, int64_t bytes) {
  const auto product = [](uint32_t a, uint32_t b) {
    uint32_t sum = 0;
    for (; b != 0; b <<= 1, a = CrcTimesX(a)) sum ^= (b >> 31) * a;
    return sum;
  };
  // `power` is that of x, to pass one byte at first.
  for (uint32_t power = 0x80000000 >> 8; bytes != 0; bytes >>= 1, power = product(power, power)) {
    if (bytes % 2 != 0) crc = product(crc, power);
  }
  return crc;
}

}  // namespace lw_internal
