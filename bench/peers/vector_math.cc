// SLEEF, glibc's libmvec, xsimd and Highway's math. None has threads.
#include <gnu/libc-version.h>
#include <sleef.h>

#include <cfloat>

#include "bench/peers/peers.h"
#include "bench/peers/vector_calls.h"

namespace lanewise::bench {

namespace {

std::string CName(const MathProblem& p) {
  return p.name == "gamma" ? "tgamma" : std::string(p.name);
}

}  // namespace

void AddVectorMath(const std::string& isa, Peers& peers) {
  if (!isa.starts_with("avx")) return;
  const bool wide = isa.starts_with("avx512") || isa == "amx";
  const VectorCalls* calls = wide ? &avx512::kCalls : &avx2::kCalls;
  const auto lanes = [=](const MathProblem& p) {
    return std::to_string(calls->vector_bytes / (p.f64 ? 8 : 4));
  };
  const auto bind = [=](void* library, const std::string& symbol, const MathProblem& p) {
    void* function = dlsym(library, symbol.c_str());
    return function == nullptr ? Run() : [=] { calls->call(function, p); };
  };

  // A suffix of SLEEF's names gives their bound in ULP.
  using Grades = std::vector<std::pair<const char*, double>>;
  void* sleef = Open(LW_PEERS_DIR "/lib/libsleef.so");
  const auto add_sleef = [&](const char* name, const Grades& grades) {
    const auto math = [=](const MathProblem& p) {
      const std::string stem = "Sleef_" + CName(p) + (p.f64 ? "d" : "f") + lanes(p) + "_";
      for (const auto& [grade, ulps] : grades) {
        if (const Run run = bind(sleef, stem + grade + (wide ? "avx512f" : "avx2"), p))
          return Rival{run, {ulps}};
      }
      return Rival();
    };
    peers.push_back(
        {.name = name,
         .version = Version(SLEEF_VERSION_MAJOR, SLEEF_VERSION_MINOR, SLEEF_VERSION_PATCHLEVEL),
         .math = math});
  };
  // Where it has no 1-ULP form, the one with our bound. The plain name is the exact one.
  add_sleef("SLEEF", {{"u10", 1}, {"u15", 1.5}, {"", 0}, {"u05", 0.506}});
  add_sleef("SLEEF-3.5", {{"u35", 3.5}});

  // glibc tests libmvec to 4 ULP.
  const auto libmvec = [=, library = Open("libmvec.so.1")](const MathProblem& p) {
    const std::string symbol = (wide ? "_ZGVeN" : "_ZGVdN") + lanes(p) +
                               std::string(p.arguments, 'v') + "_" + CName(p) + (p.f64 ? "" : "f");
    return Rival{bind(library, symbol, p), {4}};
  };
  peers.push_back({.name = "libmvec", .version = gnu_get_libc_version(), .math = libmvec});

  // xsimd's own tests allow 2048 ULP, or 2048 times epsilon near zero. Only its f64 erfc needs
  // that.
  const auto xsimd = [=](const MathProblem& p) {
    const VectorCalls::Loop loop = calls->find_in_xsimd(std::string(p.name).c_str(), p.f64);
    return Rival{loop == nullptr ? Run() : [=] { loop(p); },
                 {2048, p.name == "erfc" ? 2048 * DBL_EPSILON : 0}};
  };
  const auto [major, minor, patch] = calls->xsimd_version;
  peers.push_back({.name = "xsimd", .version = Version(major, minor, patch), .math = xsimd});

  // Highway documents up to 4 ULP.
  const auto highway = [=](const MathProblem& p) {
    const VectorCalls::Loop loop = calls->find_in_highway(std::string(p.name).c_str(), p.f64);
    return Rival{loop == nullptr ? Run() : [=] { loop(p); }, {4}};
  };
  const int* version = calls->highway_version;
  peers.push_back(
      {.name = "Highway", .version = Version(version[0], version[1], version[2]), .math = highway});
}

}  // namespace lanewise::bench
