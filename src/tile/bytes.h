// The micro-kernels for bytes. They have more ISA levels than the floats'.
#pragma once

#include "core/build.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::bytes {

struct Kernels {
  MicroKernel bytes;
  /// Faster, but for the cost of widening b. Only AVX2 has it.
  MicroKernel many_bytes;
  /// For an a of up to 128, or a b within 64 of zero. Only x86 without VNNI has it.
  MicroKernel reduced_bytes;

  /// Whether each byte, plus `offset` and modulo 256, is at most 128.
  bool (*is_reduced)(const char* bytes, int64_t count, uint8_t offset);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::tile::bytes
