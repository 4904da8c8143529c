// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct InverseTrigonometric32Table {
  float quarter_pi_short;
  float quarter_pi_rest;
  float asin[6];
  float atan[6];
};
LW_TABLE InverseTrigonometric32Table kInverseTrigonometric32 = {
  .quarter_pi_short = 0x1.921fb8p-1f,
  .quarter_pi_rest = -0x1.5dde98p-24f,
  .asin = {0x1.55554cp-3f, 0x1.3338ap-4f, 0x1.6caa64p-5f, 0x1.04b178p-5f, 0x1.d7780ap-7f,
      0x1.33daaep-5f},
  .atan = {-0x1.555552p-2f, 0x1.999744p-3f, -0x1.24502ep-3f, 0x1.c0723ap-4f, -0x1.480ca8p-4f,
      0x1.3fd45ep-5f},
};

struct InverseTrigonometric64Table {
  double quarter_pi_short;
  double quarter_pi_rest;
  double asin[13];
  double atan[13];
};
LW_TABLE InverseTrigonometric64Table kInverseTrigonometric64 = {
  .quarter_pi_short = 0x1.921fb54442d18p-1,
  .quarter_pi_rest = 0x1.1a62633145c07p-55,
  .asin = {0x1.5555555555577p-3, 0x1.333333332e134p-4, 0x1.6db6db7211fafp-5, 0x1.f1c71a952ba0ep-6,
      0x1.6e8bded92af01p-6, 0x1.1c49f0e29cd6fp-6, 0x1.ca1f80b55a693p-7, 0x1.7585f1ca18942p-7,
      0x1.613a498451fb2p-7, 0x1.e6174ce076565p-9, 0x1.63924f711f1dp-6, -0x1.57ef553120cb6p-6,
      0x1.0b425f76d5ee5p-5},
  .atan = {-0x1.5555555555552p-2, 0x1.99999999990dep-3, -0x1.2492492453a59p-3, 0x1.c71c71ab0a0fp-4,
      -0x1.745d1392427b8p-4, 0x1.3b1360e54481dp-4, -0x1.110c73923a62ap-4, 0x1.e182feca7fb14p-5,
      -0x1.ac7389499533ep-5, 0x1.77ff5062b4fecp-5, -0x1.3024cca5f398p-5, 0x1.83be17b60fd3p-6,
      -0x1.125709d1c8731p-7},
};

}  // namespace lw_internal::math::inline LW_ISA
