#pragma once

#include "ops/norm/kernel.h"
#include "simd/bundle.h"
#include "simd/half.h"
#include "simd/reduce.h"

namespace lw_internal::norm::inline LW_ISA {

template <class T>
LW_INLINE BlockSums SumBlock(const T* x, int64_t begin, int64_t end, float origin) {
  BlockSum deviations, squares;
  ForEachVectorInRounds(begin, end, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 d = Padded(Sub(Load(x, i, width), origin), width, 0.0f);
    deviations.Take(d);
    squares.TakeProduct(d, d);
  });
  return {deviations.Total(), squares.Total()};
}

/// Meanwhile it fetches the elements that are `ahead` bytes further on in x.
template <class T>
LW_OUTLINE void ApplyTo(const Stretch& stretch, const Statistics& statistics, int64_t ahead) {
  const auto* x = static_cast<const T*>(stretch.x);
  auto* y = static_cast<T*>(stretch.y);
  const float *weight = stretch.weight, *bias = stretch.bias;
  const auto [origin, scale, shift, mean] = statistics;
  const F32 from = Splat(origin), times = Splat(scale), plus = Splat(shift);
  const auto apply = [&]<bool kWeighs, bool kAdds>() LW_INLINE_LAMBDA {
    MapVectors(
        stretch.count,
        [&](int64_t i, auto width) LW_INLINE_LAMBDA {
          Prefetch(reinterpret_cast<uintptr_t>(x + i) + static_cast<uintptr_t>(ahead));
          const F32 z = Fma(Sub(Load(x, i, width), from), times, plus);
          if (kWeighs && kAdds) return Fma(z, Load(weight, i, width), Load(bias, i, width));
          if (kWeighs) return Mul(z, Load(weight, i, width));
          return kAdds ? Add(z, Load(bias, i, width)) : z;
        },
        [&](F32 v, int64_t i, auto width) LW_INLINE_LAMBDA { Store(v, y, i, width); });
  };
  if (weight != nullptr && bias != nullptr) return apply.template operator()<true, true>();
  if (weight != nullptr) return apply.template operator()<true, false>();
  if (bias != nullptr) return apply.template operator()<false, true>();
  apply.template operator()<false, false>();
}

template <class T>
LW_INLINE void NormaliseRowsOf(const Problem& problem, const RowRun& run, const T* x) {
  const int64_t length = run.first.count;
  const double share = 1 / static_cast<double>(length);
  const int64_t* strides = run.strides;
  // Statistics run a row ahead, which hides their square root and division.
  Statistics next = {};
  for (int64_t row = -1; row < run.rows; ++row) {
    const Statistics current = next;
    if (row + 1 < run.rows) {
      next =
          FindStatistics(problem.centres, share, problem.eps, [&](float origin) LW_INLINE_LAMBDA {
            Sums sums;
            ForEachSumBlock(length, [&](int64_t begin, int64_t end) LW_INLINE_LAMBDA {
              const BlockSums block = SumBlock(x + (row + 1) * strides[kX], begin, end, origin);
              sums.deviations += static_cast<double>(block.deviations);
              sums.squares += static_cast<double>(block.squares);
            });
            return sums;
          });
    }
    if (row < 0) continue;
    if (run.mean != nullptr) run.mean[row * strides[kMean]] = current.mean;
    if (run.scale != nullptr) run.scale[row * strides[kScale]] = current.scale;
    ApplyTo<T>(
        {x + row * strides[kX], static_cast<T*>(run.first.y) + row * strides[kY],
         run.first.weight + row * strides[kWeight], run.first.bias + row * strides[kBias], length},
        current, 2 * strides[kX] * int64_t{sizeof(T)});
  }
}

inline void NormaliseRows(const Problem& problem, const RowRun& run) {
  WithFloatType(problem.dtypes[kX], run.first.x,
                [&](const auto* x) LW_INLINE_LAMBDA { NormaliseRowsOf(problem, run, x); });
}

inline void Sum(const void* data, lw_dtype dtype, int64_t count, float origin, BlockSums* blocks) {
  WithFloatType(dtype, data, [&](const auto* x) LW_INLINE_LAMBDA {
    ForEachSumBlock(count, [&](int64_t begin, int64_t end)
                               LW_INLINE_LAMBDA { *blocks++ = SumBlock(x, begin, end, origin); });
  });
}

inline void Apply(const Stretch& stretch, lw_dtype dtype, const Statistics& statistics) {
  WithFloatType(dtype, stretch.x,
                [&]<class T>(const T*) LW_INLINE_LAMBDA { ApplyTo<T>(stretch, statistics, 2048); });
}

inline void Widen(const void* from, lw_dtype dtype, float* to, int64_t count) {
  WithFloatType(dtype, from, [&](const auto* row) LW_INLINE_LAMBDA { CopyRow(row, to, count); });
}

inline constexpr Kernels kKernels = {NormaliseRows, Sum, Apply, Widen};

}  // namespace lw_internal::norm::inline LW_ISA
