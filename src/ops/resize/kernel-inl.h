#pragma once

#include "core/scalars.h"
#include "ops/resize/blend.h"
#include "ops/resize/kernel.h"
#include "simd/stage.h"

namespace lw_internal::resize::inline LW_ISA {

/// Some of one line's pixels.
struct Stretch {
  const char* x_lines[2];
  float down;
  char* y;
  const Neighbours* cols;
  int64_t count;
};

/// Blends or copies `count` values to y, where they are `stride` bytes apart.
LW_INLINE void WriteValues(const Problem& p, const float* const* corners, const float* across,
                           float down, int64_t count, char* y, int64_t stride) {
  const int64_t step = stride >> ElementBytes(p.y.dtype) / 2;
  if (p.mode == LW_NEAREST) return Unstage(corners[0], y, p.y.dtype, step, count);
  alignas(kAlignment) float values[kStageLength];
  const bool in_place = p.y.dtype == LW_F32 && step == 1;
  float* const to = in_place ? reinterpret_cast<float*>(y) : values;
  ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const auto corner = [&](int which) LW_INLINE_LAMBDA { return Load(corners[which], i, width); };
    Store(BlendCorners(corner, Load(across, i, Whole()), Splat(down)), to, i, width);
  });
  if (!in_place) Unstage(values, y, p.y.dtype, step, count);
}

LW_OUTLINE void ResizeStretch(const Problem& p, const Stretch& s) {
  alignas(kAlignment) float staged[4][kStageLength], across[kStageLength] = {};
  const float* corners[] = {staged[0], staged[1], staged[2], staged[3]};
  const int used = p.mode == LW_NEAREST ? 1 : 4;
  const int64_t *const from = p.x.strides, *const to = p.y.strides;
  const auto corner = [&](int which, int64_t i, int64_t channel) LW_INLINE_LAMBDA {
    const int64_t col = which % 2 == 0 ? s.cols[i].first : s.cols[i].second;
    return s.x_lines[which / 2] + col * from[2] + channel * from[3];
  };
  if (p.channels >= 8 && from[3] == ElementBytes(p.x.dtype)) {  // A channel in each lane.
    for (int64_t i = 0; i < s.count; ++i) {
      for (int64_t at = 0; used > 1 && at < Min(p.channels, kStageLength); at += Lanes())
        Store(Splat(s.cols[i].weight), across, at, Whole());
      for (int64_t channel = 0; channel < p.channels; channel += kStageLength) {
        const int64_t count = Min(kStageLength, p.channels - channel);
        for (int which = 0; which < used; ++which)
          corners[which] = Staged(corner(which, i, channel), p.x.dtype, 1, count, staged[which]);
        WriteValues(p, corners, across, s.down, count, s.y + i * to[2] + channel * to[3], to[3]);
      }
    }
    return;
  }
  for (int64_t i = 0; i < s.count; ++i) across[i] = s.cols[i].weight;
  for (int64_t channel = 0; channel < p.channels; ++channel) {
    for (int which = 0; which < used; ++which) {
      for (int64_t i = 0; i < s.count; ++i)
        staged[which][i] = ReadFloat(corner(which, i, channel), p.x.dtype, 0);
    }
    WriteValues(p, corners, across, s.down, s.count, s.y + channel * to[3], to[2]);
  }
}

inline void Resize(const Problem& p, int64_t begin, int64_t end) {
  Neighbours cols[kStageLength];
  for (int64_t col = 0; col < p.cols.outputs; col += kStageLength) {
    const int64_t count = Min(kStageLength, p.cols.outputs - col);
    for (int64_t i = 0; i < count; ++i) cols[i] = p.NeighboursOf(p.cols, col + i);
    for (int64_t line = begin; line < end; ++line) {
      const int64_t image = line / p.rows.outputs, row = line % p.rows.outputs;
      const Neighbours rows = p.NeighboursOf(p.rows, row);
      ResizeStretch(
          p, {{p.x.At({image, rows.first, 0}, 0).data, p.x.At({image, rows.second, 0}, 0).data},
              rows.weight,
              p.y.At({image, row, col}, 0).data,
              cols,
              count});
    }
  }
}

inline constexpr Kernels kKernels = {Resize};

}  // namespace lw_internal::resize::inline LW_ISA
