// What a device other than the CPU plugs in. Each op checks its arguments, and then hands its
// problem to this table if the device has one. So the CPU library links none of it.
//
// Pointers are to the device's memory, and work is queued, unless an entry says otherwise.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/device.h"

namespace lw_internal {

class Call;
struct Device;
struct FilterLayout;
struct FloatFilterLayout;
struct MatrixLayout;
struct PackedHeader;
struct QuantizedLayout;
namespace tile {
struct Matrix;
}

// The type of each op's entries. This also declares the structs that they take.
#define LW_ENTRY(folder, member, Function, ...)                \
  namespace folder {                                           \
  using Function##Entry = lw_status(const Call&, __VA_ARGS__); \
  }
#include "core/ops.def"

struct Backend {
  const char* isa;
  const char* name;

  void (*destroy)(Device* device);
  lw_status (*allocate)(const char* op, const Device&, size_t bytes, void*& memory);
  void (*release)(const Device&, void* memory);
  /// Either side may be the host's.
  lw_status (*copy)(const char* op, const Device&, const void* from, void* to, size_t bytes);
  lw_status (*clear)(const char* op, const Device&, void* memory, size_t bytes);
  /// Waits, and reports the first fault in the data since the last wait.
  lw_status (*synchronize)(const char* op, const Device&);
  /// Fails unless kernels can reach this address.
  lw_status (*check_memory)(const char* op, const Device&, const char* name, const void* data);

  /// Waits for its result.
  lw_status (*crc32)(const Call&, const void* data, size_t bytes, uint32_t& crc);
  /// Writes the header, with its checksums, over the zeros at the start of `buffer`.
  lw_status (*seal)(const Call&, const PackedHeader&, char* buffer);

#define LW_ENTRY(folder, member, Function, ...) ::lw_internal::folder::Function##Entry* member;
#include "core/ops.def"
};

}  // namespace lw_internal
