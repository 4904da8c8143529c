// SLEEF, glibc's libmvec and xsimd. None has threads, so they run only in one-thread contests.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sleef.h>

#include <stdexcept>
#include <utility>

#include "peers/peers.h"
#include "peers/vector_calls.h"

namespace lanewise::bench {
namespace {

class VectorMath final : public Peer {
 public:
  using Finder = std::function<Run(const MathProblem&)>;
  VectorMath(std::string name, std::string version, Finder find)
      : name_(std::move(name)), version_(std::move(version)), find_(std::move(find)) {}

  std::string name() const override { return name_; }
  std::string version() const override { return version_; }
  void SetThreads(size_t threads) override { threads_ = threads; }
  using Peer::Prepare;
  Run Prepare(const MathProblem& problem) override {
    return threads_ == 1 ? find_(problem) : Run();
  }

 private:
  std::string name_, version_;
  Finder find_;
  size_t threads_ = 1;
};

void* Open(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

Run CallSymbol(const VectorCalls& calls, void* library, const std::string& symbol,
               const MathProblem& p) {
  void* function = dlsym(library, symbol.c_str());
  if (function == nullptr) return {};
  return [&calls, function, p] { calls.call(function, p); };
}

std::string Version(int major, int minor, int patch) {
  return std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch);
}

}  // namespace

void AddVectorMath(const std::string& isa, Peers& peers) {
  if (!isa.starts_with("avx")) return;
  const bool wide = isa.starts_with("avx512");
  const VectorCalls& calls = wide ? avx512::kCalls : avx2::kCalls;
  const auto lanes = [&calls](const MathProblem& p) {
    return std::to_string(calls.vector_bytes / (p.f64 ? 8 : 4));
  };

  void* sleef = Open(LW_PEERS_DIR "/lib/libsleef.so");
  const auto add_sleef = [&](const char* name, const std::vector<std::string>& grades) {
    const auto find = [=, &calls](const MathProblem& p) {
      const std::string stem =
          "Sleef_" + std::string(p.name) + (p.f64 ? "d" : "f") + lanes(p) + "_";
      for (const std::string& grade : grades) {
        if (Run run = CallSymbol(calls, sleef, stem + grade + (wide ? "avx512f" : "avx2"), p))
          return run;
      }
      return Run();
    };
    peers.push_back(std::make_unique<VectorMath>(
        name, Version(SLEEF_VERSION_MAJOR, SLEEF_VERSION_MINOR, SLEEF_VERSION_PATCHLEVEL), find));
  };
  // Where it has no 1-ULP form, the one with our bound. The plain name is the exact one.
  add_sleef("SLEEF", {"u10", "u15", "", "u05"});
  add_sleef("SLEEF-3.5", {"u35"});

  void* libmvec = Open("libmvec.so.1");
  peers.push_back(std::make_unique<VectorMath>(
      "libmvec", gnu_get_libc_version(), [=, &calls](const MathProblem& p) {
        const std::string symbol = (wide ? "_ZGVeN" : "_ZGVdN") + lanes(p) +
                                   std::string(p.arguments, 'v') + "_" + std::string(p.name) +
                                   (p.f64 ? "" : "f");
        return CallSymbol(calls, libmvec, symbol, p);
      }));

  const auto [major, minor, patch] = calls.xsimd_version;
  peers.push_back(std::make_unique<VectorMath>(
      "xsimd", Version(major, minor, patch), [&calls](const MathProblem& p) {
        const VectorCalls::Loop loop = calls.find_in_xsimd(std::string(p.name).c_str(), p.f64);
        return loop == nullptr ? Run() : [loop, p] { loop(p); };
      }));
}

}  // namespace lanewise::bench
