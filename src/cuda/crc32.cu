// The checksums of packed weights. Each thread takes a run of the bytes.
#include <cstddef>

#include "core/crc32.h"
#include "core/packed_header.h"
#include "core/scratch.h"
#include "cuda/entries.h"
#include "cuda/launch.h"

namespace lw_internal {
namespace {

LW_INLINE uint32_t Remainder(uint32_t remainder, const uint8_t* bytes, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    remainder ^= bytes[i];
    for (int bit = 0; bit < 8; ++bit) remainder = CrcTimesX(remainder);
  }
  return remainder;
}

/// `*crc` starts as zero.
lw_status AddCrc32(const Call& call, const void* data, int64_t count, uint32_t* crc) {
  constexpr int64_t kRun = 1024;
  return ForEachOnGpu(call, CeilDiv(count, kRun), [=] __device__(int64_t run) {
    const int64_t first = run * kRun, length = Min(kRun, count - first);
    const uint32_t own = ~Remainder(0xFFFFFFFF, static_cast<const uint8_t*>(data) + first, length);
    atomicXor(crc, MoveCrcPast(own, count - first - length));
  });
}

}  // namespace

lw_status Crc32OnCuda(const Call& call, const void* data, size_t bytes, uint32_t& crc) {
  Device device = call.device();
  device.dry_run = false;  // Opening reads its memory on any device.
  Call real(call.op());
  LW_TRY(real.Begin(reinterpret_cast<const lw_device*>(&device)));
  Scratch scratch(call.op(), device);
  LW_TRY(scratch.Reserve(sizeof crc));
  LW_TRY(ClearOnGpu(call.op(), device, scratch.data(), sizeof crc));
  LW_TRY(AddCrc32(real, data, static_cast<int64_t>(bytes), static_cast<uint32_t*>(scratch.data())));
  LW_TRY(CopyOnGpu(call.op(), device, scratch.data(), &crc, sizeof crc));
  return SynchronizeGpu(call.op(), device);
}

lw_status SealOnCuda(const Call& call, const PackedHeader& header, char* buffer) {
  auto* sealed = reinterpret_cast<PackedHeader*>(buffer);
  LW_TRY(AddCrc32(call, sealed + 1, static_cast<int64_t>(header.bytes - sizeof header),
                  &sealed->body_crc));
  return ForEachOnGpu(call, 1, [=] __device__(int64_t) {
    const uint32_t body_crc = sealed->body_crc;
    *sealed = header;
    sealed->body_crc = body_crc;
    sealed->header_crc = ~Remainder(0xFFFFFFFF, reinterpret_cast<const uint8_t*>(sealed),
                                    offsetof(PackedHeader, header_crc));
  });
}

}  // namespace lw_internal
