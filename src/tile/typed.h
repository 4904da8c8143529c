// Micro-kernels whose instructions take a in its own type, which others would convert.
#pragma once

#include "core/build.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::typed {

/// Each is absent without its instruction.
struct Kernels {
  MicroKernel f16, bf16;       // By a b of the same type.
  MicroKernel fast_bf16;       // For `LW_FAST` alone, since its bits are its ISA's own.
  MicroKernel unsigned_bytes;  // Where the usual dot instruction takes signed ones.
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::tile::typed
