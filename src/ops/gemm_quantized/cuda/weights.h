// Reading one column of quantised weights.
#pragma once

#include "core/packed_layout.h"
#include "cuda/elements.h"
#include "ops/quantize/coding.h"

namespace lw_internal::gemm_quantized::inline LW_ISA {

LW_TABLE float kNf4Levels[16] = LW_NF4_LEVELS;

/// The group that holds row `k` of column `col`.
class Group {
 public:
  LW_INLINE Group(const QuantizedLayout& q, const char* panel, int64_t k, int64_t col)
      : q_(q), head_(panel), col_(static_cast<int>(col % QuantizedLayout::kWidth)) {
    head_ += (k >> (__ffs(q.group) - 1)) * q.group_bytes();
  }

  static LW_INLINE const char* PanelOf(const QuantizedLayout& q, const char* body, int64_t col) {
    return body + col / QuantizedLayout::kWidth * q.panel_bytes();
  }

  LW_INLINE float scale() const { return LoadFloat(head_, q_.scale_dtype, col_); }
  /// It must have one.
  LW_INLINE float zero() const { return LoadNumber(head_ + q_.zeros_offset(), q_.zero_type, col_); }

  /// The codes of rows `k` to `k + 3`, one in each byte. `k` is a multiple of four.
  LW_INLINE uint32_t Codes(int64_t k, int bits) const {
    const auto bit = static_cast<uint32_t>((k & (q_.group - 1)) / 4 * bits);
    const uint32_t word = reinterpret_cast<const uint32_t*>(
        head_ + q_.codes_offset())[bit / 8 * QuantizedLayout::kWidth + col_];
    return word >> bit % 8 & ((1U << bits) - 1) * 0x01010101;
  }

 private:
  const QuantizedLayout& q_;
  const char* head_;
  int col_;
};

LW_INLINE float WeightAt(const QuantizedLayout& q, const char* body, int64_t k, int64_t col) {
  const Group group(q, Group::PanelOf(q, body, col), k, col);
  const auto bits = static_cast<int>(StoredBits(q.bits));
  const uint32_t code = group.Codes(k & -4, bits) >> (k & 3) * 8 & 0xFF;
  if (q.bits == LW_NF4) return kNf4Levels[code] * group.scale();
  return (static_cast<float>(code) -
          (q.zero_type == 0 ? static_cast<float>(1 << (bits - 1)) : group.zero())) *
         group.scale();
}

}  // namespace lw_internal::gemm_quantized::inline LW_ISA
