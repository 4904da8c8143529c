// Each ISA's `Transposer`; see `core/box.h`.
#pragma once

#include <cstdint>

#include "core/assume.h"
#include "core/box.h"
#include "core/integers.h"
#include "simd/bundle.h"
#include "simd/transpose.h"

namespace lw_internal::inline LW_ISA {

/// Reads 16 bytes from each of a vector's worth of lines, and writes a vector to each of 16 bytes'
/// worth. Each round interleaves line i with line i + kLines / 2. Pitches are in bytes.
template <class Tag>
LW_INLINE void TransposeBlock(Tag tag, const char* from, int64_t from_pitch, char* to,
                              int64_t to_pitch) {
  using Word = hn::TFromD<Tag>;
  constexpr int64_t kLines = kTransposeBytes / sizeof(Word);
  // Scalable vectors cannot be elements of an array. Fixed ones stay in registers all the same.
  HWY_ALIGN Word rounds[2][kLines][hn::MaxLanes(Tag())];
  LW_UNROLL
  for (int64_t i = 0; i < kLines; ++i)
    hn::Store(LoadBlocks(tag, from + i * from_pitch, kLines * from_pitch), tag, rounds[0][i]);
  constexpr int kRounds = hwy::FloorLog2(kLines);
  LW_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    LW_UNROLL
    for (int64_t i = 0; i < kLines / 2; ++i) {
      const auto a = hn::Load(tag, rounds[round % 2][i]),
                 b = hn::Load(tag, rounds[round % 2][i + kLines / 2]);
      hn::Store(hn::InterleaveLower(tag, a, b), tag, rounds[1 - round % 2][2 * i]);
      hn::Store(hn::InterleaveUpper(tag, a, b), tag, rounds[1 - round % 2][2 * i + 1]);
    }
  }
  const hn::Repartition<uint8_t, Tag> bytes;
  LW_UNROLL
  for (int64_t i = 0; i < kLines; ++i) {
    hn::StoreU(hn::BitCast(bytes, hn::Load(tag, rounds[kRounds % 2][i])), bytes,
               reinterpret_cast<uint8_t*>(to + i * to_pitch));
  }
}

/// Finishes with a few of the tensor's lines before it starts on the next few. If their pitch is a
/// power of two they all share one set of the cache, so a line that was left half used would be
/// gone when it was next needed.
template <class Tag>
LW_OUTLINE void TransposeBlocks(const Transposition& given) {
  constexpr int64_t kBytes = sizeof(hn::TFromD<Tag>), kDown = hn::MaxLanes(Tag()),
                    kAlong = kTransposeBytes / kBytes;
  const Transposition t = given;
  LW_ASSUME(t.lines >= kDown && t.length >= kAlong);
  struct Sweep {
    int64_t extent, step;
    int64_t from, to;  // In bytes.
  };
  const Sweep down = {t.lines, kDown, t.from_pitch, kBytes},
              along = {t.length, kAlong, kBytes, t.to_pitch};
  const Sweep outer = t.scatters ? along : down, inner = t.scatters ? down : along;
  // Hardware does not foresee short lines that are far apart, and stores wait in order.
  const int64_t width = inner.extent * kBytes, pitch = t.scatters ? t.to_pitch : t.from_pitch;
  const bool prefetches = pitch > width && width <= (t.scatters ? 512 : 64);
  const int64_t ahead = width <= 64 ? 32 : 8;  // In lines.
  // The last block each way may overlap the one before it.
  for (int64_t i = 0; i < outer.extent; i += outer.step) {
    const int64_t first = Min(i, outer.extent - outer.step);
    const char* from = static_cast<const char*>(t.from) + first * outer.from;
    char* to = static_cast<char*>(t.to) + first * outer.to;
    for (int64_t line = ahead; prefetches && line < ahead + outer.step; ++line) {
      const uintptr_t start = reinterpret_cast<uintptr_t>(t.scatters ? to : from) +
                              static_cast<uintptr_t>(line) * static_cast<uintptr_t>(pitch);
      for (uintptr_t at = start & ~uintptr_t{63}; at < start + static_cast<uintptr_t>(width);
           at += 64)
        Prefetch<2>(at);
    }
    for (int64_t j = 0; j < inner.extent; j += inner.step) {
      const int64_t at = Min(j, inner.extent - inner.step);
      TransposeBlock(Tag(), from + at * inner.from, t.from_pitch, to + at * inner.to, t.to_pitch);
    }
  }
}

template <class Word>
LW_INLINE void TransposeLinesOf(const Transposition& t) {
  using Narrow = hn::FixedTag<Word, kTransposeBytes / sizeof(Word)>;
  // A block reads no more lines than a set of L1 has ways.
  using Wide = std::conditional_t<HWY_HAVE_SCALABLE || sizeof(Word) < 4, Narrow,
                                  hn::CappedTag<Word, 32 / sizeof(Word)>>;
  t.lines < int64_t{hn::MaxLanes(Wide())} ? TransposeBlocks<Narrow>(t) : TransposeBlocks<Wide>(t);
}

/// Each op names the unsigned words that its elements can be as wide as, and links only those.
template <class... Words>
bool TransposeLines(const Transposition& t) {
  return ((t.bytes == int64_t{sizeof(Words)} && (TransposeLinesOf<Words>(t), true)) || ...);
}

}  // namespace lw_internal::inline LW_ISA
