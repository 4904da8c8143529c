#pragma once

#include "core/build.h"
#include "ops/gguf/blocks.h"

namespace lw_internal::gguf {

struct Kernels {
  /// The 32 floats at the start of `x` become the 34 bytes at the start of `y`.
  void (*round_block)(const tile::Matrix& x, const tile::Matrix& y);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::gguf
