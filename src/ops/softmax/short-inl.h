// Plain f32 softmax where loops and latency would cost more than the arithmetic.
#pragma once

#include "core/assume.h"
#include "ops/softmax/read-inl.h"
#include "ops/softmax/write-inl.h"

namespace lw_internal::softmax::inline LW_ISA {

/// Rows that lie end to end in the tile, padded to whole vectors, so that one loop finds all their
/// exponentials. Each has `kVectors` vectors, if that is not zero.
template <int kVectors>
struct ShortTile {
  LW_INLINE ShortTile(const Problem& problem, const Tile& tile)
      : terms(tile.data),
        rows(tile.lines),
        last(kVectors != 0 ? (kVectors - 1) * Lanes() : (problem.length - 1) & -Lanes()),
        pitch(last + Lanes()),
        width{problem.length - last} {}

  /// Fills it with the logits less their row's maximum.
  LW_INLINE void Read(const float* x, int64_t x_pitch, float scale, PerRow& max) const {
    alignas(kAlignment) float folded[kMaxLines * kMaxLanes];
    for (int64_t row = 0; row < rows; ++row, x += x_pitch) {
      F32 most = Splat(-FLT_MAX);
      const auto take = [&](int64_t i, F32 logit) LW_INLINE_LAMBDA {
        Store(logit, terms, row * pitch + i, Whole());
        most = Larger(most, logit);
      };
      for (int64_t i = 0; i < last; i += Lanes()) take(i, Mul(Load(x, i, Whole()), scale));
      take(last, Padded(Mul(Load(x, last, width), scale), width, kMaskedLogit));
      Store(most, folded, row * Lanes(), Whole());
    }
    FoldMaxima(folded, rows, max);
    for (int64_t row = 0; row < rows; ++row) {
      const F32 most = Splat(max.of[row]);
      float* line = terms + row * pitch;
      for (int64_t i = 0; i < pitch; i += Lanes())
        Store(Sub(Load(line, i, Whole()), most), line, i, Whole());
    }
  }

  LW_INLINE void Sum(PerRow& sum) const {
    alignas(kAlignment) float folded[kMaxLines * kMaxLanes];
    for (int64_t row = 0; row < rows; ++row) {
      const float* line = terms + row * pitch;
      BlockSum block;
      for (int64_t i = 0; kVectors != 2 && i < pitch; i += Lanes())
        block.Take(Load(line, i, Whole()));
      // The logical lanes beyond two vectors hold zeros, so that is the usual order too.
      Store(kVectors == 2 ? Add(Load(line, 0, Whole()), Load(line, last, Whole())) : block.Folded(),
            folded, row * Lanes(), Whole());
    }
    FoldSums(folded, rows, sum);
  }

  LW_INLINE void Write(const Epilogue& epilogue, float* y, int64_t y_pitch) const {
    for (int64_t row = 0; row < rows; ++row, y += y_pitch) {
      const F32 smallest = Splat(epilogue.first.of[row]),
                reciprocal = Splat(epilogue.second.of[row]);
      const auto result = [&](int64_t i) LW_INLINE_LAMBDA {
        return Probability(Load(terms, row * pitch + i, Whole()), smallest, reciprocal);
      };
      for (int64_t i = 0; i < last; i += Lanes()) Store(result(i), y, i, Whole());
      Store(result(last), y, last, width);
    }
  }

  float* terms;
  int64_t rows, last, pitch;
  Part width;  // Of a row's last vector.
};

/// Aligned, since where its short loops happen to fall is worth a tenth of its time.
[[gnu::aligned(64)]] inline void ShortRows(const Problem& problem, const float* x, float* y,
                                           const Tile& tile, PerRow& max, PerRow& sum,
                                           Epilogue& epilogue) {
  LW_ASSUME(problem.length >= 1 && problem.length <= kShortLength && tile.lines <= kMaxLines);
  const ShortTile<0> any(problem, tile);
  const auto with_tile = [&](const auto& body) LW_INLINE_LAMBDA {
    if (!kEmulatesFma && any.last == Lanes()) return body(ShortTile<2>(problem, tile));
    if (!kEmulatesFma && any.last == 2 * Lanes()) return body(ShortTile<3>(problem, tile));
    body(any);
  };
  const Rows::Steps& strides = problem.rows.innermost().strides;
  with_tile([&](const auto& t) LW_INLINE_LAMBDA { t.Read(x, strides[kX], problem.scale, max); });
  const int64_t count = any.rows * any.pitch;
  int64_t i = math::ForEachTwiceExp(any.terms, 0, count, 0,
                                    [&](int64_t at, Batch term)
                                        LW_INLINE_LAMBDA { StoreBundle(term, any.terms + at); });
  for (; i < count; i += Lanes()) Term<F32>(any.terms + i, 0, {any.terms}, i);
  with_tile([&](const auto& t) LW_INLINE_LAMBDA { t.Sum(sum); });
  PrepareEpilogue(problem, any.rows, max, sum, epilogue);
  with_tile([&](const auto& t) LW_INLINE_LAMBDA { t.Write(epilogue, y, strides[kY]); });
}

/// Puts a row's logits in `line`, and returns their maximum in every lane.
LW_INLINE F32 ReadTiny(const float* x, int64_t length, float scale, float* line) {
  F32 max = Splat(-FLT_MAX);
  ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 logit = Padded(Mul(Load(x, i, width), scale), width, kMaskedLogit);
    Store(logit, line, i, Whole());
    max = Larger(max, logit);
  });
  return hn::MaxOfLanes(F32Tag(), max);
}

/// One row at a time, for the least latency.
inline void Tiny(const float* x, float* y, int64_t count, int64_t length, float scale) {
  LW_ASSUME(length >= 1 && length <= kTinyElements && count % length == 0);
  alignas(kAlignment) float terms[kTinyElements];
  for (const float* end = x + count; x != end; x += length, y += length) {
    const F32 max = ReadTiny(x, length, scale, terms);
    BlockSum block;
    for (int64_t i = 0; i < length; i += Lanes()) block.Take(Term<F32>(terms + i, max, {terms}, i));
    const float sum = block.Total();
    const F32 smallest = SmallestTerm(Splat(sum)), reciprocal = Splat(1 / sum);
    ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      Store(Probability(Load(terms, i, Whole()), smallest, reciprocal), y, i, width);
    });
  }
}

inline void TinyLogarithm(const float* x, float* y, int64_t count, int64_t length, float scale,
                          bool reduces) {
  LW_ASSUME(length >= 1 && length <= kTinyElements && count % length == 0);
  alignas(kAlignment) float logits[kTinyElements];
  // A row with +inf has a log-sum-exp, so its sum must be left finite.
  const float largest = reduces ? FLT_MAX : -kMaskedLogit;
  for (const float* end = x + count; x != end; x += length, y += reduces ? 1 : length) {
    const F32 max = ReadTiny(x, length, scale, logits), most = AtMost(max, largest);
    BlockSum block;
    for (int64_t i = 0; i < length; i += Lanes())
      block.Take(math::TwiceExp(Sub(AtMost(Load(logits, i, Whole()), largest), most)));
    const F32 log = LogOfSum(Splat(block.Total()));
    if (reduces) {
      *y = FirstLane(Add(max, log));
      continue;
    }
    ForEachVector(0, length, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      Store(Sub(Sub(Load(logits, i, Whole()), max), log), y, i, width);
    });
  }
}

}  // namespace lw_internal::softmax::inline LW_ISA
