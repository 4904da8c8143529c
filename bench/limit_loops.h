#pragma once

#include <cstdint>

namespace lanewise::bench {

/// The kinds of multiply-add, each with a peak of its own.
enum class Unit { kF32, kF64, kBf16, kInt8 };
inline constexpr Unit kUnits[] = {Unit::kF32, Unit::kF64, Unit::kBf16, Unit::kInt8};

inline const char* NameOf(Unit unit) {
  constexpr const char* kNames[] = {"f32", "f64", "bf16", "int8"};
  return kNames[static_cast<int>(unit)];
}

/// Loops that do nothing but use up one resource. Counts are multiples of `kStep`.
struct LimitLoops {
  static constexpr int64_t kStep = 512;
  float (*multiply_add)(Unit unit, int64_t products);
  float (*read)(const float* from, int64_t count);
  void (*copy)(const float* from, float* to, int64_t count);
};

}  // namespace lanewise::bench
