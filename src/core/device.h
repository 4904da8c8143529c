// What a device handle points to.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/backend.h"
#include "core/status.h"
#include "core/tuning.h"
#include "lanewise/device.h"

namespace lw_internal {

class ScratchPool;

/// Of everything that a device allocates: one cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;
/// The most that one block of memory can have. Sizes are worked out in 64 bits, even where
/// addresses have 32.
inline constexpr uint64_t kMostBytes = PTRDIFF_MAX - kAlignment;

struct Device {
  lw_location location = {};
  size_t isa = 0;        // An index into each op's table of builds.
  size_t outer_isa = 0;  // The same, for `tile/outer.h`. Only tests of emulated tiles set another.
  bool has_outer_f64 = false;  // SME has that as an option.
  size_t cache_bytes[3] = {};
  const Tuning* tuning = nullptr;  // Null on a GPU.
  lw_parallel_for parallel_for = {.threads = 1};
  lw_allocator allocator = {};
  ScratchPool* pool = nullptr;       // Null in the default device, which has no state.
  const Backend* backend = nullptr;  // Null on a CPU.
  void* stream = nullptr;

  // Set by borrowing.
  bool borrowed = false;
  bool dry_run = false;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  lw_report* report = nullptr;
};

/// Whether an output is too large to stay in cache, and so is better not read into it first.
inline bool IsBeyondCache(const Device& device, int64_t bytes) {
  constexpr size_t kMiB = size_t{1} << 20;
  // A virtual machine reports a whole socket's cache.
  return static_cast<size_t>(bytes) >= std::clamp(device.cache_bytes[2], 8 * kMiB, 32 * kMiB);
}

/// The device that a null handle means. `dispatch/` defines it, since it knows the CPU.
lw_status DefaultDevice(const char* op, const Device*& device);

inline lw_status ResolveDevice(const char* op, const lw_device* handle, const Device*& device) {
  if (handle == nullptr) return DefaultDevice(op, device);
  device = reinterpret_cast<const Device*>(handle);
  return LW_OK;
}

/// Replaces the device's parallel-for if `parallel_for` is set.
lw_status LendThreads(const char* op, const lw_parallel_for& parallel_for, Device& device);

[[gnu::cold]] lw_status RefuseBytes(const char* op, uint64_t bytes);

/// Aligned to `kAlignment`.
lw_status Allocate(const char* op, const lw_allocator& allocator, uint64_t bytes, void*& memory);
void Release(const lw_allocator& allocator, void* memory);

/// The same, in the device's own memory.
lw_status Allocate(const char* op, const Device& device, uint64_t bytes, void*& memory);
void Release(const Device& device, void* memory);

}  // namespace lw_internal
