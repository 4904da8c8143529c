// Multiply-add with one rounding, for processors that have no such instruction.
#pragma once

namespace lw_internal::os {

#ifdef _WIN32

// MinGW's `fma` rounds several times, which would change the bits. These always round to nearest.
float Fma(float a, float b, float c);
double Fma(double a, double b, double c);

#else

[[gnu::always_inline]] inline float Fma(float a, float b, float c) {
  return __builtin_fmaf(a, b, c);
}

[[gnu::always_inline]] inline double Fma(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}

#endif

}  // namespace lw_internal::os
