// A floating-point mode that a caller might leave set.
#pragma once

#include <cfenv>
#include <cfloat>
#include <cstdint>
#include <vector>

namespace lanewise::test {

/// Rounds upwards and, where the CPU can, flushes subnormals. New threads inherit that.
class HostileFloatMode {
 public:
  HostileFloatMode() {
    std::fegetenv(&saved_);
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    uint64_t fpcr = 0;
    asm volatile("mrs %0, fpcr" : "=r"(fpcr));
    asm volatile("msr fpcr, %0" : : "r"(fpcr | 1 << 24));
#endif
  }
  HostileFloatMode(const HostileFloatMode&) = delete;
  HostileFloatMode& operator=(const HostileFloatMode&) = delete;
  ~HostileFloatMode() { std::fesetenv(&saved_); }

  /// Results that show the mode.
  static std::vector<float> Signature() {
    const volatile float tiny = FLT_MIN;
    const volatile float one = 1;
    return {tiny * 0.5f, one + tiny};
  }

 private:
  std::fenv_t saved_ = {};
};

}  // namespace lanewise::test
