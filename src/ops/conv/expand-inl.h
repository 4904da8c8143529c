// Widening a block of a filter into the operands of its steps. It costs about what two more pixels
// would, and in return a filter is small, and the same for every ISA and method.
#pragma once

#include "ops/conv/kernel.h"
#include "simd/bundle.h"
#include "tile/arithmetic/codes-inl.h"

namespace lw_internal::conv::inline LW_ISA {

/// `count` bits from each output's run of codes, from `bit` on.
LW_INLINE U8 Field(const char* lines, int64_t bit, int count) {
  const char* line = lines + (bit >> 3) * kPanelWidth;
  const int shift = static_cast<int>(bit & 7), mask = (1 << count) - 1;
  const U8 low = AsBytes(hn::ShiftRightSame(AsHalves(LoadBytes(line)), shift));
  if (kShuffleEntries != 64 || shift + count <= 8) return And(low, mask);
  const U8 high = AsBytes(hn::ShiftLeftSame(AsHalves(LoadBytes(line + kPanelWidth)), 8 - shift));
  return Or(And(low, 0xFF >> shift), And(high, mask & ~(0xFF >> shift)));
}

/// Calls `body(lines, step, to)` for each step of one vector of bytes, with its tap's lines.
template <class Body>
LW_INLINE void ForEachStep(const Scheme& scheme, const FilterBlock& block, int64_t col, char* to,
                           int64_t pitch, const Body& body) {
  const FilterLayout& filter = block.problem.filter;
  const int64_t steps = scheme.steps, tap_bytes = scheme.merged * filter.tap_lines() * kPanelWidth;
  const char* lines = block.problem.body + CodesOffset(filter, block.first + col,
                                                       block.first_step / steps * scheme.merged);
  int64_t step = block.first_step % steps;
  for (int64_t left = block.steps; left > 0; lines += tap_bytes, step = 0) {
    const int64_t end = Min(steps, step + left);
    left -= end - step;
    for (; step < end; ++step, to += pitch) body(lines, step, to);
  }
}

LW_INLINE void ExpandIndices(const Scheme& scheme, const FilterBlock& block) {
  const int64_t lanes = Lanes<uint8_t>();
  const auto bits = static_cast<int>(scheme.channels) * scheme.weight_bits;
  for (int64_t col = 0; col < block.cols; col += lanes) {
    ForEachStep(scheme, block, col,
                block.to + (col & -kPanelWidth) * block.steps + col % kPanelWidth, kPanelWidth,
                [&](const char* lines, int64_t step, char* to)
                    LW_INLINE_LAMBDA { StoreBytes(Field(lines, step * bits, bits), to); });
  }
}

LW_INLINE void ExpandValues(const Scheme& scheme, const FilterBlock& block) {
  const int64_t lanes = Lanes<uint8_t>(), inputs = scheme.merged * scheme.inputs,
                channels = scheme.channels;
  const int bits = scheme.weight_bits;
  const bool subtracts = scheme.method == kDepthwise && HasZeroPoints(block.problem.filter);
  const int32_t* zero_points = block.problem.Column(FilterLayout::kZeroPoint) + block.first;
  const auto block_bytes = static_cast<uintptr_t>(block.steps * channels * kPanelWidth);
  const auto value = [&](const char* lines, int64_t channel) LW_INLINE_LAMBDA {
    if (channel >= inputs) return hn::Zero(U8Tag());
    if (bits < 8) return Lookup16(scheme.weights, Field(lines, channel * bits, bits));
    // A network reads each filter from memory. This fetches the next block's line.
    const char* line = lines + channel * kPanelWidth;
    Prefetch<2>(reinterpret_cast<uintptr_t>(line) + block_bytes);
    return Xor(LoadBytes(line), 0x80);
  };
  const auto sign = [](U8 v) LW_INLINE_LAMBDA {
    return AsBytes(hn::VecFromMask(Tag<int8_t>(), Lt(hn::BitCast(Tag<int8_t>(), v), 0)));
  };
  for (int64_t col = 0; col < block.cols; col += lanes) {
    const auto expand = [&](const char* lines, int64_t step, char* to) LW_INLINE_LAMBDA {
      const int64_t first = step * channels;
      const U8 a = value(lines, first);
      const U8 b = channels == 4 ? value(lines, first + 1) : sign(a);
      const U8 c = channels == 1 ? b : value(lines, first + channels / 2);
      const U8 d = channels == 4 ? value(lines, first + 3) : sign(c);
      hn::StoreInterleaved4(a, b, c, d, U8Tag(), reinterpret_cast<uint8_t*>(to));
      auto* words = reinterpret_cast<int32_t*>(to);
      for (int64_t i = 0; subtracts && i < lanes; i += Lanes())
        Store(Sub(Load(words, i, Whole()), Load(zero_points, col + i, Whole())), words, i, Whole());
    };
    ForEachStep(scheme, block, col, block.to + 4 * col * block.steps, 4 * lanes, expand);
  }
}

inline void Expand(const Scheme& scheme, const FilterBlock& block) {
  kShuffleEntries != 0 && scheme.method == kTable ? ExpandIndices(scheme, block)
                                                  : ExpandValues(scheme, block);
}

}  // namespace lw_internal::conv::inline LW_ISA
