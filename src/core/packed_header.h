// The start of all packed weights, as docs/formats.md specifies it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/device.h"
#include "lanewise/packed.h"

namespace lw_internal {

struct PackedHeader {
  uint64_t magic;
  uint32_t version;
  lw_packed_kind kind;
  std::array<int64_t, 4> layout;
  uint64_t bytes;
  uint32_t body_crc;
  uint32_t header_crc;  // Of all that comes before it.
};
static_assert(sizeof(PackedHeader) == kAlignment, "the body is aligned if the buffer is");
static_assert(std::endian::native == std::endian::little, "the format is little-endian");

}  // namespace lw_internal
