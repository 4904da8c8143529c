#include "os/cpu.h"

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#ifndef __x86_64__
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

bool RequestTiles() {
#ifdef __x86_64__
  // arch_prctl(ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA), which the C library does not declare.
  constexpr long kArchPrctl = 158, kRequest = 0x1023, kTileData = 18;
  long result = kArchPrctl;
  asm volatile("syscall" : "+a"(result) : "D"(kRequest), "S"(kTileData) : "rcx", "r11", "memory");
  return result == 0;
#else
  return false;
#endif
}

#ifdef __riscv

namespace {

// Calls `riscv_hwprobe`, of Linux 6.4. Headers and C libraries before 2024 have no name for it.
std::optional<uint64_t> ProbeExtensions() {
  constexpr long kHwprobe = 258;
  constexpr int64_t kExtensionsKey = 4;  // RISCV_HWPROBE_KEY_IMA_EXT_0
  struct {
    int64_t key;
    uint64_t value;
  } pair = {kExtensionsKey, 0};
  register long first_and_result asm("a0") = reinterpret_cast<long>(&pair);
  register long pair_count asm("a1") = 1;
  register long cpu_set_bytes asm("a2") = 0;  // No set asks what all cores share.
  register long cpu_set asm("a3") = 0;
  register long flags asm("a4") = 0;
  register long number asm("a7") = kHwprobe;
  asm volatile("ecall"
               : "+r"(first_and_result)
               : "r"(pair_count), "r"(cpu_set_bytes), "r"(cpu_set), "r"(flags), "r"(number)
               : "memory");
  if (first_and_result != 0) return std::nullopt;
  return pair.value;
}

}  // namespace

#endif

#ifndef __x86_64__

VectorExtensions FindVectorExtensions() {
  VectorExtensions found;
#if defined(__aarch64__)
  // Older headers have no names for the bits that are given by number.
  const unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
  const auto has = [](unsigned long word, int bit) { return (word >> bit & 1) != 0; };
  found = {.neon_dot = (first & HWCAP_ASIMDDP) != 0,
           .i8mm = has(second, 13),
           .bf16 = has(second, 14),
           .fhm = has(first, 23),
           .sve2 = has(second, 1),
           .sme = has(second, 23),
           .sme2 = has(second, 37),
           .sme_f64 = has(second, 25),
           .riscv = {}};
  if ((first & HWCAP_SVE) != 0)
    found.sve_bytes = static_cast<unsigned>(prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK);
  if ((first & HWCAP_CPUID) != 0) {  // The kernel then answers for the register.
    unsigned long midr = 0;
    asm volatile("mrs %0, midr_el1" : "=r"(midr));
    found.midr = static_cast<unsigned>(midr);
  }
#elif defined(__riscv)
  constexpr uint64_t kV = 1 << 2, kZvfhOrItsMinimum = uint64_t{3} << 30;
  found.riscv.v_bit = (getauxval(AT_HWCAP) & (1UL << ('V' - 'A'))) != 0;
  if (const std::optional<uint64_t> extensions = ProbeExtensions()) {
    found.riscv.hwprobe_v = (*extensions & kV) != 0;
    found.riscv.zvfhmin = (*extensions & kZvfhOrItsMinimum) != 0;
  }
#endif
  return found;
}

#endif

}  // namespace lw_internal::os
