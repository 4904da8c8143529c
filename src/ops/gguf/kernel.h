#pragma once

#include "core/build.h"
#include "ops/gguf/blocks.h"

namespace lw_internal::gguf {

inline constexpr int64_t kRun = 8;

struct Kernels {
  /// Rounds `count` blocks along the innermost loop, from those offsets. It is at most `kRun`.
  void (*round_blocks)(const Rounding&, const Nest<2>::Steps& at, int64_t count);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::gguf
