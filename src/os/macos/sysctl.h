// What macOS calls an Arm processor's features. It is apart from the system's own header, so that
// tests can answer for processors that they do not run on.
#pragma once

#include <cstdint>

#include "os/cpu.h"

namespace lw_internal::os {

/// `read` gives a sysctl's number, or zero if there is none of that name. Apple has no SVE outside
/// streaming mode.
inline VectorExtensions ExtensionsFromSysctl(uint64_t (*read)(const char* name)) {
  return {.neon_dot = read("hw.optional.arm.FEAT_DotProd") != 0,
          .i8mm = read("hw.optional.arm.FEAT_I8MM") != 0,
          .bf16 = read("hw.optional.arm.FEAT_BF16") != 0,
          .fhm = read("hw.optional.arm.FEAT_FHM") != 0,
          .sme = read("hw.optional.arm.FEAT_SME") != 0,
          .sme2 = read("hw.optional.arm.FEAT_SME2") != 0,
          .sme_f64 = read("hw.optional.arm.FEAT_SME_F64F64") != 0,
          .riscv = {}};
}

}  // namespace lw_internal::os
