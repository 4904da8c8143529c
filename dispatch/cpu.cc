#include "dispatch/cpu.h"

#include <bit>

#include "os/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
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

#elif defined(__aarch64__)

bool CpuRuns(std::string_view isa) {
  const os::VectorExtensions has = os::FindVectorExtensions();
  // Early SVE allowed any multiple of 128 bits. No CPU has one that is not a power of two, and
  // logical lanes would not map onto it.
  const bool sve = std::has_single_bit(has.sve_bytes);
  if (isa == "neon_dot") return has.neon_dot;
  if (isa == "sve") return sve;
  if (isa == "sve2") return sve && has.sve2;
  return isa == "portable" || isa == "neon";
}

#else

bool CpuRuns(std::string_view isa) {
  return isa == "rvv" ? os::FindVectorExtensions().rvv : isa == "portable";
}

#endif

}  // namespace lw_internal
