// From a tile and its rows' sums to results.
#pragma once

#include "core/assume.h"
#include "math/log.h"
#include "ops/softmax/sum-inl.h"
#include "ops/softmax/terms.h"
#include "simd/half.h"

namespace lw_internal::softmax::inline LW_ISA {

/// Each term is twice an exponential. Out of line, since a program that calls softmax must stay
/// small.
LW_OUTLINE F32 LogOfSum(F32 sum) { return math::Log(Mul(sum, 0.5)); }

inline void PrepareEpilogue(const Problem& problem, int64_t rows, const PerRow& maxima,
                            const PerRow& sums, Epilogue& epilogue) {
  LW_ASSUME(rows <= kMaxRows);
  epilogue.logarithm = problem.result != Result::kSoftmax;
  for (int64_t i = 0; i < rows; i += Lanes()) {
    const Part width = {Min(rows - i, Lanes())};
    const F32 max = Padded(Load(maxima.of, i, Whole()), width, 0);
    F32 sum = Padded(Load(sums.of, i, Whole()), width, 2);
    if (problem.zero_masked_rows && problem.result != Result::kLogSumExp) {
      // A fully masked row would give 0 / 0. With any other sum, its terms stay zero.
      sum = Select(Eq(sum, 0), 2, sum);
    }
    if (epilogue.logarithm) {
      const F32 log = LogOfSum(sum);
      Store(problem.result == Result::kLogSumExp ? Add(max, log) : max, epilogue.first.of, i,
            Whole());
      Store(log, epilogue.second.of, i, Whole());
    } else {
      Store(SmallestTerm(sum), epilogue.first.of, i, Whole());
      Store(Div(1, sum), epilogue.second.of, i, Whole());
    }
  }
}

template <int kUnroll, class T, class Finish>
LW_INLINE void WriteLines(const Tile tile, bool across, const Epilogue& epilogue, T* y,
                          int64_t y_pitch, const Finish& finish) {
  for (int64_t line = 0; line < tile.lines; ++line) {
    const float* from = tile.logits + line * tile.logits_pitch;
    T* to = y + line * y_pitch;
    const F32 first = Splat(across ? 0 : epilogue.first.of[line]);
    const F32 second = Splat(across ? 0 : epilogue.second.of[line]);
    MapVectors<kUnroll>(
        tile.width,
        [&](int64_t i, auto width) LW_INLINE_LAMBDA {
          return finish(Load(from, i, width), across ? Load(epilogue.first.of, i, width) : first,
                        across ? Load(epilogue.second.of, i, width) : second);
        },
        [&](F32 v, int64_t i, auto width) LW_INLINE_LAMBDA { Store(v, to, i, width); });
  }
}

inline void Write(const Tile& tile, const Epilogue& epilogue, const Lines& y) {
  WithFloatType(y.dtype, y.data, [&](auto* data) LW_INLINE_LAMBDA {
    const auto write = [&](const auto& finish) LW_INLINE_LAMBDA {
      // The portable build spends its time on exponentials, so it saves the second loop's code.
      if (tile.across || kEmulatesFma)
        return WriteLines<1>(tile, tile.across, epilogue, data, y.pitch, finish);
      WriteLines<2>(tile, false, epilogue, data, y.pitch, finish);
    };
    if (epilogue.logarithm) {
      write([](F32 logit, F32 max, F32 log) LW_INLINE_LAMBDA { return Sub(Sub(logit, max), log); });
    } else {
      write([](F32 term, F32 smallest, F32 reciprocal)
                LW_INLINE_LAMBDA { return Probability(term, smallest, reciprocal); });
    }
  });
}

inline void Stream(const float* x, int64_t count, float max, const Epilogue& epilogue,
                   const PrefetchLines& next, float* y) {
  const float smallest = epilogue.first.of[0], reciprocal = epilogue.second.of[0];
  const auto result = [&](auto logit) LW_INLINE_LAMBDA {
    return Probability(math::TwiceExp(Sub(logit, max)), smallest, reciprocal);
  };
  const auto cached = [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
    for (int64_t i = begin; i < end; i += Lanes()) {
      const Part width = {Min(end - i, Lanes())};
      Store(result(Load(x, i, width)), y, i, width);
    }
  };
  // Streaming needs whole cache lines.
  const auto misaligned = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(y) % kAlignment);
  const int64_t begin = Min(misaligned / int64_t{sizeof(float)}, count);
  const int64_t end = begin + ((count - begin) & -Max(LanesIn<Batch>(), kPadding));
  const PrefetchLines ahead = next;
  cached(0, begin);
  math::ForEachTwiceExp(x, begin, end, max, [&](int64_t i, Batch term) LW_INLINE_LAMBDA {
    PrefetchAt<Batch>(ahead, 0, i);
    StoreBundle(Probability(term, smallest, reciprocal), y + i, true);
  });
  cached(end, count);
}

inline void Fence() { EndStreaming(); }

}  // namespace lw_internal::softmax::inline LW_ISA
