// One column's part of a packed block, a number at a time, on every device.
#pragma once

#include "core/gguf.h"
#include "core/packed_layout.h"
#include "core/scalars.h"

namespace lw_internal::tile::gguf {

using namespace lw_internal::gguf;

/// Unsigned codes of five bits are centred, so that a block's products fit in 16 bits.
LW_ANYWHERE constexpr int CentreOf(const Format& f) {
  return f.has_min() && f.codes.width() == 5 ? 16 : 0;
}

struct Column {
  /// The block that holds row `k` of column `col`.
  LW_ANYWHERE Column(const Format& format, const QuantizedLayout& q, const char* body, int64_t k,
                     int64_t column)
      : f(format),
        block(const_cast<char*>(body) +
              (column / kWidth * q.GroupOf(q.k) + q.GroupOf(k)) * kWidth * f.bytes),
        col(static_cast<int>(column % kWidth)) {}

  LW_ANYWHERE uint8_t* At(int byte) const {
    return reinterpret_cast<uint8_t*>(block + f.PackedAt(byte, col));
  }

  LW_ANYWHERE int Value(const Field& field, int i) const {
    const auto bits = [&](const Plane& plane) __attribute__((always_inline)) {
      const int bit = plane.BitOf(i);
      return *At(bit / 8) >> bit % 8 & ((1 << plane.width) - 1);
    };
    if (field.width() == 8) return (bits(field.low) ^ 0x80) - 0x80;
    const int high = field.high.width == 0 ? 0 : bits(field.high);
    return (bits(field.low) | high << field.low.width) - field.zero;
  }

  // Each of these is for the block's weight `i`.
  LW_ANYWHERE int Level(int i) const {
    return f.has_levels ? f.levels[Value(f.codes, i)] : Value(f.codes, i);
  }
  LW_ANYWHERE int Scale(int i) const {
    return f.scales.width() == 0 ? 1 : Value(f.scales, i / f.group);
  }
  /// Negative zero, which changes no sum, if there is none.
  LW_ANYWHERE float Offset(int i) const {
    if (!f.has_min()) return -0.0f;
    const float min = ReadFloat(At(f.min), LW_F16, 0);
    if (f.min_scales.width() == 0) return min;
    return -(min * static_cast<float>(Value(f.min_scales, i / f.group)));
  }
  /// Its products are exact in f32, barring MXFP4's overflow.
  template <class T = float>
  LW_ANYWHERE T Weight(int i) const {
    return static_cast<T>(d()) * static_cast<T>(Scale(i)) * static_cast<T>(Level(i)) +
           static_cast<T>(Offset(i));
  }

  LW_ANYWHERE float d() const {
    if (f.unit == 2) return ReadFloat(At(f.d), LW_F16, 0);
    const uint32_t exponent = *At(f.d);  // For 2^(exponent - 128), since the levels are doubled.
    return __builtin_bit_cast(float, exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23);
  }

  static constexpr int64_t kWidth = QuantizedLayout::kWidth;
  const Format& f;
  char* block;
  int col;
};

}  // namespace lw_internal::tile::gguf
