// Which ISAs this processor runs. Reading its features is kept apart from judging them, so that
// tests can judge processors that they do not run on.
#pragma once

#include <cstdint>

#include "dispatch/features.h"
#include "os/cpu.h"

namespace lw_internal {

/// Those that this CPU has, and whose registers the operating system keeps.
Features FindFeatures();

/// As CPUID numbers it; or on Arm, its implementer and its part. Other architectures' are all
/// zeros.
struct CpuModel {
  bool is_intel = false;
  uint32_t family = 0, model = 0;
  bool has_sme = false;
};

CpuModel FindModel();

/// Whether a RISC-V CPU has version 1.0 of the vector extension. Boards with the incompatible 0.7.1
/// draft set the V bit too. `accepts_v1` asks the CPU itself, with an instruction that would trap
/// without that bit. It settles the matter where the kernel or an emulator has no `riscv_hwprobe`.
inline bool RunsRvv(const os::RiscvVectors& system, bool (*accepts_v1)()) {
  return system.v_bit && system.hwprobe_v.value_or(true) && accepts_v1();
}

}  // namespace lw_internal
