#include "support/machine.h"

#include <cstdlib>
#include <thread>

namespace lanewise::support {

std::vector<std::string> Isas() {
  std::vector<std::string> names;
  while (const char* name = lw_cpu_isa(names.size())) names.emplace_back(name);
  return names;
}

std::vector<std::string> Gpus(std::string* why) {
  std::vector<std::string> names;
#ifdef LANEWISE_HAS_CUDA
  int32_t count = 0;
  Status status = cuda_count(count);
  for (int32_t i = 0; i < count; ++i) {
    status = cuda_check(i);
    if (status.ok()) names.push_back("cuda:" + std::to_string(i));
  }
  if (why != nullptr) *why = status.message();
#else
  if (why != nullptr) *why = "this build leaves CUDA out";
#endif
  return names;
}

Status CreateDevice(const std::string& name, size_t threads, Device& device) {
#ifdef LANEWISE_HAS_CUDA
  if (name.starts_with("cuda:"))
    return device.create_cuda({.index = std::strtol(name.c_str() + 5, nullptr, 10)});
#endif
  return device.create({.isa = name.c_str(), .parallel_for = FreshThreads(threads)});
}

std::string CompilerName() {
#ifdef __clang__
  return __VERSION__;
#else
  return "GCC " __VERSION__;
#endif
}

ParallelFor FreshThreads(size_t threads) {
  const auto run = [](void*, size_t count, lw_task task, void* context) {
#if defined(__wasm__) && !defined(__wasm_atomics__)
    // There are no threads, but the work is divided all the same.
    while (count > 0) task(context, --count);
#else
    std::vector<std::thread> others;
    for (size_t i = 1; i < count; ++i) others.emplace_back(task, context, i);
    task(context, 0);
    for (std::thread& other : others) other.join();
#endif
  };
  return {.run = run, .threads = threads};
}

}  // namespace lanewise::support
