// Rounding a row of activations to blocks of i8.
#pragma once

#include "tile/arithmetic/quantized-inl.h"
#include "tile/quantized/rescue-inl.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

/// `Kernels::quantize_row`, for a row of `depth` in blocks of `length`. It writes each block's
/// codes and scale, and then calls `finish(block, sums)`, where the lanes of `sums` add up to the
/// codes.
template <class AnyBlock, class Finish>
LW_INLINE bool RoundRow(int64_t depth, int64_t length, const Matrix& a, AnyBlock* block,
                        int64_t step, uint16_t* outliers, const Finish& finish) {
  alignas(kAlignment) float buffer[kStageLength], last_peers[32], rest[32];
  const auto stage = [&](int64_t k, int64_t count, float* to) LW_INLINE_LAMBDA {
    return Staged(a.At(0, k), a.dtype, a.step(), count, to);
  };
  uint32_t any = 0;
  for (int64_t k = 0; k < depth; k += kStageLength) {
    const int64_t count = Min(kStageLength, depth - k);
    const float* x = stage(k, count, buffer);
    if ((count & (length - 1)) != 0) {
      __builtin_memmove(buffer, x, static_cast<size_t>(count) * sizeof(float));
      for (int64_t i = count; i % length != 0; ++i) buffer[i] = 0;
      x = buffer;
    }
    for (const float* end = x + count; x < end; x += length, block += step) {
      const float* values = x;
      F32 most = LargestMagnitude(x, length);
      if (outliers != nullptr) {
        const float* peers =
            end - x < length && depth > length ? stage(depth - length, length, last_peers) : x;
        uint32_t found = 0;
        if (MayHoldOutliers(peers, length, most)) [[unlikely]] {
          found = TakeOutliers(x, peers, length, rest);
          values = rest;
          most = LargestMagnitude(rest, length);
        }
        any |= found;
        *outliers++ = static_cast<uint16_t>(found);
        if (length > 16) *outliers++ = static_cast<uint16_t>(found >> 16);
      }
      const F32 scale = Div(most, 127);
      I32 sums = hn::Zero(I32Tag());
      const auto put = [&](int64_t i, F32 ratio) LW_INLINE_LAMBDA {
        StoreLowBytes(ratio, reinterpret_cast<uint8_t*>(block->codes) + i, Whole());
        sums = Add(sums, Sub(hn::BitCast(I32Tag(), Add(ratio, 0x1.8p23f)), 0x4B400000));
      };
      // With a normal scale, every ratio is a number that rounds to within 127 of zero.
      if (const float largest = FirstLane(most); largest > 0x1p-100f && IsFinite(largest))
          [[likely]] {
        ForEachInBlock(length, [&](int64_t i) LW_INLINE_LAMBDA {
          put(i, Div(Load(values, i, Whole()), scale));
        });
      } else {
        for (int64_t i = 0; i < length; i += Lanes()) {
          const F32 ratio = Div(Load(values, i, Whole()), scale);
          put(i, AtMost(AtLeast(Select(Eq(ratio, ratio), ratio, 0), -127), 127));
        }
      }
      block->scale = FirstLane(scale);
      finish(*block, sums);
    }
  }
  return any != 0;
}

}  // namespace lw_internal::tile::quantized::inline LW_ISA
