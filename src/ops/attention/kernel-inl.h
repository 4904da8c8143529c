#pragma once

#include <cfloat>

#include "core/assume.h"
#include "math/exp_rows.h"
#include "ops/attention/kernel.h"
#include "ops/attention/ratio.h"
#include "ops/attention/rescue.h"
#include "simd/bundle.h"
#include "simd/bytes.h"
#include "simd/reduce.h"
#include "simd/stage.h"

namespace lw_internal::attention::inline LW_ISA {

static_assert(kKeyBlock <= kStageLength && kKeyBlock <= kSumBlock);

/// Calls `body(first, count)` for each run that can be staged.
template <class Body>
LW_INLINE void ForEachRun(int64_t width, const Body& body) {
  for (int64_t i = 0; i < width; i += kStageLength) body(i, Min(kStageLength, width - i));
}

/// Such a row needs no staging, which would take as long as the work on a short one.
LW_INLINE bool IsDenseF32(const tile::Matrix& row) {
  return row.dtype == LW_F32 && row.col_stride == 4;
}

/// `count` elements of a row in Q8_0, from `first` on. Both are multiples of its blocks.
LW_INLINE void ExpandCodes(const tile::Matrix& row, int64_t first, int64_t count, float* to) {
  alignas(kAlignment) int8_t dense[kCodes];
  for (tile::Matrix block = row.From(0, first / kCodes * kBlockBytes); count > 0;
       count -= kCodes, to += kCodes, block = block.From(0, kBlockBytes)) {
    const F32 scale = FromF16(hn::Set(HalfTag(), ScaleBits(block)));
    const auto* codes = reinterpret_cast<const int8_t*>(block.At(0, 2));
    if (row.col_stride != 1) [[unlikely]] {
      CopyStrided(codes, row.col_stride, dense, 1, kCodes, 1);
      codes = dense;
    }
    LW_UNROLL_LANES
    for (int64_t i = 0; i < kCodes; i += Lanes())
      Store(Mul(LoadAsFloats(codes + i, Whole()), scale), to, i, Whole());
  }
}

inline void GatherRows(const Cache& cache, Range keys, int64_t width, const tile::Matrix& to) {
  constexpr int64_t kAhead = 16;
  const bool has_codes = cache.slots.dtype == LW_U8, is_dense = cache.slots.has_dense_rows();
  const int64_t bytes = has_codes ? width / kCodes * kBlockBytes : to.row_stride;
  for (int64_t key = keys.first; key < keys.end; ++key) {
    const auto next =
        reinterpret_cast<uintptr_t>(cache.RowOf(Min(key + kAhead, cache.p.keys - 1)).data);
    for (int64_t line = 0; is_dense && line < bytes; line += 64)
      Prefetch(next + static_cast<uintptr_t>(line));
    const tile::Matrix row = cache.RowOf(key);
    char* const own = to.At(key - keys.first, 0);
    if (has_codes) {
      ExpandCodes(row, 0, width, reinterpret_cast<float*>(own));
    } else if (is_dense && bytes % Lanes<uint8_t>() == 0) {
      for (int64_t i = 0; i < bytes; i += Lanes<uint8_t>())
        StoreBytes(LoadBytes(row.data + i), own + i);
    } else {
      CopyStrided(row.data, row.step(), own, 1, width, row.element());
    }
  }
}

inline void ReadQuery(const tile::Matrix& row, int64_t width, float scale, float* to) {
  ForEachRun(width, [&](int64_t first, int64_t count) LW_INLINE_LAMBDA {
    const float* x = IsDenseF32(row)
                         ? reinterpret_cast<const float*>(row.data) + first
                         : Staged(row.At(0, first), row.dtype, row.step(), count, to + first);
    ForEachVector(0, count, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
      Store(Mul(Load(x, i, part), scale), to + first, i, Whole());
    });
  });
  to[width] = 0;  // bf16 keys come in pairs.
}

LW_OUTLINE void ApplyMask(const tile::Matrix& mask, const char* row, int64_t count, float* scores) {
  alignas(kAlignment) float buffer[kStageLength];
  if (mask.dtype == LW_BOOL) {
    if (mask.col_stride != 1) CopyStrided(row, mask.col_stride, buffer, 1, count, 1);
    const auto* flags = mask.col_stride != 1 ? reinterpret_cast<const uint8_t*>(buffer)
                                             : reinterpret_cast<const uint8_t*>(row);
    return ForEachVector(0, count, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
      Store(Select(LoadFalse(flags, i, part), kMaskedLogit, Load(scores, i, Whole())), scores, i,
            Whole());
    });
  }
  const float* added = Staged(row, mask.dtype, mask.step(), count, buffer);
  ForEachVector(0, count, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
    const F32 term = Load(added, i, part);
    Store(Select(Eq(term, kMaskedLogit), kMaskedLogit, Add(Load(scores, i, Whole()), term)), scores,
          i, Whole());
  });
}

/// Sets every score outside `seen` to -inf, up to `padded`.
LW_INLINE void Hide(Range seen, int64_t padded, float* scores) {
  ForEachVector(0, seen.first, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
    Store(Splat(kMaskedLogit), scores, i, part);
  });
  const int64_t whole = seen.end & -Lanes();
  for (int64_t i = whole; i < padded; i += Lanes())
    Store(Padded(Load(scores, i, Whole()), Part{Max(seen.end - i, 0)}, kMaskedLogit), scores, i,
          Whole());
}

/// Whether any score is -inf. Stale lanes beyond the keys can at worst cause a needless rescue.
LW_INLINE bool HasMinusInfinity(const Scores& s) {
  // `AtMost` passes over a bound of NaN.
  F32 even = Splat(0), odd = Splat(0);
  for (int64_t row = 0; row < s.rows; row += 2) {
    const float *first = s.scores + row * kScorePitch,
                *second = s.scores + Min(row + 1, s.rows - 1) * kScorePitch;
    for (int64_t i = 0; i < s.keys; i += Lanes()) {
      even = AtMost(even, Load(first, i, Whole()));
      odd = AtMost(odd, Load(second, i, Whole()));
    }
  }
  return !hn::AllFalse(F32Tag(), Eq(AtMost(even, odd), kMaskedLogit));
}

LW_OUTLINE void ApplyCap(const Scores& s) {
  for (int64_t row = 0; row < s.rows; ++row) {
    float* scores = s.scores + row * kScorePitch;
    ForEachVector(0, s.keys, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
      Store(CappedIfFinite(Load(scores, i, part), s.soft_cap), scores, i, Whole());
    });
  }
}

inline void FindMaxima(Scores& s) {
  LW_ASSUME(s.rows <= kTileRows && s.keys <= kKeyBlock);
  const int64_t lanes = Lanes(), rows = s.rows, padded = (s.keys + lanes - 1) & -lanes;
  alignas(kAlignment) float folded[kTileRows * kMaxLanes];
  const bool overflowed = HasMinusInfinity(s);
  if (s.soft_cap != 0) ApplyCap(s);
  // ISAs differ on whether a NaN wins, but it spoils the sum anyway.
  const auto larger = [](F32 a, F32 b) LW_INLINE_LAMBDA { return hn::Max(a, b); };
  for (int64_t row = 0; row < rows; ++row) {
    float* scores = s.scores + row * kScorePitch;
    if (overflowed) s.overflowed[row] = true;
    if (s.masks[row] != nullptr) ApplyMask(s.mask, s.masks[row], s.keys, scores);
    Hide(s.seen[row], padded, scores);
    const auto at = [&](int64_t i) LW_INLINE_LAMBDA { return Load(scores, i, Whole()); };
    F32 max = Splat(s.max[row]);
    int64_t i = 0;
    for (; i + 4 * lanes <= padded; i += 4 * lanes)
      max = larger(
          max, larger(larger(at(i), at(i + lanes)), larger(at(i + 2 * lanes), at(i + 3 * lanes))));
    for (; i < padded; i += lanes) max = larger(max, at(i));
    Store(max, folded, row * lanes, Whole());
  }
  FoldEach(folded, rows, s.new_max, larger);
}

inline bool Weigh(Scores& s) {
  const int64_t lanes = Lanes(), rows = s.rows, padded = (s.keys + lanes - 1) & -lanes;
  alignas(kAlignment) float folded[kTileRows * kMaxLanes];
  // The keys may start within a block. That rotates the logical lanes, which folding cannot notice.
  for (int64_t row = 0; row < rows; ++row) {
    float* scores = s.scores + row * kScorePitch;
    const F32 max = Splat(s.new_max[row]);
    BlockSum sum;
    const auto take = [&](int64_t i, auto terms) LW_INLINE_LAMBDA {
      StoreBundle(terms, scores + i);
      sum.Take(terms);
    };
    for (int64_t i = math::ForEachTwiceExp(scores, 0, padded, max, take); i < padded; i += lanes)
      take(i, math::TwiceExp(Sub(Load(scores, i, Whole()), max)));
    Store(sum.Folded(), folded, row * lanes, Whole());
  }
  FoldEach(folded, rows, s.sums, Add);

  bool any = s.propagates_nan;
  for (int64_t i = 0; i < rows; i += lanes) {
    const Part part = {Min(lanes, rows - i)};
    const F32 max = Load(s.new_max, i, part), sum = Load(s.sums, i, part);
    Store(Ratio(Load(s.max, i, part), max), s.ratios, i, Whole());
    Store(max, s.max, i, part);
    any |= !hn::AllTrue(F32Tag(), Eq(sum, 0));
  }
  return any;
}

/// One row's chains again, without the values that it must not see.
LW_OUTLINE void ChainWithoutHidden(const Scores& s, int64_t row, const Cache& values, int64_t width,
                                   float* chains) {
  alignas(kAlignment) float buffer[kStageLength];
  for (int64_t i = 0; i < width; i += Lanes()) Store(Splat(0), chains, i, Whole());
  const float* terms = s.scores + row * kScorePitch;
  for (int64_t key = s.seen[row].first; key < s.seen[row].end; ++key) {
    if (terms[key] == 0 && !s.propagates_nan) continue;
    const tile::Matrix own = values.RowOf(s.first_key + key);
    ForEachRun(width, [&](int64_t first, int64_t count) LW_INLINE_LAMBDA {
      if (own.dtype == LW_U8) ExpandCodes(own, first, count, buffer);
      const float* value = own.dtype == LW_U8
                               ? buffer
                               : Staged(own.At(0, first), own.dtype, own.step(), count, buffer);
      ForEachVector(0, count, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
        Store(Fma(Load(value, i, part), terms[key], Load(chains + first, i, Whole())),
              chains + first, i, Whole());
      });
    });
  }
}

inline void Accumulate(const Scores& s, const Cache& values, const Outputs& out) {
  const int64_t width = out.width;
  ForEachVector(0, s.rows, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
    Store(Fma(Load(out.sum, i, part), Load(s.ratios, i, Whole()), Load(s.sums, i, part)), out.sum,
          i, part);
  });
  for (int64_t row = 0; row < s.rows; ++row) {
    float *chains = out.chains + row * out.pitch, *so_far = out.so_far + row * out.pitch;
    // Zero times a finite value adds nothing, so only a NaN can have come from a hidden one.
    F32 probe = Splat(0);
    ForEachVector(0, width, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
      probe = Add(probe, Load(chains, i, part));
    });
    if (!hn::AllTrue(F32Tag(), Eq(probe, probe))) [[unlikely]]
      ChainWithoutHidden(s, row, values, width, chains);
    const F32 ratio = Splat(s.ratios[row]);
    ForEachVector(0, width, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
      Store(Fma(Load(so_far, i, Whole()), ratio, Load(chains, i, part)), so_far, i, Whole());
    });
  }
}

inline bool Write(float* so_far, float sum, int64_t width, const tile::Matrix& row) {
  const F32 divisor = Splat(sum == 0 ? 1 : sum), limit = Splat(OverflowOf(row.dtype));
  auto finite = Lt(Splat(0), limit);
  float* const to = IsDenseF32(row) ? reinterpret_cast<float*>(row.data) : so_far;
  ForEachVector(0, width, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
    const F32 y = Div(Add(Load(so_far, i, Whole()), 0), divisor);
    finite = And(finite, Lt(Abs(y), limit));
    Store(y, to, i, part);
  });
  ForEachRun(to == so_far ? width : 0, [&](int64_t first, int64_t count) LW_INLINE_LAMBDA {
    Unstage(so_far + first, row.At(0, first), row.dtype, row.step(), count);
  });
  return hn::AllTrue(F32Tag(), finite);
}

inline void RescueRow(const Problem& p, int64_t sequence, int64_t key_head, int64_t row) {
  constexpr int kCols = 256;
  Rescue rescue(p, sequence, key_head, row);
  if (!rescue.FindMaximum()) return;
  for (int64_t col = 0; col < p.value_width; col += kCols) rescue.Mend<kCols>(col, 1);
}

inline constexpr Kernels kKernels = {GatherRows, ReadQuery, FindMaxima, Weigh,
                                     Accumulate, Write,     RescueRow};

}  // namespace lw_internal::attention::inline LW_ISA
