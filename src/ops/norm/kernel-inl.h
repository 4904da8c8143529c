#pragma once

#include "core/assume.h"
#include "ops/norm/across-inl.h"
#include "ops/norm/kernel.h"
#include "ops/norm/update-inl.h"
#include "simd/bundle.h"
#include "simd/half.h"
#include "simd/reduce.h"
#include "simd/stage.h"
#include "simd/transpose_lines.h"

namespace lw_internal::norm::inline LW_ISA {

/// What a pass sums: squares alone for RMS norm, else also the deviations, from zero or from an
/// origin. Each has a loop of its own, since the loops are so short that one instruction shows.
enum class Pass { kSquares, kFromZero, kFromOrigin };

/// If `kVectors` is not zero, the block has that many vectors, of which the last may be partial.
template <Pass kPass, int kVectors = 0, class T>
LW_INLINE void SumBlock(const T* x, int64_t begin, int64_t end, float origin, BlockSum& deviations,
                        BlockSum& squares) {
  LW_ASSUME(begin % kSumBlock == 0 && end - begin <= kSumBlock);
  const auto take = [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 v = Load(x, i, width);
    const F32 d = kPass == Pass::kFromOrigin ? Padded(Sub(v, origin), width, 0.0f) : v;
    if (kPass != Pass::kSquares) deviations.Take(d);
    squares.TakeProduct(d, d);
  };
  if constexpr (kVectors == 0) {
    ForEachVectorInRounds(begin, end, take);
  } else {
    for (int i = 1; i < kVectors; ++i, begin += Lanes()) take(begin, Whole());
    take(begin, Part{end - begin});
  }
}

template <class Body>
LW_INLINE void WithPass(const void* data, lw_dtype dtype, bool centres, bool moved,
                        const Body& body) {
  WithFloatType(dtype, data, [&](const auto* x) LW_INLINE_LAMBDA {
    if (!centres) return body.template operator()<Pass::kSquares>(x);
    if (!moved) return body.template operator()<Pass::kFromZero>(x);
    body.template operator()<Pass::kFromOrigin>(x);
  });
}

inline void Sum(const Problem& problem, const void* data, int64_t count, float origin,
                BlockSums* blocks) {
  WithPass(data, problem.dtypes[kX], problem.centres, origin != 0,
           [&]<Pass kPass>(const auto* x) LW_INLINE_LAMBDA {
             ForEachSumBlock(count, [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
               BlockSum deviations, squares;
               SumBlock<kPass>(x, begin, end, origin, deviations, squares);
               *blocks++ = {deviations.Total(), squares.Total()};
             });
           });
}

inline Outcome Conclude(const Problem& problem, float offset, float square, Statistics& s) {
  Update update(s, problem.centres, problem.eps);
  update.Rows(0, OneRow(), Splat(offset), Splat(square));
  return update.outcome();
}

/// Up to this many rows, each is reduced by itself. More share their shuffles and divisions.
inline constexpr int64_t kSeparateRows = 2;

/// One pass over a batch. It divides in f32, which gives the bits of dividing in f64 and then
/// rounding, as is done for a longer row.
template <Pass kPass, bool kSeparate, int kVectors = 0, class T>
LW_INLINE Outcome AverageRows(const T* x, const Batch& batch, int64_t rows, Statistics& s) {
  constexpr bool kCentres = kPass != Pass::kSquares;
  const int64_t length = batch.length, stride = batch.strides[kX];
  const auto divisor = static_cast<float>(length);
  Update update(s, kCentres, batch.eps);
  alignas(kAlignment) float folded[2][kBatch * kMaxLanes];
  for (int64_t row = 0; row < rows; ++row) {
    BlockSum deviations, squares;
    SumBlock<kPass, kVectors>(x + row * stride, 0, length,
                              kPass == Pass::kFromOrigin ? s.origin[row] : 0, deviations, squares);
    if constexpr (kSeparate) {
      update.Rows(row, OneRow(), Splat(kCentres ? deviations.Total() / divisor : 0),
                  Splat(squares.Total() / divisor));
    } else {
      if (kCentres) Store(deviations.Folded(), folded[0], row * Lanes(), Whole());
      Store(squares.Folded(), folded[1], row * Lanes(), Whole());
    }
  }
  if constexpr (!kSeparate) {
    alignas(kAlignment) float sums[2][kBatch];
    for (int i = kCentres ? 0 : 1; i < 2; ++i) FoldEach(folded[i], rows, sums[i], Add);
    for (int64_t row = 0; row < rows; row += Lanes()) {
      update.Rows(row, Part{Min(rows - row, Lanes())},
                  kCentres ? Div(Load(sums[0], row, Whole()), divisor) : Splat(0),
                  Div(Load(sums[1], row, Whole()), divisor));
    }
  }
  return update.outcome();
}

LW_OUTLINE Outcome Average(const Batch& batch, Statistics& s) {
  LW_ASSUME(s.passes < kMaxPasses);
  Outcome outcome = Outcome::kReady;
  WithPass(batch.x, batch.dtype, batch.centres, s.moved,
           [&]<Pass kPass>(const auto* x) LW_INLINE_LAMBDA {
             outcome = batch.rows <= kSeparateRows
                           ? AverageRows<kPass, true>(x, batch, batch.rows, s)
                           : AverageRows<kPass, false>(x, batch, batch.rows, s);
           });
  return outcome;
}

/// `MapVectors`, with `kVectors` as in `SumBlock`.
template <int kVectors, class Compute, class Keep>
LW_INLINE void MapRow(int64_t length, const Compute& compute, const Keep& store) {
  if constexpr (kVectors == 0) {
    MapVectors<4>(length, compute, store);
  } else if constexpr (kVectors == 1) {
    store(compute(0, Part{length}), 0, Part{length});
  } else {
    static_assert(kVectors == 2);
    const F32 end = compute(length - Lanes(), Whole());
    store(compute(0, Whole()), 0, Whole());
    store(end, length - Lanes(), Whole());
  }
}

template <bool kMoved, int kVectors, bool kWeighs, bool kAdds, bool kByRow = false, class T>
LW_INLINE void ApplyTo(const T* first, const Batch batch, int64_t rows, const Statistics& s) {
  const int64_t length = batch.length;
  for (int64_t row = 0; row < rows; ++row) {
    const T* x = first + row * batch.strides[kX];
    T* y = static_cast<T*>(batch.y) + row * batch.strides[kY];
    const float* weight = kWeighs ? batch.weight + row * batch.strides[kWeight] : nullptr;
    const float* bias = kAdds ? batch.bias + row * batch.strides[kBias] : nullptr;
    const F32 origin = Splat(s.origin[row]), scale = Splat(s.scale[row]),
              shift = Splat(s.shift[row]);
    // Multiplying by 1 and adding -0 change no value, so one loop serves if either is absent.
    const F32 row_weight =
        Splat(kByRow && batch.weight != nullptr ? batch.weight[row * batch.strides[kWeight]] : 1);
    const F32 row_bias =
        Splat(kByRow && batch.bias != nullptr ? batch.bias[row * batch.strides[kBias]] : -0.0f);
    MapRow<kVectors>(
        length,
        [&](int64_t i, auto width) LW_INLINE_LAMBDA {
          const F32 v = Load(x, i, width);
          const F32 z = Fma(kMoved ? Sub(v, origin) : v, scale, shift);
          if (kByRow) return Fma(z, row_weight, row_bias);
          if (kVectors != 0) {
            return Fma(z, weight != nullptr ? Load(weight, i, width) : row_weight,
                       bias != nullptr ? Load(bias, i, width) : row_bias);
          }
          if (kWeighs && kAdds) return Fma(z, Load(weight, i, width), Load(bias, i, width));
          if (kWeighs) return Mul(z, Load(weight, i, width));
          return kAdds ? Add(z, Load(bias, i, width)) : z;
        },
        [&](F32 v, int64_t i, auto width) LW_INLINE_LAMBDA { Store(v, y, i, width); });
  }
}

template <bool kMoved, int kVectors = 0, class T>
LW_INLINE void ApplyRows(const T* x, const Batch& batch, int64_t rows, const Statistics& s) {
  // Short rows test for the weight and the bias as they go, which saves three copies of their loop.
  if (kVectors != 0 || (batch.weight != nullptr && batch.bias != nullptr))
    return ApplyTo<kMoved, kVectors, true, true>(x, batch, rows, s);
  if (batch.weight != nullptr) return ApplyTo<kMoved, kVectors, true, false>(x, batch, rows, s);
  if (batch.bias != nullptr) return ApplyTo<kMoved, kVectors, false, true>(x, batch, rows, s);
  ApplyTo<kMoved, kVectors, false, false>(x, batch, rows, s);
}

LW_OUTLINE void Apply(const Batch& batch, const Statistics& s) {
  LW_ASSUME(batch.rows >= 1 && batch.rows <= kBatch && s.passes > 0);
  WithFloatType(batch.dtype, batch.x, [&](const auto* x) LW_INLINE_LAMBDA {
    if (batch.by_row) return ApplyTo<true, 0, false, false, true>(x, batch, batch.rows, s);
    s.moved ? ApplyRows<true>(x, batch, batch.rows, s) : ApplyRows<false>(x, batch, batch.rows, s);
  });
}

/// On rows that are few or short, the calls and loops of `Average` and `Apply` would take as
/// long as their work. So this inlines the same steps, for `kRows` rows of `kVectors` vectors. Zero
/// stands for any number.
template <int kRows, int kVectors, class T = float>
LW_OUTLINE bool NormaliseInline(const Batch& batch, Statistics& s) {
  s.passes = 0;  // They are so already, but now the compiler knows.
  s.moved = false;
  const auto* x = static_cast<const T*>(batch.x);
  const int64_t rows = kRows != 0 ? kRows : batch.rows;
  const auto average = [&]<Pass kPass>() LW_INLINE_LAMBDA {
    return AverageRows<kPass, kRows != 0, kVectors>(x, batch, rows, s);
  };
  Outcome outcome = batch.centres ? average.template operator()<Pass::kFromZero>()
                                  : average.template operator()<Pass::kSquares>();
  if (outcome == Outcome::kReady) [[likely]] {
    ApplyRows<false, kVectors>(x, batch, rows, s);
    return true;
  }
  while (outcome == Outcome::kRepeat) outcome = average.template operator()<Pass::kFromOrigin>();
  if (outcome == Outcome::kReady) ApplyRows<true, kVectors>(x, batch, rows, s);
  return outcome == Outcome::kReady;
}

LW_OUTLINE bool NormaliseAny(const Batch& batch, Statistics& s) {
  Outcome outcome = Outcome::kRepeat;
  while (outcome == Outcome::kRepeat) outcome = Average(batch, s);
  if (outcome == Outcome::kReady) Apply(batch, s);
  return outcome == Outcome::kReady;
}

template <int kVectors>
LW_INLINE bool NormaliseRowsOf(const Batch& batch, Statistics& s) {
  if (batch.dtype == LW_F32 && batch.rows == 1) return NormaliseInline<1, kVectors>(batch, s);
  if (batch.dtype == LW_F32 && batch.rows == 2) return NormaliseInline<2, kVectors>(batch, s);
  if constexpr (kVectors == 0) {
    return NormaliseAny(batch, s);
  } else {
    if (batch.dtype == LW_F32) return NormaliseInline<0, kVectors>(batch, s);
    return batch.dtype == LW_F16 ? NormaliseInline<0, kVectors, F16>(batch, s)
                                 : NormaliseInline<0, kVectors, Bf16>(batch, s);
  }
}

inline bool Normalise(const Batch& batch, Statistics& s) {
  LW_ASSUME(batch.rows >= 1 && batch.rows <= kBatch && batch.length <= kSumBlock);
  LW_ASSUME(s.passes == 0 && !s.moved);
  if (batch.by_row) return NormaliseAny(batch, s);
  if constexpr (!kEmulatesFma) {
    if (batch.length <= Lanes()) return NormaliseRowsOf<1>(batch, s);
    if (batch.length <= 2 * Lanes()) return NormaliseRowsOf<2>(batch, s);
  }
  return NormaliseRowsOf<0>(batch, s);
}

inline void StreamBytes(const void* from, void* to, int64_t bytes, uintptr_t ahead) {
  constexpr auto kLine = static_cast<int64_t>(kAlignment);
  const auto head =
      Min(static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % uintptr_t{kLine}), bytes);
  const int64_t end = head + ((bytes - head) & -kLine);
  __builtin_memcpy(to, from, static_cast<size_t>(head));
  for (int64_t line = head; line < end; line += kLine) {
    Prefetch(ahead + static_cast<uintptr_t>(line));
    const Tag<uint8_t> tag;
    for (int64_t i = line; i < line + kLine; i += Lanes<uint8_t>()) {
      hn::Stream(hn::LoadU(tag, static_cast<const uint8_t*>(from) + i), tag,
                 static_cast<uint8_t*>(to) + i);
    }
  }
  __builtin_memcpy(Advance(to, end), Advance(from, end), static_cast<size_t>(bytes - end));
}

inline void Fence() { EndStreaming(); }

inline constexpr Kernels kKernels = {Normalise,
                                     Sum,
                                     Conclude,
                                     Apply,
                                     SumAcross,
                                     ConcludeAcross,
                                     ApplyAcross,
                                     ToFloats,
                                     StreamBytes,
                                     Fence,
                                     TransposeLines<uint16_t, uint32_t>};

}  // namespace lw_internal::norm::inline LW_ISA
