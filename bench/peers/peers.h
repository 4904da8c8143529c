#pragma once

#include <dlfcn.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "bench/peer.h"
#include "lanewise/device.h"

namespace lanewise::bench {

/// Each adds its library, held to what a CPU whose best level is `isa` could run.
void AddOneDnn(const std::string& isa, Peers& peers);
void AddXnnpack(Peers& peers);
void AddScalarRans(Peers& peers);
void AddThreePasses(Peers& peers);
void AddVectorMath(const std::string& isa, Peers& peers);
void AddBlas(const std::string& isa, Peers& peers);
void AddXsmm(const std::string& isa, Peers& peers);
void AddGgml(const std::string& isa, Peers& peers);

/// Loads a library privately, since every BLAS exports the same names.
inline void* Open(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

template <class Function>
Function* Find(void* library, const char* symbol) {
  void* address = dlsym(library, symbol);
  if (address == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(address);
}

inline std::string Version(int major, int minor, int patch) {
  return std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch);
}

}  // namespace lanewise::bench
