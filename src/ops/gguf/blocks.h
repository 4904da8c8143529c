// Moving one block between GGUF's order and a panel, and rounding one to Q8_0, on every device.
#pragma once

#include <cstring>

#include "core/nest.h"
#include "tile/gguf/column.h"
#include "tile/matrix.h"

namespace lw_internal::gguf {

using tile::gguf::Column;

/// Bit 4 q + i of a word moves to 8 i + q, or with `undo` back. That rotates the five bits of its
/// index, which four exchanges do.
LW_ANYWHERE uint32_t DealBits(uint32_t word, bool undo) {
  if (undo)
    return SwapBits(
        SwapBits(SwapBits(SwapBits(word, 0x0000F0F0, 12), 0x00CC00CC, 6), 0x0A0A0A0A, 3),
        0x22222222, 1);
  return SwapBits(SwapBits(SwapBits(SwapBits(word, 0x22222222, 1), 0x0A0A0A0A, 3), 0x00CC00CC, 6),
                  0x0000F0F0, 12);
}

/// `bytes` is a dense block. Packing returns whether its scales are finite.
template <bool kPacks>
LW_ANYWHERE bool MoveBlock(const Column& column, char* bytes) {
  const Format& f = column.f;
  const auto move = [&](int first, int end, auto unit) __attribute__((always_inline)) {
    constexpr int kUnit = sizeof unit;
    char* packed = column.block + 16 * first + kUnit * column.col;
    for (int byte = first; byte < end; byte += kUnit, packed += 16 * kUnit)
      kPacks ? std::memcpy(packed, bytes + byte, kUnit) : std::memcpy(bytes + byte, packed, kUnit);
  };
  f.unit == 1 ? move(0, f.words, uint8_t{}) : move(0, f.words, uint16_t{});
  const int words_end = f.words_end < f.bytes ? f.words_end : f.bytes;
  move(f.words, words_end, uint32_t{});
  move(words_end, f.bytes, uint16_t{});
  if (f.deals_bits) {
    void* const at =
        kPacks ? static_cast<void*>(column.At(f.codes.high.byte)) : bytes + f.codes.high.byte;
    uint32_t word = 0;
    std::memcpy(&word, at, sizeof word);
    word = DealBits(word, !kPacks);
    std::memcpy(at, &word, sizeof word);
  }
  const auto is_finite = [&](int offset) __attribute__((always_inline)) {
    return (bytes[offset + 1] & 0x7C) != 0x7C;
  };
  return (f.unit == 1 ? static_cast<uint8_t>(bytes[f.d]) != 255 : is_finite(f.d)) &&
         (!f.has_min() || is_finite(f.min));
}

/// The same for block `index` of a row of `data`, whose bytes may be strided.
template <bool kPacks>
LW_ANYWHERE bool MoveBlock(const Column& column, const tile::Matrix& row, int64_t index) {
  constexpr int kLargest = 210;
  const int bytes = column.f.bytes;
  const tile::Matrix block = row.From(0, index * bytes);
  if (block.col_stride == 1) return MoveBlock<kPacks>(column, block.data);
  char dense[kLargest];
  for (int i = 0; kPacks && i < bytes; ++i) dense[i] = *block.At(0, i);
  const bool is_finite = MoveBlock<kPacks>(column, dense);
  for (int i = 0; !kPacks && i < bytes; ++i) *block.At(0, i) = dense[i];
  return is_finite;
}

/// Between `data`, which has a row for each column of the weights, and their packed body.
struct Transfer {
  bool packs;
  QuantizedLayout layout;
  Format format;
  tile::Matrix data;
  char* body;
};

/// Blocks of floats, and the bytes that they become. `blocks` has their offsets in bytes.
struct Rounding {
  tile::Matrix x, y;  // Their first rows.
  Nest<2> blocks;
};

}  // namespace lw_internal::gguf
