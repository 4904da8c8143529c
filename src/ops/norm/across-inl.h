// The kernels for a `Strip`. Each lane of a vector is a different row, so the logical lanes of
// `core/sum_order.h` are whole lines, which are kept in memory.
#pragma once

#include "core/assume.h"
#include "ops/norm/update-inl.h"
#include "simd/bundle.h"
#include "simd/half.h"
#include "simd/unroll.h"

namespace lw_internal::norm::inline LW_ISA {

/// A strip's lines may be short and far apart, which hardware does not foresee. So at element `i`
/// of a turn that takes `kLines` lines, `step` lines apart, this fetches those of a later turn.
template <int kLines, class T>
LW_INLINE void PrefetchAhead(const T* first, int64_t pitch, int64_t step, int64_t i) {
  constexpr int64_t kLinesAhead = 4;
  if (i % int64_t{kAlignment / sizeof(T)} != 0) return;
  LW_UNROLL
  for (int64_t j = 0; j < kLines; ++j) {
    const auto offset = static_cast<uintptr_t>((kLinesAhead + j * step) * pitch + i);
    Prefetch(reinterpret_cast<uintptr_t>(first) + offset * sizeof(T));
  }
}

/// Adds `kLines` lines to one logical lane, which is a line of deviations and then one of squares.
/// With `first`, it starts from zero.
template <int kLines, class T>
LW_INLINE void TakeLines(const T* x, int64_t pitch, int64_t rows, const float* origins, bool first,
                         float* lane) {
  float* const second = lane + RoundUp(rows, kBatch);
  ForEachVector(0, rows, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 origin = origins != nullptr ? Load(origins, i, Whole()) : Splat(0);
    F32 deviations = first ? Splat(0) : Load(lane, i, Whole());
    F32 squares = first ? Splat(0) : Load(second, i, Whole());
    PrefetchAhead<kLines>(x, pitch, kSumLanes, i);
    LW_UNROLL
    for (int64_t j = 0; j < kLines; ++j) {
      const F32 d = Sub(Load(x + j * kSumLanes * pitch, i, width), origin);
      deviations = Add(deviations, d);
      squares = Fma(d, d, squares);
    }
    Store(deviations, lane, i, Whole());
    Store(squares, second, i, Whole());
  });
}

inline void SumAcross(const Strip& given, const StripStatistics& s, float* lanes, float* sums) {
  const Strip strip = given;
  LW_ASSUME(strip.rows <= kWidestStrip && strip.lines >= 1 && strip.lines <= kSumBlock);
  const int64_t padded = RoundUp(strip.rows, kBatch);
  // The first logical lane ends up with the block's sums.
  const auto lane = [&](int64_t j)
                        LW_INLINE_LAMBDA { return j == 0 ? sums : lanes + 2 * j * padded; };
  const float* origins = s.moved ? s.origin : nullptr;
  WithFloatType(strip.dtype, strip.x, [&](const auto* x) LW_INLINE_LAMBDA {
    int64_t line = 0;
    // Several lines share each load and store of a logical lane.
    const auto rounds_of = [&]<int kLines>() LW_INLINE_LAMBDA {
      for (; !kEmulatesFma && line + kLines * kSumLanes <= strip.lines;
           line += kLines * kSumLanes) {
        for (int64_t j = 0; j < kSumLanes; ++j) {
          TakeLines<kLines>(x + (line + j) * strip.x_pitch, strip.x_pitch, strip.rows, origins,
                            line == 0, lane(j));
        }
      }
    };
    rounds_of.template operator()<4>();
    rounds_of.template operator()<2>();
    for (; line < strip.lines; ++line) {
      TakeLines<1>(x + line * strip.x_pitch, strip.x_pitch, strip.rows, origins, line < kSumLanes,
                   lane(line % kSumLanes));
    }
  });
  // Logical lanes beyond `live` hold zero, which need not be added.
  int64_t live = Min(strip.lines, kSumLanes);
  for (int64_t half = kSumLanes / 2; half > 0; live = Min(live, half), half /= 2) {
    for (int64_t j = half; j < live; ++j) {
      float *to = lane(j - half), *from = lane(j);
      for (int64_t i = 0; i < strip.rows; i += Lanes()) {
        Store(Add(Load(to, i, Whole()), Load(from, i, Whole())), to, i, Whole());
        Store(Add(Load(to, padded + i, Whole()), Load(from, padded + i, Whole())), to, padded + i,
              Whole());
      }
    }
  }
}

inline Outcome ConcludeAcross(const Problem& problem, int64_t rows, const float* sums,
                              float divisor, StripStatistics& s) {
  Update update(s, problem.centres, problem.eps);
  for (int64_t row = 0; row < rows; row += Lanes()) {
    update.Rows(row, Part{Min(rows - row, Lanes())},
                problem.centres ? Div(Load(sums, row, Whole()), divisor) : Splat(0),
                Div(Load(sums, RoundUp(rows, kBatch) + row, Whole()), divisor));
  }
  return update.outcome();
}

/// One vector of rows, in `kLines` lines that share each load of the statistics.
template <int kLines, bool kByRow, class T, class Width>
LW_INLINE void ApplyToLines(const T* first, const Strip& strip, int64_t line, int64_t i,
                            Width width, const StripStatistics& s) {
  const T* x = first + line * strip.x_pitch;
  T* y = static_cast<T*>(strip.y) + line * strip.y_pitch;
  PrefetchAhead<kLines>(x, strip.x_pitch, 1, i);
  PrefetchAhead<kLines>(y, strip.y_pitch, 1, i);
  const F32 origin = Load(s.origin, i, width), scale = Load(s.scale, i, width),
            shift = Load(s.shift, i, width);
  const F32 weights = kByRow ? Load(strip.weight, i, width) : Splat(0),
            biases = kByRow ? Load(strip.bias, i, width) : Splat(0);
  const auto result = [&](int64_t j) LW_INLINE_LAMBDA {
    const F32 z = Fma(Sub(Load(x + j * strip.x_pitch, i, width), origin), scale, shift);
    return kByRow ? Fma(z, weights, biases) : Fma(z, strip.weight[line + j], strip.bias[line + j]);
  };
  // Loads come first. One that follows a store a whole number of pages away has to wait for it.
  WithEach<kLines>(result, [&](auto... results) LW_INLINE_LAMBDA {
    int64_t j = 0;
    (Store(results, y + j++ * strip.y_pitch, i, width), ...);
  });
}

template <bool kByRow, class T>
LW_INLINE void ApplyToStrip(const T* x, const Strip strip, int64_t begin, int64_t end,
                            const StripStatistics& s) {
  constexpr int kLines = kEmulatesFma ? 1 : 4;
  for (int64_t line = 0; line < strip.lines; line += kLines) {
    const int64_t last = Min(line + kLines, strip.lines);
    int64_t i = begin;
    for (; last == line + kLines && i + Lanes() <= end; i += Lanes())
      ApplyToLines<kLines, kByRow>(x, strip, line, i, Whole(), s);
    // The ragged edges.
    for (; i < end; i += Lanes()) {
      for (int64_t j = line; j < last; ++j)
        ApplyToLines<1, kByRow>(x, strip, j, i, Part{Min(end - i, Lanes())}, s);
    }
  }
}

inline void ApplyAcross(const Strip& strip, int64_t begin, int64_t end, const StripStatistics& s) {
  WithFloatType(strip.dtype, strip.x, [&](const auto* x) LW_INLINE_LAMBDA {
    strip.by_row ? ApplyToStrip<true>(x, strip, begin, end, s)
                 : ApplyToStrip<false>(x, strip, begin, end, s);
  });
}

}  // namespace lw_internal::norm::inline LW_ISA
