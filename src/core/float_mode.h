// Shields kernels from the caller's rounding, flush-to-zero and trapping modes.
#pragma once

#include <cstdint>

#if !defined(__x86_64__) && !defined(__aarch64__) && !defined(__riscv) && !defined(__wasm__)
#include <cfenv>
#endif

namespace lw_internal {

/// Holds IEEE 754's default mode on this thread, then puts back what it found. Writing the control
/// register is slow, so that happens only if the mode differs.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(Read()) {
    if (Differs()) [[unlikely]]
      Write(kDefault);
  }
  ~DefaultFloatMode() {
    if (Differs()) [[unlikely]]
      Write(saved_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  bool Differs() const { return (saved_ & ~kStickyFlags) != kDefault; }

#if defined(__x86_64__)
  using Word = uint32_t;
  static constexpr Word kDefault = 0x1F80;  // Every exception masked.
  static constexpr Word kStickyFlags = 0x3F;
  static Word Read() { return __builtin_ia32_stmxcsr(); }
  static void Write(Word word) { __builtin_ia32_ldmxcsr(word); }
#elif defined(__aarch64__)
  using Word = uint64_t;
  static constexpr Word kDefault = 0;
  static constexpr Word kStickyFlags = 0;
  static Word Read() {
    Word word;
    asm volatile("mrs %0, fpcr" : "=r"(word));
    return word;
  }
  static void Write(Word word) { asm volatile("msr fpcr, %0" : : "r"(word) : "memory"); }
#elif defined(__riscv)
  using Word = unsigned long;
  static constexpr Word kDefault = 0;
  static constexpr Word kStickyFlags = 0;
  static Word Read() {
    Word word;
    asm volatile("frrm %0" : "=r"(word));
    return word;
  }
  static void Write(Word word) { asm volatile("fsrm %0" : : "r"(word) : "memory"); }
#elif defined(__wasm__)
  // It has only the one mode.
  using Word = int;
  static constexpr Word kDefault = 0;
  static constexpr Word kStickyFlags = 0;
  static Word Read() { return kDefault; }
  static void Write(Word) {}
#else
  // Standard C++ reaches only the rounding mode.
  using Word = int;
  static constexpr Word kDefault = FE_TONEAREST;
  static constexpr Word kStickyFlags = 0;
  static Word Read() { return std::fegetround(); }
  static void Write(Word word) { std::fesetround(word); }
#endif

  Word saved_;
};

}  // namespace lw_internal
