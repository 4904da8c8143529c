#include "ops/attention/mask.h"

#include <cstring>

namespace lw_internal::attention {
namespace {

/// An element's bits, repeated to fill a word.
struct Patterns {
  uint64_t hides, shows;
};

Patterns PatternsOf(lw_dtype dtype) {
  if (dtype == LW_BOOL) return {0, 0x0101010101010101};
  if (dtype == LW_F32) return {0xFF800000FF800000, 0};
  return {dtype == LW_F16 ? 0xFC00FC00FC00FC00 : 0xFF80FF80FF80FF80, 0};
}

/// How many of `count` elements of `size` bytes hold the pattern, from `at` on; or if `kDirection`
/// is -1, before `at`.
template <int kDirection>
int64_t CountAlike(const char* at, int64_t size, int64_t count, uint64_t pattern) {
  const auto place = [&](int64_t offset, int64_t bytes) {
    return kDirection > 0 ? at + offset : at - offset - bytes;
  };
  // In lines of a fixed size, which compilers vectorise.
  constexpr int64_t kLine = 64;
  int64_t offset = 0;
  for (; offset + kLine <= count * size; offset += kLine) {
    uint64_t differences = 0;
#pragma GCC unroll 8
    for (int64_t i = 0; i < kLine; i += 8) {
      uint64_t word = 0;
      std::memcpy(&word, place(offset, kLine) + i, sizeof word);
      differences |= word ^ pattern;
    }
    if (differences != 0) break;
  }
  // Every element starts at the same point of the pattern.
  const auto is_alike = [&](int64_t byte) {
    const int64_t within = (kDirection > 0 ? byte : -1 - byte) & (size - 1);
    return static_cast<uint8_t>(*place(byte, 1)) == static_cast<uint8_t>(pattern >> 8 * within);
  };
  while (offset < count * size && is_alike(offset)) ++offset;
  return offset / size;
}

}  // namespace

Sight SightThrough(const tile::Matrix& row, Range keys) {
  if (!row.has_dense_rows()) return {keys, true};
  const Patterns patterns = PatternsOf(row.dtype);
  const int64_t size = row.element();
  keys.first += CountAlike<1>(row.At(0, keys.first), size, keys.end - keys.first, patterns.hides);
  keys.end -= CountAlike<-1>(row.At(0, keys.end), size, keys.end - keys.first, patterns.hides);
  const int64_t count = keys.end - keys.first;
  return {keys, CountAlike<1>(row.At(0, keys.first), size, count, patterns.shows) != count};
}

}  // namespace lw_internal::attention
