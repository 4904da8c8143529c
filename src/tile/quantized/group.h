// Where one column's part of a group of quantised weights lies, for reading and writing it on every
// device.
#pragma once

#include "core/packed_layout.h"
#include "core/scalars.h"

namespace lw_internal::tile::quantized {

/// The group that holds row `k` of column `col`.
struct Group {
  LW_ANYWHERE Group(const QuantizedLayout& layout, const char* panel, int64_t k, int64_t column)
      : q(layout),
        head(const_cast<char*>(panel) + q.GroupOf(k) * q.group_bytes()),
        col(static_cast<int>(column % QuantizedLayout::kWidth)) {}

  LW_ANYWHERE static const char* PanelOf(const QuantizedLayout& q, const char* body, int64_t col) {
    return body + col / QuantizedLayout::kWidth * q.panel_bytes();
  }

  LW_ANYWHERE char* ScaleAt() const { return head + col * ElementBytes(q.scale_dtype); }
  LW_ANYWHERE char* ZeroAt() const {
    return head + q.zeros_offset() + col * ElementBytes(q.zero_type);
  }
  LW_ANYWHERE float scale() const { return ReadFloat(ScaleAt(), q.scale_dtype, 0); }
  /// It must have one.
  LW_ANYWHERE float zero() const {
    return q.zero_type == LW_U8 ? static_cast<float>(ReadByte(ZeroAt(), LW_U8, 0))
                                : ReadFloat(ZeroAt(), LW_F32, 0);
  }

  /// Each four k go to the same bits of a word's four bytes, so that one mask gives a dot
  /// instruction its operand. This counts the bits of those bytes, from one line to the next.
  LW_ANYWHERE uint32_t Bit(int64_t k) const { return (static_cast<uint32_t>(k) & last) / 4 * bits; }
  LW_ANYWHERE uint32_t* WordAt(int64_t k) const {
    return words + Bit(k) / 8 * QuantizedLayout::kWidth;
  }
  LW_ANYWHERE int Shift(int64_t k) const { return static_cast<int>((k & 3) * 8 + Bit(k) % 8); }
  /// The code of row `k` in the lowest byte, then those of the rest of its four.
  LW_ANYWHERE uint32_t Codes(int64_t k) const {
    return *WordAt(k) >> Shift(k) & ((1U << bits) - 1) * 0x01010101;
  }

  const QuantizedLayout& q;
  char* head;
  int col;
  uint32_t* words = reinterpret_cast<uint32_t*>(head + q.codes_offset()) + col;
  uint32_t bits = static_cast<uint32_t>(StoredBits(q.bits)),
           last = static_cast<uint32_t>(q.group - 1);
};

}  // namespace lw_internal::tile::quantized
