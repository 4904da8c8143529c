// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Log32Table {
  float base_2[4];
  float base_10[4];
  float two_thirds;
  float two_thirds_low;
  float for_pow[4];
  float from_square[9];
  alignas(64) float from_cube[8];
};
LW_TABLE Log32Table kLog32 = {
  .base_2 = {0x1.715476p+0f, 0x1.4ae0cp-26f, 0x1p+0f, 0x0p+0f},
  .base_10 = {0x1.bcb7b2p-2f, -0x1.5b235ep-27f, 0x1.3442p-2f, -0x1.95ec1p-19f},
  .two_thirds = 0x1.555556p-1f,
  .two_thirds_low = -0x1.555556p-26f,
  .for_pow = {0x1.999998p-2f, 0x1.2493aep-2f, 0x1.c6434p-3f, 0x1.900bep-3f},
  .from_square = {-0x1p-1f, 0x1.555502p-2f, -0x1.ffff1p-3f, 0x1.99d1cp-3f, -0x1.5598aap-3f,
      0x1.1ec13ep-3f, -0x1.f39738p-4f, 0x1.1ec494p-3f, -0x1.06eefap-3f},
  .from_cube = {0x1.555554p-2f, -0x1.000224p-2f, 0x1.99a012p-3f, -0x1.5472fep-3f, 0x1.22da6ep-3f,
      -0x1.0d7f8cp-3f, 0x1.05550ep-3f, -0x1.38bec4p-4f},
};

struct Log64Table {
  double base_2[4];
  double base_10[4];
  double two_thirds;
  double two_thirds_low;
  alignas(64) double for_pow[8];
  double in_s[7];
};
LW_TABLE Log64Table kLog64 = {
  .base_2 = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56, 0x1p+0, 0x0p+0},
  .base_10 = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57, 0x1.34413509f78p-2,
      0x1.fef311f12b358p-46},
  .two_thirds = 0x1.5555555555555p-1,
  .two_thirds_low = 0x1.5555555555555p-55,
  .for_pow = {0x1.9999999999996p-2, 0x1.2492492492f46p-2, 0x1.c71c71c598939p-3, 0x1.745d18282d28p-3,
      0x1.3b13652060c76p-3, 0x1.1120616740234p-3, 0x1.de3faf601483ap-4, 0x1.eab2cd6ca1fe7p-4},
  .in_s = {0x1.5555555555592p-1, 0x1.999999997ff58p-2, 0x1.24924941db68ap-2, 0x1.c71c521a17b62p-3,
      0x1.74663ba6fee3ep-3, 0x1.39a20ade7d025p-3, 0x1.2f025a7b6763dp-3},
};

}  // namespace lw_internal::math::inline LW_ISA
