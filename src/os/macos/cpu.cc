#include "os/cpu.h"

#include <sys/sysctl.h>

#include "os/macos/sysctl.h"

namespace lw_internal::os {
namespace {

/// Some have 32 bits and some 64. Both architectures are little-endian.
uint64_t ReadSysctl(const char* name) {
  uint64_t value = 0;
  size_t bytes = sizeof value;
  return sysctlbyname(name, &value, &bytes, nullptr, 0) == 0 ? value : 0;
}

}  // namespace

size_t CacheBytes(int level) {
#ifdef __x86_64__
  constexpr const char* kNames[] = {"hw.l1dcachesize", "hw.l2cachesize", "hw.l3cachesize"};
#else
  // The plain names describe the efficiency cores.
  constexpr const char* kNames[] = {"hw.perflevel0.l1dcachesize", "hw.perflevel0.l2cachesize",
                                    "hw.perflevel0.l3cachesize"};
#endif
  return ReadSysctl(kNames[level - 1]);
}

bool RequestTiles() { return false; }

#ifdef __x86_64__
bool KeepsZmmOnDemand() { return ReadSysctl("hw.optional.avx512f") != 0; }
#else
VectorExtensions FindVectorExtensions() { return ExtensionsFromSysctl(ReadSysctl); }
#endif

}  // namespace lw_internal::os
