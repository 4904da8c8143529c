// A test-only op that exposes the vector vocabulary. It is built for every ISA level, so it also
// proves the flags and detection of levels that no real op is built for.
#pragma once

#include <cstdint>

#include "core/build.h"

namespace lw_internal::probe {

struct Kernels {
  const char* (*highway_target)();
  void (*fma)(const float* a, const float* b, const float* c, float* result, int64_t count);
  double (*sum)(const float* x, int64_t count);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::probe
