// A block of a mixture's parameters as dense floats, whatever their types and strides.
#pragma once

#include <cmath>

#include "core/integers.h"
#include "ops/rans/kernel.h"
#include "simd/bundle.h"
#include "simd/stage.h"

namespace lw_internal::rans::inline LW_ISA {

using Floats = Bundle<float>;

/// A vector that starts within another reaches this far.
inline constexpr int64_t kPaddedBlock = kBlock + kMaxLanes;

LW_INLINE int64_t PaddedCount(int64_t count) {
  return (count + LanesIn<Floats>() - 1) & -LanesIn<Floats>();
}

/// Copies a run of one parameter that `Staged` cannot: one of f64, or with several strides.
LW_OUTLINE void GatherParameter(const Elements& from, int64_t k, int64_t first, int64_t count,
                                float* to) {
  const int64_t bytes = ElementBytes(from.dtype);
  const void* row = Advance(from.data, k * from.component_stride * bytes);
  if (from.dtype == LW_F32) return GatherRow(row, from.layout, first, count, bytes, to);
  double dense[kBlock];
  GatherRow(row, from.layout, first, count, bytes, dense);
  if (from.dtype != LW_F64) return ToFloats(dense, from.dtype, to, count);
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(dense[i]);
}

/// A run of one parameter as floats, readable up to `padded`: where it lies, or else in `buffer`.
LW_INLINE const float* Parameter(const Elements& from, int64_t k, int64_t first, int64_t count,
                                 int64_t padded, float fill, float* buffer) {
  const int64_t at = k * from.component_stride + first * from.stride();
  if (from.IsArrayOf(LW_F32)) [[likely]] {
    const float* dense = static_cast<const float*>(from.data) + at;
    if (count == padded) [[likely]]
      return dense;
    CopyStrided(dense, 1, buffer, 1, count, sizeof(float));
  } else if (from.dtype == 0) {
    count = 0;
  } else if (from.IsVector() && from.dtype != LW_F64) {
    Staged(Advance(from.data, at * ElementBytes(from.dtype)), from.dtype, from.stride(), count,
           buffer);
  } else {
    GatherParameter(from, k, first, count, buffer);
  }
  for (int64_t i = count; i < padded; i += Lanes()) Store(Splat(fill), buffer, i, Whole());
  return buffer;
}

/// One component's parameters, padded to whole bundles.
struct Parameters {
  const float *means, *scales, *weights;
};

/// Those that need it are copied to the three buffers.
LW_INLINE Parameters ParametersOf(const Model& model, int64_t k, int64_t first, int64_t count,
                                  float* means, float* scales, float* weights) {
  const int64_t padded = PaddedCount(count);
  return {Parameter(model.means, k, first, count, padded, 0, means),
          Parameter(model.scales, k, first, count, padded, 1, scales),
          Parameter(model.weights, k, first, count, padded, 1, weights)};
}

/// Whether no parameter is NaN, and no scale or weight negative.
LW_OUTLINE bool AreValid(const Model& model, int64_t first, int64_t count) {
  alignas(kAlignment) float buffer[kPaddedBlock];
  auto valid = hn::FirstN(F32Tag(), kMaxLanes);
  for (const Elements* parameter : {&model.means, &model.scales, &model.weights}) {
    const F32 least = Splat(parameter == &model.means ? -INFINITY : 0.0f);
    for (int64_t k = 0; parameter->dtype != 0 && k < model.components; ++k) {
      const float* values = Parameter(*parameter, k, first, count, PaddedCount(count), 0, buffer);
      for (int64_t i = 0; i < count; i += Lanes())
        valid = hn::And(valid, hn::Ge(Load(values, i, Whole()), least));
    }
  }
  return hn::AllTrue(F32Tag(), valid);
}

}  // namespace lw_internal::rans::inline LW_ISA
