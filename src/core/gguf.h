// GGUF's formats, each described by its parts. Import, export and every kernel follow from this.
//
// A weight is level * d * scale + min * min_scale. A block has one d, and perhaps one min. Each of
// its groups may have small integers for the two scales, which are otherwise 1.
//
// Packed, a block keeps its bytes. Sixteen columns' blocks are interleaved, in units of a word
// where there are codes and of one number elsewhere. So a vector has the same part of each column.
#pragma once

#include <cstdint>

#include "core/anywhere.h"
#include "lanewise/gguf.h"

namespace lw_internal::gguf {

/// Where some bits of each element of an array lie. Runs of elements take one byte each, and then
/// the next run takes the same bytes' next bits, or else those that are `step` bits on.
struct Plane {
  int byte = 0, width = 0, run = 1;
  int shift = 0, step = 0;  // Zero stands for the width.

  /// Counted from the start of the block.
  LW_ANYWHERE constexpr int BitOf(int i) const {
    const auto turn = static_cast<unsigned>(i) / static_cast<unsigned>(run),
               turns = 8U / static_cast<unsigned>(width);
    return 8 * (byte + (i & (run - 1)) + static_cast<int>(turn / turns) * run) + shift +
           static_cast<int>(turn % turns) * (step == 0 ? width : step);
  }
};

/// Integers whose bits may be in two planes. Those of a whole byte are signed.
struct Field {
  Plane low = {}, high = {};
  int zero = 0;

  LW_ANYWHERE constexpr int width() const { return low.width + high.width; }
};

struct Format {
  int length = 0, bytes = 0;  // Of a block. Both are zero if there is no such format.
  int d = 0;                  // The offset of an f16; or if `unit` is 1, of an exponent.
  int min = -1;               // The offset of an f16, if there is one.
  int words = 0, words_end = INT32_MAX,
      unit = 2;  // Which bytes move in words, and how the rest do.
  Field codes = {};
  bool has_levels = false;  // If not, a code is its own level.
  int8_t levels[16] = {};
  int group = 32;
  Field scales = {}, min_scales = {};  // The latter are subtracted.
  /// GGUF has the high plane bit by bit. Packing deals those out over the word's bytes.
  bool deals_bits = false;

  LW_ANYWHERE constexpr bool has_min() const { return min >= 0; }
  LW_ANYWHERE constexpr int UnitAt(int byte) const {
    return byte >= words && byte < words_end ? 4 : unit;
  }
  /// The first byte of the unit that holds `byte`.
  LW_ANYWHERE constexpr int UnitOf(int byte) const {
    return UnitAt(byte) == 4 ? byte - ((byte - words) & 3) : byte & -unit;
  }
  /// Where that byte of column `col` lies in a packed block.
  LW_ANYWHERE constexpr int PackedAt(int byte, int col) const {
    return 15 * UnitOf(byte) + UnitAt(byte) * col + byte;
  }
};

LW_ANYWHERE constexpr bool IsGguf(lw_bits bits) { return bits >= LW_GGUF; }

/// Q8_0's block, which caches use too.
inline constexpr int kQ8Length = 32, kQ8Bytes = 34;

// clang-format off
#define LW_GGUF_FORMATS(X) \
  X(Q4_0) X(Q4_1) X(Q5_0) X(Q5_1) X(Q8_0) X(Q2_K) X(Q3_K) \
  X(Q4_K) X(Q5_K) X(Q6_K) X(IQ4_NL) X(IQ4_XS) X(TQ2_0) X(MXFP4)
// clang-format on

// clang-format off
constexpr Format Describe(lw_bits name) {
#define LW_IQ4_LEVELS {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}
  constexpr Field kSixBitScales = {{4, 4, 4, 0, 64}, {4, 2, 4, 4}},
                  kSixBitMins = {{8, 4, 4, 0, 36}, {8, 2, 4, 4}};
  switch (name) {
    case LW_Q4_0: return {.length = 32, .bytes = 18, .words = 2, .codes = {{2, 4, 16}, {}, 8}};
    case LW_Q4_1: return {.length = 32, .bytes = 20, .min = 2, .words = 4, .codes = {{4, 4, 16}}};
    case LW_Q5_0: return {.length = 32, .bytes = 22, .words = 2,
                          .codes = {{6, 4, 16}, {2, 1, 4}, 16}, .deals_bits = true};
    case LW_Q5_1: return {.length = 32, .bytes = 24, .min = 2, .words = 4,
                          .codes = {{8, 4, 16}, {4, 1, 4}}, .deals_bits = true};
    case LW_Q8_0: return {.length = kQ8Length, .bytes = kQ8Bytes, .words = 2,
                          .codes = {{2, 8, 32}}};
    case LW_Q2_K: return {.length = 256, .bytes = 84, .d = 80, .min = 82, .words_end = 80,
                          .codes = {{16, 2, 32}}, .group = 16,
                          .scales = {{0, 4, 16}}, .min_scales = {{0, 4, 16, 4}}};
    case LW_Q3_K: return {.length = 256, .bytes = 110, .d = 108, .words_end = 108,
                          .codes = {{32, 2, 32}, {0, 1, 32}, 4}, .group = 16,
                          .scales = {{96, 4, 8}, {104, 2, 4}, 32}};
    case LW_Q4_K: return {.length = 256, .bytes = 144, .min = 2, .words = 4, .codes = {{16, 4, 32}},
                          .scales = kSixBitScales, .min_scales = kSixBitMins};
    case LW_Q5_K: return {.length = 256, .bytes = 176, .min = 2, .words = 4,
                          .codes = {{48, 4, 32}, {16, 1, 32}},
                          .scales = kSixBitScales, .min_scales = kSixBitMins};
    case LW_Q6_K: return {.length = 256, .bytes = 210, .d = 208, .words_end = 208,
                          .codes = {{0, 4, 64}, {128, 2, 32}, 32}, .group = 16,
                          .scales = {{192, 8, 16}}};
    case LW_IQ4_NL: return {.length = 32, .bytes = 18, .words = 2, .codes = {{2, 4, 16}},
                            .has_levels = true, .levels = LW_IQ4_LEVELS};
    case LW_IQ4_XS: return {.length = 256, .bytes = 136, .words = 4, .codes = {{8, 4, 16}},
                            .has_levels = true, .levels = LW_IQ4_LEVELS,
                            .scales = {{4, 4}, {2, 2}, 32}};
    case LW_TQ2_0: return {.length = 256, .bytes = 66, .d = 64, .words_end = 64,
                           .codes = {{0, 2, 32}, {}, 1}};
    case LW_MXFP4: return {.length = 32, .bytes = 17, .words = 1, .unit = 1, .codes = {{1, 4, 16}},
                           .has_levels = true,
                           .levels = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}};
    default: return {};
  }
#undef LW_IQ4_LEVELS
}
// clang-format on

/// `Describe`, for code that learns the format at run time.
const Format& FormatOf(lw_bits name);

/// Such as "Q4_K"; or null if there is no such format.
const char* NameOf(lw_bits name);

}  // namespace lw_internal::gguf
