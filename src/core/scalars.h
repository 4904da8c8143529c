// Reading single elements, for code that runs once for each model rather than for each call.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "core/anywhere.h"
#include "lanewise/tensor.h"

namespace lw_internal {

/// Element `index` of an f32, f16 or bf16 array. Exact in any float mode.
LW_ANYWHERE float ReadFloat(const void* data, lw_dtype dtype, int64_t index) {
  if (dtype == LW_F32) return static_cast<const float*>(data)[index];
  const uint32_t half = static_cast<const uint16_t*>(data)[index];
  if (dtype == LW_BF16) return std::bit_cast<float>(half << 16);
  const uint32_t magnitude = half & 0x7FFF;
  const uint32_t bits = magnitude < 0x400
                            ? std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24f)
                            : (magnitude << 13) + ((magnitude < 0x7C00 ? 112U : 224U) << 23);
  return std::bit_cast<float>(bits | (half & 0x8000) << 16);
}

/// Element `index` of a u8 or i8 array.
LW_ANYWHERE int32_t ReadByte(const void* data, lw_dtype dtype, int64_t index) {
  const int32_t byte = static_cast<const uint8_t*>(data)[index];
  return dtype == LW_U8 ? byte : (byte ^ 0x80) - 0x80;
}

}  // namespace lw_internal
