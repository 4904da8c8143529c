#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <algorithm>
#include <csignal>
#include <fstream>

#include "support/os.h"

namespace lanewise::support {
namespace {

/// Arm's kernels give only a part number.
std::string NameOfPart(const std::string& part) {
  constexpr const char* kParts[][2] = {{"0xd03", "Cortex-A53"},  {"0xd05", "Cortex-A55"},
                                       {"0xd08", "Cortex-A72"},  {"0xd0b", "Cortex-A76"},
                                       {"0xd0c", "Neoverse N1"}, {"0xd40", "Neoverse V1"},
                                       {"0xd49", "Neoverse N2"}, {"0xd4f", "Neoverse V2"}};
  for (const auto& [number, name] : kParts) {
    if (part == number) return name;
  }
  return part;
}

}  // namespace

std::string CpuName() {
  utsname system = {};
  std::string name = uname(&system) == 0 ? system.machine : "unknown";
#ifdef __APPLE__
  char brand[128] = "";
  if (size_t bytes = sizeof brand - 1;
      sysctlbyname("machdep.cpu.brand_string", brand, &bytes, nullptr, 0) == 0)
    return name + ", " + brand;
#endif
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    // What x86, RISC-V and Arm kernels call it.
    for (const char* key : {"model name", "uarch", "CPU part"}) {
      const size_t colon = line.find(": ");
      if (line.starts_with(key) && colon != std::string::npos) {
        return name.append(", ") + NameOfPart(line.substr(colon + 2));
      }
    }
  }
  return name;
}

double AvailableMemory() {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  double available =
      std::min(static_cast<double>(limit.rlim_cur), static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                                                        static_cast<double>(sysconf(_SC_PAGESIZE)));
  std::ifstream meminfo("/proc/meminfo");
  double amount = 0;
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:" && meminfo >> amount)
      available = std::min(available, 1024 * amount);
  }
  // A container's limit, in each version of the interface.
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::ifstream(path) >> amount) available = std::min(available, amount);
  }
  return available;
}

bool StderrTakesEscapes() { return isatty(STDERR_FILENO) != 0; }

void SurviveFailedWrites() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

std::string LibraryPath(const std::string& argument) { return argument; }

}  // namespace lanewise::support
