#include "os/cpu.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#if defined(__linux__) && !defined(__x86_64__)
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif

namespace lw_internal::os {

size_t CacheBytes(int level) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
  constexpr int kNames[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
  if (const long bytes = sysconf(kNames[level - 1]); bytes > 0) return static_cast<size_t>(bytes);
#endif
  // The C library knows no sizes on Arm. Linux lists L1 data, L1 instructions, L2 and L3, in KiB.
  char text[64];
  std::snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu0/cache/index%d/size",
                level == 1 ? 0 : level);
  std::FILE* file = std::fopen(text, "re");
  if (file == nullptr) return 0;
  const bool read = std::fgets(text, sizeof text, file) != nullptr;
  std::fclose(file);
  return read ? std::strtoul(text, nullptr, 10) * 1024 : 0;
}

#ifndef __x86_64__

VectorExtensions FindVectorExtensions() {
  VectorExtensions found;
#if defined(__linux__) && defined(__aarch64__)
  found.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  if ((getauxval(AT_HWCAP) & HWCAP_SVE) != 0) {
    found.sve_bytes = static_cast<unsigned>(prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK);
    found.sve2 = (getauxval(AT_HWCAP2) & HWCAP2_SVE2) != 0;
  }
#elif defined(__linux__) && defined(__riscv)
  found.rvv = (getauxval(AT_HWCAP) & (1UL << ('V' - 'A'))) != 0;
#endif
  return found;
}

#endif

}  // namespace lw_internal::os
