// From a tile and its rows' sums to results.
#pragma once

#include "math/log.h"
#include "ops/softmax/sum-inl.h"
#include "ops/softmax/terms.h"
#include "simd/half.h"

namespace lw_internal::softmax::inline LW_ISA {

inline void End(const Problem& problem, int64_t rows, const PerRow& maxima, const PerRow& sums,
                Ending& ending) {
  ending.logarithm = problem.result != Result::kSoftmax;
  for (int64_t i = 0; i < rows; i += Lanes()) {
    const Part width = {Least(rows - i, Lanes())};
    const F32 max = Padded(Load(maxima.of, i, Whole()), width, 0);
    F32 sum = Padded(Load(sums.of, i, Whole()), width, 2);
    if (problem.zero_masked_rows && problem.result != Result::kLogSumExp) {
      // A hidden row's terms are all zero, so any other sum leaves them that.
      sum = Select(Eq(sum, 0), 2, sum);
    }
    if (ending.logarithm) {
      const F32 log = math::Log(Mul(sum, 0.5));
      Store(problem.result == Result::kLogSumExp ? Add(max, log) : max, ending.first.of, i,
            Whole());
      Store(log, ending.second.of, i, Whole());
    } else {
      Store(SmallestTerm(sum), ending.first.of, i, Whole());
      Store(Div(1, sum), ending.second.of, i, Whole());
    }
  }
}

template <bool kAcross, class T, class Finish>
LW_INLINE void WriteLines(const Tile tile, const Ending& ending, T* y, int64_t y_pitch,
                          const Finish& finish) {
  for (int64_t line = 0; line < tile.lines; ++line) {
    const float* from = tile.logits + line * tile.logits_pitch;
    T* to = y + line * y_pitch;
    const F32 first = Splat(kAcross ? 0 : ending.first.of[line]);
    const F32 second = Splat(kAcross ? 0 : ending.second.of[line]);
    MapVectors<kAcross ? 1 : 2>(
        tile.width,
        [&](int64_t i, auto width) LW_INLINE_LAMBDA {
          return finish(Load(from, i, width), kAcross ? Load(ending.first.of, i, width) : first,
                        kAcross ? Load(ending.second.of, i, width) : second);
        },
        [&](F32 v, int64_t i, auto width) LW_INLINE_LAMBDA { Store(v, to, i, width); });
  }
}

inline void Write(const Tile& tile, const Ending& ending, const Lines& y) {
  WithFloatType(y.dtype, y.data, [&](auto* data) LW_INLINE_LAMBDA {
    const auto write = [&](const auto& finish) LW_INLINE_LAMBDA {
      if (tile.across) return WriteLines<true>(tile, ending, data, y.pitch, finish);
      WriteLines<false>(tile, ending, data, y.pitch, finish);
    };
    if (ending.logarithm) {
      write([](F32 logit, F32 max, F32 log) LW_INLINE_LAMBDA { return Sub(Sub(logit, max), log); });
    } else {
      write([](F32 term, F32 smallest, F32 reciprocal)
                LW_INLINE_LAMBDA { return Probability(term, smallest, reciprocal); });
    }
  });
}

inline void Stream(const float* x, int64_t count, float max, const Ending& ending,
                   const Ahead& next, float* y) {
  const float smallest = ending.first.of[0], reciprocal = ending.second.of[0];
  const auto result = [&](auto logit) LW_INLINE_LAMBDA {
    return Probability(math::TwiceExp(Sub(logit, max)), smallest, reciprocal);
  };
  const auto cached = [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
    for (int64_t i = begin; i < end; i += Lanes()) {
      const Part width = {Least(end - i, Lanes())};
      Store(result(Load(x, i, width)), y, i, width);
    }
  };
  // Streaming needs whole cache lines.
  const auto misaligned = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(y) % kAlignment);
  const int64_t begin = Least(misaligned / int64_t{sizeof(float)}, count);
  const int64_t end = begin + ((count - begin) & -Most(LanesIn<Lap>(), kPadding));
  const Ahead ahead = next;
  cached(0, begin);
  for (int64_t i = begin; i < end; i += LanesIn<Lap>()) {
    Fetch<Lap>(ahead, 0, i);
    StoreBundle(result(LoadBundle<Lap>(x + i)), y + i, true);
  }
  cached(end, count);
  EndStreaming();
}

}  // namespace lw_internal::softmax::inline LW_ISA
