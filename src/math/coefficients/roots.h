// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Roots32Table {
  float of_significand[5];
  float of_exponent[3];
};
LW_TABLE Roots32Table kRoots32 = {
  .of_significand = {0x1.ab7fc8p+0f, -0x1.2c3216p+0f, 0x1.63f69ap-1f, -0x1.c4e0dep-3f,
      0x1.d427ep-6f},
  .of_exponent = {0x1p+0f, -0x1.d2150cp-3f, 0x1.5ca5bp-6f},
};

struct Roots64Table {
  double of_significand[6];
  double of_exponent[3];
};
LW_TABLE Roots64Table kRoots64 = {
  .of_significand = {0x1.c7ee3af1be675p+0, -0x1.90d58018ae1b1p+0, 0x1.3e50b06fa1717p+0,
      -0x1.31fc501c93b95p-1, 0x1.3f78417cc5c4cp-3, -0x1.16ab2ca9f2924p-6},
  .of_exponent = {0x1p+0, -0x1.d2150c92f7332p-3, 0x1.5ca5af129611ep-6},
};

}  // namespace lw_internal::math::inline LW_ISA
