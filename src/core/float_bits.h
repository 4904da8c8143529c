// Tests on float options. They run in the caller's float mode, where comparing could trap or take
// a subnormal for zero, so they look at bits.
#pragma once

#include <bit>
#include <cstdint>

namespace lw_internal {

constexpr uint32_t MagnitudeBits(float x) { return std::bit_cast<uint32_t>(x) & 0x7FFFFFFF; }
constexpr bool IsZero(float x) { return MagnitudeBits(x) == 0; }
constexpr bool IsOne(float x) { return std::bit_cast<uint32_t>(x) == 0x3F800000; }
constexpr bool IsFinite(float x) { return MagnitudeBits(x) < 0x7F800000; }
constexpr bool IsNegative(float x) { return std::bit_cast<uint32_t>(x) > 0x80000000; }

}  // namespace lw_internal
