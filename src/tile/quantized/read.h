// Reading single quantised weights as floats, on every device.
#pragma once

#include "core/coding.h"
#include "math/vocabulary.h"
#include "tile/gguf/column.h"
#include "tile/matrix.h"
#include "tile/quantized/group.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

LW_TABLE float kNf4Levels[16] = LW_NF4_LEVELS;

/// The product with its scale is exact in f64.
template <class T = float>
LW_INLINE T WeightAt(const QuantizedLayout& q, const char* body, int64_t k, int64_t col) {
  const Group group(q, Group::PanelOf(q, body, col), k, col);
  const uint32_t code = group.Codes(k) & 0xFF;
  const float zero = q.zero_type == 0 ? static_cast<float>(1 << (group.bits - 1)) : group.zero();
  const float level = q.bits == LW_NF4 ? kNf4Levels[code] : static_cast<float>(code) - zero;
  return static_cast<T>(level) * static_cast<T>(group.scale());
}

/// The same, or in that one of GGUF's formats if there is one.
template <class T = float>
LW_INLINE T WeightAt(const QuantizedLayout& q, const gguf::Format& format, const char* body,
                     int64_t k, int64_t col) {
  if (format.length == 0) return WeightAt<T>(q, body, k, col);
  return gguf::Column(format, q, body, k, col).Weight<T>(static_cast<int>(k) & (format.length - 1));
}

}  // namespace lw_internal::tile::quantized::inline LW_ISA
