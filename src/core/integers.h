// Integer helpers that kernels share. They are always inlined, so that no copy built for a wide
// ISA can reach the linker.
#pragma once

#include <cstdint>

namespace lw_internal {

[[gnu::always_inline]] constexpr int64_t Min(int64_t a, int64_t b) { return a < b ? a : b; }
[[gnu::always_inline]] constexpr int64_t Max(int64_t a, int64_t b) { return a < b ? b : a; }
[[gnu::always_inline]] constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
[[gnu::always_inline]] constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

/// Of two that are not negative.
[[gnu::always_inline]] constexpr int64_t SaturatingProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/// Exchanges the bits of `mask` with those that are `shift` higher.
[[gnu::always_inline]] constexpr uint32_t SwapBits(uint32_t word, uint32_t mask, int shift) {
  const uint32_t differ = (word ^ word >> shift) & mask;
  return word ^ (differ | differ << shift);
}

/// A sum of this many products of bytes, each less a zero point, always fits in i32.
inline constexpr int64_t kProductsInI32 = 33025;

}  // namespace lw_internal
