#include "dispatch/tuning.h"

#include <algorithm>
#include <string_view>

namespace lw_internal {
namespace {

constexpr int64_t kKiB = 1024;

/// The rules that the measured rows suggest.
constexpr Tuning FromCaches(std::string_view name, int64_t l1, int64_t l2) {
  Tuning tuning = {.name = "",
                   .near_bytes = 2 * l1,
                   .far_bytes = l2,
                   .block_bytes = l2 / 2,
                   .thin_block_bytes = std::clamp(256 * kKiB, l2 / 4, l2 / 2),
                   .winograd_bytes = std::clamp(l2 * 3 / 32, 48 * kKiB, 64 * kKiB),
                   .float_conv_pixels = l2 / 2560};
  std::ranges::copy(name, tuning.name);
  return tuning;
}

/// For Arm and RISC-V, from the instructions that their loops take.
[[maybe_unused]] constexpr Tuning ForRisc(Tuning tuning, int64_t outer_work) {
  tuning.widening_rows = 15;
  tuning.outer_extent = 8;
  tuning.outer_work = outer_work;
  tuning.byte_dot_cost = 4;
  tuning.shorts_cost = 16;  // There is no multiply-add of pairs.
  return tuning;
}

[[maybe_unused]] constexpr int64_t kWorkInRegisters = 1 << 12;

enum Row : uint8_t { kZen3, kIceLake, kZen4, kZen5, kSkylake, kSapphire, kNeoverse, kSme };

constexpr Tuning kTable[] = {
    // Measured. Ice Lake's are the server cores, with 1.25 MiB of L2.
    {.name = "zen3",
     .near_bytes = 64 * kKiB,
     .far_bytes = 512 * kKiB,
     .block_bytes = 256 * kKiB,
     .thin_block_bytes = 128 * kKiB},
    {.name = "icelake",
     .near_bytes = 96 * kKiB,
     .far_bytes = 1280 * kKiB,
     .block_bytes = 640 * kKiB,
     .thin_block_bytes = 320 * kKiB,
     .float_conv_pixels = 500},
    FromCaches("zen4", 32 * kKiB, 1024 * kKiB),
    // It reads memory best in few, long runs.
    {.name = "zen5",
     .near_bytes = 96 * kKiB,
     .far_bytes = 1024 * kKiB,
     .block_bytes = 512 * kKiB,
     .thin_block_bytes = 256 * kKiB,
     .stream_rows = 3,
     .run_bytes = 4 * kKiB,
     .gguf_row = {.streams = 2, .ahead_bytes = 4608, .long_blocks_to_l1 = true},
     .conv_pixels = 512,
     .conv_kc_bytes = 32 * kKiB,
     .winograd_cost = 120,
     .float_conv_pixels = 400},

    // From published cache sizes alone. Virtual machines often report others.
    FromCaches("skylake", 32 * kKiB, 1024 * kKiB),
    FromCaches("sapphire", 48 * kKiB, 2048 * kKiB),
#ifndef __x86_64__
    ForRisc(FromCaches("neoverse", 64 * kKiB, 1024 * kKiB), kWorkInRegisters),
    // Its unit lies beside a cluster's L2, and takes longer to start.
    ForRisc(FromCaches("sme", 64 * kKiB, 2048 * kKiB), 1 << 17),
#endif
};

struct Models {
  bool is_intel;
  uint8_t family;
  uint16_t first, last;
  Row row;
};

constexpr Models kModels[] = {
#ifdef __aarch64__
    // The V1, N2, V2, V3 and N3, which have i8mm.
    {false, 0x41, 0xD40, 0xD40, kNeoverse}, {false, 0x41, 0xD49, 0xD49, kNeoverse},
    {false, 0x41, 0xD4F, 0xD4F, kNeoverse}, {false, 0x41, 0xD84, 0xD84, kNeoverse},
    {false, 0x41, 0xD8E, 0xD8E, kNeoverse},
#endif
    {false, 0x19, 0x00, 0x0F, kZen3},       {false, 0x19, 0x10, 0x1F, kZen4},
    {false, 0x19, 0x20, 0x5F, kZen3},       {false, 0x19, 0x60, 0xFF, kZen4},
    {false, 0x1A, 0x00, 0xFF, kZen5},       {true, 6, 0x55, 0x55, kSkylake},
    {true, 6, 0x6A, 0x6C, kIceLake},        {true, 6, 0x8F, 0x8F, kSapphire},
    {true, 6, 0xAD, 0xAE, kSapphire},  // Granite Rapids.
    {true, 6, 0xCF, 0xCF, kSapphire},  // Emerald Rapids.
};

int64_t CacheBytes(size_t bytes, int64_t usual_kib, int64_t least_kib, int64_t most_kib) {
  return bytes == 0 ? usual_kib * kKiB
                    : std::clamp(static_cast<int64_t>(bytes), least_kib * kKiB, most_kib * kKiB);
}

}  // namespace

std::span<const Tuning> TuningTable() { return kTable; }

Tuning ChooseTuning(const CpuModel& model, const size_t* cache_bytes) {
  for (const auto& [is_intel, family, first, last, row] : kModels) {
    if (model.is_intel == is_intel && model.family == family && first <= model.model &&
        model.model <= last)
      return kTable[row];
  }
  // An L2 beyond 2 MiB is usually shared between cores.
  const Tuning generic = FromCaches("generic", CacheBytes(cache_bytes[0], 32, 16, 128),
                                    CacheBytes(cache_bytes[1], 512, 256, 2048));
#if defined(__x86_64__) || defined(__wasm__)
  return generic;
#else
  return model.has_sme ? kTable[kSme] : ForRisc(generic, kWorkInRegisters);
#endif
}

}  // namespace lw_internal
