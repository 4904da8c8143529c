#include "support/machine.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <thread>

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

std::vector<std::string> Isas() {
  std::vector<std::string> names;
  while (const char* name = lw_cpu_isa(names.size())) names.emplace_back(name);
  return names;
}

std::vector<std::string> Gpus(std::string* why) {
  int32_t count = 0;
#ifdef LANEWISE_HAS_CUDA
  const Status status = cuda_count(count);
  if (why != nullptr) *why = status.message();
#else
  if (why != nullptr) *why = "this build leaves CUDA out";
#endif
  std::vector<std::string> names(static_cast<size_t>(count), "cuda:");
  for (size_t i = 0; i < names.size(); ++i) names[i] += std::to_string(i);
  return names;
}

Status CreateDevice(const std::string& name, size_t threads, Device& device) {
#ifdef LANEWISE_HAS_CUDA
  if (name.starts_with("cuda:"))
    return device.create_cuda({.index = std::strtol(name.c_str() + 5, nullptr, 10)});
#endif
  return device.create({.isa = name.c_str(), .parallel_for = FreshThreads(threads)});
}

std::string CpuName() {
  utsname system = {};
  std::string name = uname(&system) == 0 ? system.machine : "unknown";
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

std::string CompilerName() {
#ifdef __clang__
  return __VERSION__;
#else
  return "GCC " __VERSION__;
#endif
}

double AvailableMemory() {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  auto available = static_cast<double>(limit.rlim_cur);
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

ParallelFor FreshThreads(size_t threads) {
  const auto run = [](void*, size_t count, lw_task task, void* context) {
    std::vector<std::thread> others;
    for (size_t i = 1; i < count; ++i) others.emplace_back(task, context, i);
    task(context, 0);
    for (std::thread& other : others) other.join();
  };
  return {.run = run, .threads = threads};
}

}  // namespace lanewise::support
