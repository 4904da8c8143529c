// The two rare cases that blocks of i8 get wrong, on every device. Both rules are part of the
// numerics version, and look at one row alone.
//
// Outliers. A block's scale follows its largest element, which can erase the others. So an element
// is an outlier if it exceeds `kOutlierRatio` times the lower median of the magnitudes of its peers
// that are not zero. Its peers are its block; or, in a short last block, a block's length of
// elements that ends with the row. If all else in the block is below `kLeastBlock`, that is made of
// outliers too. A block that is not finite has none. Outliers count as zeros in their blocks. After
// the chains are added, each is fused in, in k order, times its weight as `lw_dequantize` gives it.
//
// Overflow. A sum that is not finite, though its row is, is found again in f64.
#pragma once

#include "tile/quantized/read.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

/// Normally distributed data all but never exceeds this; a language model's activations do about
/// once in a thousand.
inline constexpr float kOutlierRatio = 32;

/// Below this, a block's scale is a subnormal with fewer than eight bits.
inline constexpr float kLeastBlock = 0x1p-135f;

/// Of an element's peers, `nonzero` are not zero, and it exceeds `dwarfed` of those by the ratio.
LW_INLINE bool IsOutlier(int64_t dwarfed, int64_t nonzero) {
  return dwarfed > 0 && 2 * dwarfed >= nonzero;
}

LW_INLINE bool IsFiniteRow(const Matrix& row, int64_t count) {
  LW_ROLLED
  for (int64_t k = 0; k < count; ++k) {
    if (!IsFinite(ReadFloat(row.At(0, k), row.dtype, 0))) return false;
  }
  return true;
}

/// The row, without rounding, times one column, whose `weight(k)` is in f64.
template <class Weight>
LW_INLINE float WideSum(const Matrix& row, int64_t count, const Weight& weight) {
  double sum = 0;
  LW_ROLLED
  for (int64_t k = 0; k < count; ++k)
    sum += static_cast<double>(ReadFloat(row.At(0, k), row.dtype, 0)) * weight(k);
  return static_cast<float>(sum);
}

}  // namespace lw_internal::tile::quantized::inline LW_ISA
