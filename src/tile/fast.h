// The micro-kernel that `LW_FAST` allows, whose bits are its ISA's own.
#pragma once

#include "core/build.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::fast {

struct Kernels {
  MicroKernel bf16;  // Absent without the instruction.
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::tile::fast
