#include "dispatch/tuning.h"

#include <algorithm>

namespace lw_internal {
namespace {

constexpr int64_t kKiB = 1024;

/// The rules that the measured rows suggest.
constexpr Tuning FromCaches(const char* name, int64_t l1, int64_t l2) {
  return {.name = name,
          .near_bytes = 2 * l1,
          .far_bytes = l2,
          .block_bytes = l2 / 2,
          .thin_block_bytes = std::clamp(256 * kKiB, l2 / 4, l2 / 2)};
}

template <uint32_t... kModel>
bool IsIntel(const CpuModel& cpu) {
  return cpu.is_intel && cpu.family == 6 && ((cpu.model == kModel) || ...);
}

/// Family 0x19 is Zen 3 and Zen 4.
bool IsZen3(const CpuModel& cpu) {
  return cpu.family == 0x19 && cpu.model < 0x60 && cpu.model >> 4 != 1;
}

constexpr TuningRow kTable[] = {
    // Measured. Ice Lake's are the server cores, with 1.25 MiB of L2.
    {{.name = "zen3",
      .near_bytes = 64 * kKiB,
      .far_bytes = 512 * kKiB,
      .block_bytes = 256 * kKiB,
      .thin_block_bytes = 128 * kKiB},
     IsZen3},
    {{.name = "icelake",
      .near_bytes = 96 * kKiB,
      .far_bytes = 1280 * kKiB,
      .block_bytes = 640 * kKiB,
      .thin_block_bytes = 320 * kKiB},
     IsIntel<0x6A, 0x6C>},

    // From published cache sizes alone. Virtual machines often report others.
    {FromCaches("zen4", 32 * kKiB, 1024 * kKiB),
     [](const CpuModel& cpu) { return cpu.family == 0x19 && !IsZen3(cpu); }},
    {FromCaches("zen5", 48 * kKiB, 1024 * kKiB),
     [](const CpuModel& cpu) { return cpu.family == 0x1A; }},
    {FromCaches("skylake", 32 * kKiB, 1024 * kKiB), IsIntel<0x55>},
    // With Emerald Rapids and Granite Rapids.
    {FromCaches("sapphire", 48 * kKiB, 2048 * kKiB), IsIntel<0x8F, 0xCF, 0xAD, 0xAE>},
};

int64_t CacheBytes(size_t bytes, int64_t usual_kib, int64_t least_kib, int64_t most_kib) {
  return bytes == 0 ? usual_kib * kKiB
                    : std::clamp(static_cast<int64_t>(bytes), least_kib * kKiB, most_kib * kKiB);
}

}  // namespace

std::span<const TuningRow> TuningTable() { return kTable; }

Tuning ChooseTuning(const CpuModel& model, const size_t* cache_bytes) {
  for (const TuningRow& row : kTable) {
    if (row.matches(model)) return row.tuning;
  }
  // An L2 beyond 2 MiB is usually shared between cores.
  Tuning generic = FromCaches("generic", CacheBytes(cache_bytes[0], 32, 16, 128),
                              CacheBytes(cache_bytes[1], 512, 256, 2048));
#ifndef __x86_64__
  generic.byte_dot_cost = 4;
  generic.shorts_cost = 16;  // There is no multiply-add of pairs.
#endif
  return generic;
}

}  // namespace lw_internal
