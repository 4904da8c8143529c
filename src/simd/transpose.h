// Transposing with shuffles that stay within 128 bits, which are the cheap ones. Loads do the rest.
#pragma once

#include <cstdint>

#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

template <class Word>
using TransposeTag =
    std::conditional_t<HWY_HAVE_SCALABLE, hn::FixedTag<Word, 16 / sizeof(Word)>, Tag<Word>>;

/// Each 128 bits come from `stride` bytes beyond the last.
template <class Tag>
LW_INLINE hn::Vec<Tag> LoadBlocks(Tag tag, const char* from, int64_t stride) {
  constexpr auto kBlocks = static_cast<int64_t>(hn::MaxLanes(Tag()) * sizeof(hn::TFromD<Tag>) / 16);
  if constexpr (kBlocks == 1) {
    const hn::Repartition<uint8_t, Tag> bytes;
    return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(from)));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, LoadBlocks(half, from + kBlocks / 2 * stride, stride),
                       LoadBlocks(half, from, stride));
  }
}

/// Transposes the square that each 128 bits of `line(0)`, `line(1)` and so on make. Calls
/// `take(i, v)` with each vector of the result.
template <class Tag, class Line, class Take>
LW_INLINE void TransposeBlocks(Tag tag, const Line& line, const Take& take) {
  if constexpr (sizeof(hn::TFromD<Tag>) == 8) {
    const auto r0 = line(0), r1 = line(1);
    take(0, hn::InterleaveLower(tag, r0, r1));
    take(1, hn::InterleaveUpper(tag, r0, r1));
  } else {
    const auto r0 = line(0), r1 = line(1), r2 = line(2), r3 = line(3);
    const auto left02 = hn::InterleaveLower(tag, r0, r2), left13 = hn::InterleaveLower(tag, r1, r3);
    const auto right02 = hn::InterleaveUpper(tag, r0, r2),
               right13 = hn::InterleaveUpper(tag, r1, r3);
    take(0, hn::InterleaveLower(tag, left02, left13));
    take(1, hn::InterleaveUpper(tag, left02, left13));
    take(2, hn::InterleaveLower(tag, right02, right13));
    take(3, hn::InterleaveUpper(tag, right02, right13));
  }
}

/// Reads 16 bytes from each of a vector's worth of lines, `stride` bytes apart and at any
/// alignment. Calls `take(i, v)` with the i-th word of every line.
template <class Tag, class Take>
LW_INLINE void TransposeWords(Tag tag, const char* from, int64_t stride, const Take& take) {
  constexpr int64_t kWords = 16 / sizeof(hn::TFromD<Tag>);
  const auto line = [&](int64_t i) LW_INLINE_LAMBDA {
    return LoadBlocks(tag, from + i * stride, kWords * stride);
  };
  TransposeBlocks(tag, line, take);
}

}  // namespace lw_internal::inline LW_ISA
