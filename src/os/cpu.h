// What only the operating system knows about the processor.
#pragma once

#include <cstddef>
#include <optional>

namespace lw_internal::os {

/// The size of the data cache at `level`, from 1 to 3, or zero if it is unknown.
size_t CacheBytes(int level);

/// What the system says of a RISC-V CPU's vector unit.
struct RiscvVectors {
  bool v_bit = false;             // In HWCAP: this process may use a vector unit of some version.
  std::optional<bool> hwprobe_v;  // Whether every core has version 1.0; empty if it cannot say.
  bool zvfhmin = false;
};

/// Asks that this process may use AMX's tiles, for good. Linux refuses if a thread's signal stack
/// is too small for them.
bool RequestTiles();

/// Whether the system keeps AVX-512's registers from their first use on, though XCR0 does not say
/// so until then.
#if defined(__APPLE__) && defined(__x86_64__)
bool KeepsZmmOnDemand();
#else
constexpr bool KeepsZmmOnDemand() { return false; }
#endif

/// Those that the processor has and whose registers the system keeps.
struct VectorExtensions {
  bool neon_dot = false, i8mm = false, bf16 = false, fhm = false;
  unsigned sve_bytes = 0;  // Zero without SVE.
  bool sve2 = false;
  bool sme = false, sme2 = false, sme_f64 = false;
  unsigned midr = 0;  // Arm's register that names the core.
  RiscvVectors riscv;
};

/// For Arm and RISC-V. Elsewhere a program asks the processor itself.
VectorExtensions FindVectorExtensions();

}  // namespace lw_internal::os
