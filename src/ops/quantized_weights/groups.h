// Making one group of one column of quantised weights, on every device: by rounding floats, or from
// codes as MatMulNBits stores them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/coding.h"
#include "tile/matrix.h"
#include "tile/quantized/group.h"

namespace lw_internal::quantized_weights {

using tile::quantized::Group;

inline constexpr int64_t kNoFault = INT64_MAX;

/// In a body that starts as zeros.
LW_ANYWHERE void SetCode(const Group& group, int64_t k, int code) {
  reinterpret_cast<uint8_t*>(group.WordAt(k))[k & 3] |=
      static_cast<uint8_t>(code << group.Bit(k) % 8);
}

template <class Weights>
LW_ANYWHERE float ChooseScale(const QuantizedLayout& layout, const Coding& coding,
                              const Weights& weights) {
  float scale = coding.CoveringScale(weights, true);
  const bool fits = StoredBits(layout.bits) == 2;
  if (fits) scale = coding.FittedScale(weights, scale);
  // No level may overflow.
  const float limit =
      (layout.scale_dtype == LW_F32 ? 0x1.fffffep127f : 0x1.fep127f) / coding.largest();
  scale = std::clamp(scale, -limit, limit);
  if (layout.scale_dtype == LW_F32) return scale;
  // A covering scale is rounded away from zero, so that it still covers.
  return std::bit_cast<float>((std::bit_cast<uint32_t>(scale) + (fits ? 0x8000 : 0xFFFF)) &
                              0xFFFF0000);
}

/// The group starts at row `first`. Returns the row-major index of a weight that is not finite, or
/// `kNoFault`.
template <class Weights>
LW_ANYWHERE int64_t QuantizeGroup(const Weights& weights, const QuantizedLayout& layout,
                                  const Coding& coding, int64_t first, int64_t col, char* body) {
  const Group to(layout, Group::PanelOf(layout, body, col), first, col);
  const float scale = ChooseScale(layout, coding, weights);
  WriteFloat(scale, to.ScaleAt(), layout.scale_dtype, 0);
  const int middle = 1 << (to.bits - 1);
  for (int64_t k = 0; k < std::ssize(weights); ++k) {
    const float weight = weights[static_cast<size_t>(k)];
    if (!IsFinite(weight)) return (first + k) * layout.n + col;
    SetCode(to, k, middle + coding.Code(scale == 0 ? 0 : weight / scale));
  }
  return kNoFault;
}

/// The scales and zero points have a row for each column of b.
struct Source {
  lw_tensor codes;
  tile::Matrix scales, zeros;
};

/// Field `index` of a run of bytes, counting from the low bits of each.
LW_ANYWHERE int Field(const void* bytes, int64_t stride, int64_t index, int64_t bits) {
  return ReadByte(bytes, LW_U8, (index * bits >> 3) * stride) >> (index * bits & 7) &
         ((1 << bits) - 1);
}

/// A word of codes in order, as a line holds them: each four at the same bits of its bytes.
LW_ANYWHERE uint32_t DealCodes(uint32_t word, uint32_t bits) {
  if (bits == 4) return SwapBits(SwapBits(word, 0x0000FF00, 8), 0x00F000F0, 4);
  return bits == 2 ? SwapBits(SwapBits(word, 0x0000F0F0, 12), 0x00CC00CC, 6) : word;
}

/// Returns what is wrong with the group, if anything.
LW_ANYWHERE const char* CopyGroup(const Source& from, const QuantizedLayout& layout, int64_t group,
                                  int64_t col, char* body) {
  const Group to(layout, Group::PanelOf(layout, body, col), group * layout.group, col);
  const tile::Matrix &scales = from.scales, &zeros = from.zeros;
  if (!IsFinite(ReadFloat(scales.At(col, group), scales.dtype, 0))) return "scale is not finite";
  scales.dtype == LW_F32 ? std::memcpy(to.ScaleAt(), scales.At(col, group), 4)
                         : std::memcpy(to.ScaleAt(), scales.At(col, group), 2);
  if (layout.zero_type == LW_U8) {
    *to.ZeroAt() = static_cast<char>(Field(zeros.At(col, 0), zeros.col_stride, group, to.bits));
  } else if (layout.zero_type == LW_F32) {
    WriteFloat(ReadFloat(zeros.At(col, group), zeros.dtype, 0), to.ZeroAt(), LW_F32, 0);
    if (!IsFinite(to.zero())) return "zero point is not finite";
  }
  const int64_t* strides = from.codes.strides;
  const char* codes =
      static_cast<const char*>(from.codes.data) + col * strides[0] + group * strides[1];
  const int64_t count = Min(layout.group, layout.k - group * layout.group), stride = strides[2];
  const bool is_ternary = layout.bits == LW_TERNARY;
  const uint32_t bits = to.bits;
  // Whole words go at once. The rest, and any that is at fault, go code by code.
  const int64_t words = stride == 1 ? count * bits / 32 : 0;
  int64_t done = 0;
  for (uint32_t word = 0; done < words; ++done) {
    std::memcpy(&word, codes + 4 * done, sizeof word);
    if (is_ternary && (~(word | word >> 1) & 0x55555555) != 0) break;
    to.words[done * QuantizedLayout::kWidth] = DealCodes(word, bits);
  }
  for (int64_t k = done * (bits == 2 ? 16 : bits == 4 ? 8 : 4); k < count; k += 4) {
    uint32_t four = 0;
    for (int64_t i = 0; i < Min(4, count - k); ++i) {
      const int code = Field(codes, stride, k + i, bits);
      if (code == 0 && is_ternary) return "codes include 0, which is not ternary";
      four |= static_cast<uint32_t>(code) << 8 * i;
    }
    *to.WordAt(k) |= four << to.Shift(k);
  }
  return nullptr;
}

}  // namespace lw_internal::quantized_weights
