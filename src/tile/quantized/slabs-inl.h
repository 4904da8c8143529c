// Quantised weights as slabs.
#pragma once

#include "tile/arithmetic/quantized-inl.h"
#include "tile/quantized/group.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

inline SlabFormat DescribeSlabs(const QuantizedLayout& q) {
  const auto bits = static_cast<int>(StoredBits(q.bits));
  const bool has_zeros = q.zero_type != 0;
  SlabFormat format = {.length = static_cast<int>(q.block()),
                       .has_zeros = has_zeros,
                       .lift = has_zeros && bits == 8 ? 128.0f : 0.0f,
                       .largest = bits == 8 || q.bits == LW_NF4 ? 128 : 1 << bits,
                       .code_bits = bits == 8 ? 0 : bits};
  for (int code = 0; code < 16; ++code) {
    format.levels[code] = static_cast<int8_t>(
        q.bits == LW_NF4 ? kNf4Bytes.levels[code] : code - (has_zeros ? 0 : 1 << (bits - 1)));
  }
  return format;
}

inline void FillSlabs(const SlabFilling& f) {
  const QuantizedLayout q = f.layout;
  const SlabFormat format = DescribeSlabs(q);
  const char* const panel = Group::PanelOf(q, f.body, f.col);
  const auto* const levels = reinterpret_cast<const uint8_t*>(format.levels);
  const int bits = format.code_bits;
  for (int64_t i = 0; i < f.blocks; ++i) {
    Slab& slab = f.to[i];
    const int64_t k = (f.first + i) * format.length;
    const Group group(q, panel, k, 0);
    const char* const codes = reinterpret_cast<const char*>(group.WordAt(k));
    // The next panels but one follow soon.
    for (int64_t line = 0; line < q.CodeBytes(format.length); line += 64)
      Prefetch(reinterpret_cast<uintptr_t>(codes) +
               static_cast<uintptr_t>(2 * q.panel_bytes() + line));
    slab.codes = f.leaves_codes ? codes : nullptr;
    for (int64_t col = 0; col < kPanelWidth; col += Lanes()) {
      Store(LoadParameters(group.head, q.scale_dtype, col), slab.factor, col, Whole());
      if (format.has_zeros)
        Store(LoadParameters(group.head + q.zeros_offset(), q.zero_type, col), slab.terms[0], col,
              Whole());
      for (int line = 0; !f.leaves_codes && line < format.length / 4; ++line) {
        const int bit = line * (bits == 0 ? 8 : bits);
        const I32 words = LoadWords(codes + bit / 8 * kLineBytes + 4 * col);
        const U8 own = AsBytes(hn::ShiftRightSame(words, bit % 8));
        StoreBytes(bits == 0 ? Xor(own, 0x80) : Lookup16(levels, And(own, (1 << bits) - 1)),
                   slab.lines[line] + 4 * col);
      }
    }
  }
}

}  // namespace lw_internal::tile::quantized::inline LW_ISA
