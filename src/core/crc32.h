#pragma once

#include <cstddef>
#include <cstdint>

namespace lw_internal {

/// The CRC-32 of zlib and PNG. It is written here so that the library links nothing but libc.
uint32_t Crc32(const void* data, size_t bytes);

}  // namespace lw_internal
