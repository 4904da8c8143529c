#include "dispatch/cpu.h"

#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstdlib>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif

namespace lw_internal {

#if defined(__x86_64__)

bool CpuRuns(std::string_view isa) {
  // The builtins also check that the operating system saves the wide registers.
  __builtin_cpu_init();
#define LW_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  // Not every compiler's builtins know these three.
  unsigned a = 0, b = 0, c = 0, d = 0;
  const bool f16c = __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_F16C) != 0;
  const bool avx_vnni = __get_cpuid_count(7, 1, &a, &b, &c, &d) != 0 && (a & bit_AVXVNNI) != 0;
  const bool vaes = __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (c & bit_VAES) != 0;

  const bool avx2 = LW_HAS("avx2") && LW_HAS("fma") && LW_HAS("bmi") && LW_HAS("bmi2") && f16c;
  const bool avx512 = avx2 && LW_HAS("avx512f") && LW_HAS("avx512cd") && LW_HAS("avx512vl") &&
                      LW_HAS("avx512dq") && LW_HAS("avx512bw");
  const bool avx512_vnni = avx512 && LW_HAS("avx512vnni") && LW_HAS("avx512vbmi") &&
                           LW_HAS("avx512vbmi2") && LW_HAS("avx512bitalg") &&
                           LW_HAS("avx512vpopcntdq") && LW_HAS("gfni") && LW_HAS("vpclmulqdq") &&
                           vaes;
  if (isa == "avx2") return avx2;
  if (isa == "avx2_vnni") return avx2 && avx_vnni;
  if (isa == "avx512") return avx512;
  if (isa == "avx512_vnni") return avx512_vnni;
  if (isa == "avx512_bf16") return avx512_vnni && LW_HAS("avx512bf16");
#undef LW_HAS
  return isa == "portable";
}

#elif defined(__aarch64__) && defined(__linux__)

bool CpuRuns(std::string_view isa) {
  // Early SVE allowed any multiple of 128 bits. No CPU has one that is not a power of two, and
  // logical lanes would not map onto it.
  const bool sve =
      (getauxval(AT_HWCAP) & HWCAP_SVE) != 0 &&
      std::has_single_bit(static_cast<unsigned>(prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK));
  if (isa == "neon_dot") return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  if (isa == "sve") return sve;
  if (isa == "sve2") return sve && (getauxval(AT_HWCAP2) & HWCAP2_SVE2) != 0;
  return isa == "portable" || isa == "neon";
}

#elif defined(__aarch64__)

bool CpuRuns(std::string_view isa) { return isa == "portable" || isa == "neon"; }

#elif defined(__riscv) && defined(__linux__)

bool CpuRuns(std::string_view isa) {
  if (isa == "rvv") return (getauxval(AT_HWCAP) & (1UL << ('V' - 'A'))) != 0;
  return isa == "portable";
}

#else

bool CpuRuns(std::string_view isa) { return isa == "portable"; }

#endif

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

}  // namespace lw_internal
