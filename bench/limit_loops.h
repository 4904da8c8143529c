#pragma once

#include <cstdint>

namespace lanewise::bench {

/// Loops that do nothing but use up one resource. Counts are multiples of `kStep`.
struct LimitLoops {
  static constexpr int64_t kStep = 512;
  float (*multiply_add)(int64_t count);
  float (*read)(const float* from, int64_t count);
  void (*copy)(const float* from, float* to, int64_t count);
};

}  // namespace lanewise::bench
