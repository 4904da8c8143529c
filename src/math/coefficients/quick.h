// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Quick32Table {
  float one_over_pi;
  float pi[3];
  float half_pi[3];
  float expm1[5];
  float cosh[3];
  float sinh[2];
  float log[9];
  float log2[9];
  float log10[9];
  float sin[5];
  float sinpi[5];
  float tan_above[2];
  float tan_below[3];
  float asin[5];
  alignas(64) float atan[8];
  alignas(64) float acos[8];
  float softplus[10];
  alignas(64) float cbrt[8];
  float cbrt_of_two[2];
};
LW_TABLE Quick32Table kQuick32 = {
  .one_over_pi = 0x1.45f306p-2f,
  .pi = {0x1.921fb4p+1f, 0x1.4442dp-23f, 0x1.846988p-47f},
  .half_pi = {0x1.921fb4p+0f, 0x1.4442dp-24f, 0x1.846988p-48f},
  .expm1 = {0x1.fffffep-2f, 0x1.5554bp-3f, 0x1.55571p-5f, 0x1.1227aap-7f, 0x1.6b795ep-10f},
  .cosh = {0x1p-1f, 0x1.5554e2p-5f, 0x1.6d53a2p-10f},
  .sinh = {0x1.5554bp-3f, 0x1.1227acp-7f},
  .log = {0x1p+0f, -0x1.ffffd4p-2f, 0x1.5555p-2f, -0x1.0014b6p-2f, 0x1.99d218p-3f, -0x1.502cbp-3f,
      0x1.1ec076p-3f, -0x1.3b4406p-3f, 0x1.1ebaa4p-3f},
  .log2 = {0x1.715476p+0f, -0x1.71546p-1f, 0x1.ec708ap-2f, -0x1.716e68p-2f, 0x1.279548p-2f,
      -0x1.e5782cp-3f, 0x1.9e810ep-3f, -0x1.c4a2ccp-3f, 0x1.9ad28ep-3f},
  .log10 = {0x1.bcb7b2p-2f, -0x1.bcb7aep-3f, 0x1.287b4ap-3f, -0x1.bcbe68p-4f, 0x1.633526p-4f,
      -0x1.26e974p-4f, 0x1.089c5ep-4f, -0x1.fac324p-5f, 0x1.37cd9cp-5f},
  .sin = {0x1p+0f, -0x1.55554cp-3f, 0x1.110ed6p-7f, -0x1.9f6fbcp-13f, 0x1.5db318p-19f},
  .sinpi = {0x1.921fb6p+1f, -0x1.4abbecp+2f, 0x1.466e82p+1f, -0x1.32d5b6p-1f, 0x1.45bfd2p-4f},
  .tan_above = {0x1p+0f, -0x1.884b82p-4f},
  .tan_below = {0x1p+0f, -0x1.b76856p-2f, 0x1.3e16d8p-7f},
  .asin = {0x1.5555c8p-3f, 0x1.33020cp-4f, 0x1.747a9ap-5f, 0x1.8c4afcp-6f, 0x1.5950dcp-5f},
  .atan = {-0x1.5554dcp-2f, 0x1.9978eap-3f, -0x1.230a8cp-3f, 0x1.b4debep-4f, -0x1.355198p-4f,
      0x1.61f1e8p-5f, -0x1.0c1d96p-6f, 0x1.7eb5a6p-9f},
  .acos = {0x1.921fb4p+0f, -0x1.b77e74p-3f, 0x1.6c5bc8p-4f, -0x1.9a0b98p-5f, 0x1.f52eaap-6f,
      -0x1.11542cp-6f, 0x1.a30b36p-8f, -0x1.37512ap-10f},
  .softplus = {0x1p+0f, -0x1.ffffd2p-2f, 0x1.554ddap-2f, -0x1.ff2558p-3f, 0x1.935582p-3f,
      -0x1.3a67b6p-3f, 0x1.b53ebap-4f, -0x1.d7f604p-5f, 0x1.4a9a92p-6f, -0x1.b23cbep-9f},
  .cbrt = {0x1p+0f, 0x1.5554bp-2f, -0x1.c6d2acp-4f, 0x1.f40da4p-5f, -0x1.364f46p-5f, 0x1.5d2014p-6f,
      -0x1.158e48p-7f, 0x1.ab60f2p-10f},
  .cbrt_of_two = {0x1.428a3p+0f, 0x1.965feap+0f},
};

struct Quick64Table {
  double one_over_pi;
  double pi[3];
  double half_pi[3];
  double expm1[11];
  double cosh[5];
  double sinh[5];
  alignas(64) double log[8];
  alignas(64) double log2[8];
  alignas(64) double log10[8];
  double sin[9];
  double sinpi[9];
  double tan_above[4];
  double tan_below[5];
  double asin[12];
  double atan[19];
};
LW_TABLE Quick64Table kQuick64 = {
  .one_over_pi = 0x1.45f306dc9c883p-2,
  .pi = {0x1.921fb54442d18p+1, 0x1.1a62633145c06p-53, 0x1.c1cd129024e08p-106},
  .half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c06p-54, 0x1.c1cd129024e08p-107},
  .expm1 = {0x1p-1, 0x1.5555555555559p-3, 0x1.555555555554ep-5, 0x1.111111110f64bp-7,
      0x1.6c16c16c1a477p-10, 0x1.a01a01b00a5cbp-13, 0x1.a01a01900f16p-16, 0x1.71ddf7f7bf98ep-19,
      0x1.27e50efbd814ap-22, 0x1.af5f5f2166731p-26, 0x1.1f20bc7e2bcb4p-29},
  .cosh = {0x1.000000000000bp-1, 0x1.555555555024ap-5, 0x1.6c16c18548546p-10, 0x1.a019976a02a2ep-16,
      0x1.28afa195d923p-22},
  .sinh = {0x1.5555555555559p-3, 0x1.111111110f64ap-7, 0x1.a01a01b00b01p-13, 0x1.71ddf7f5e7d02p-19,
      0x1.af5f629cd90ebp-26},
  .log = {0x1p+0, 0x1.5555555555592p-4, 0x1.999999997ff7cp-7, 0x1.24924941d95adp-9,
      0x1.c71c521bdc769p-12, 0x1.74663b425feb3p-14, 0x1.39a21591e978ap-16, 0x1.2f01ed62a6c9ep-18},
  .log2 = {0x1.71547652b82fep+0, 0x1.ec709dc3a0893p-4, 0x1.2776c50e5be46p-6, 0x1.a61763abcf54fp-9,
      0x1.484aab6631a9ep-11, 0x1.0cb0d93ac305p-13, 0x1.c17607c47ec7dp-16, 0x1.d24049f51ca77p-18},
  .log10 = {0x1.bcb7b1526e50ep-2, 0x1.287a7636f483cp-5, 0x1.63c62773dc9fdp-8, 0x1.fc3fa825db0ap-11,
      0x1.8b4d24c5950b8p-13, 0x1.4398aa4a845f3p-15, 0x1.0d20514affc9p-17, 0x1.26eb2833f0eddp-19},
  .sin = {0x1p+0, -0x1.5555555555555p-3, 0x1.11111111110c9p-7, -0x1.a01a01a014eb7p-13,
      0x1.71de3a52aac95p-19, -0x1.ae6454d96c0c3p-26, 0x1.6123ce54faeedp-33, -0x1.ae43ddc5b66a9p-41,
      0x1.883c3f8cf4bfcp-49},
  .sinpi = {0x1.921fb54442d18p+1, -0x1.4abbce625be15p+2, 0x1.466bc6775853ap+1,
      -0x1.32d2cce50e116p-1, 0x1.5078340108e66p-4, -0x1.e30709f9263dbp-8, 0x1.e8dfeb8dd6ebcp-12,
      -0x1.6c8f5440acfep-16, 0x1.41ef24eca74c7p-21},
  .tan_above = {0x1p+0, -0x1.112adc2c51b44p-3, 0x1.c0e4375ddb2fbp-9, -0x1.2ba2f8d0b8d15p-16},
  .tan_below = {0x1p+0, -0x1.ddeac36b7e2f7p-2, 0x1.a47810a07e83p-6, -0x1.46f102c882c5p-12,
      0x1.0b6a48c8d93d2p-21},
  .asin = {0x1.555555555539p-3, 0x1.333333336e7d9p-4, 0x1.6db6db427f054p-5, 0x1.f1c72c371ce87p-6,
      0x1.6e89f46fc5cc1p-6, 0x1.1c6bded095489p-6, 0x1.c6fdf90173e0ap-7, 0x1.8ec1993b95582p-7,
      0x1.abdb0eb7d14fdp-8, 0x1.3fece27962d82p-6, -0x1.09c74c8b2037bp-6, 0x1.056979789a511p-5},
  .atan = {-0x1.555555555544bp-2, 0x1.9999999984004p-3, -0x1.2492491f9f382p-3, 0x1.c71c709d9879ap-4,
      -0x1.745d0229e7c58p-4, 0x1.3b12b2a52a498p-4, -0x1.11089b3818d4ap-4, 0x1.e1780558ff71ap-5,
      -0x1.ad32775581303p-5, 0x1.7ee33677f0b1bp-5, -0x1.4f437b3634bf9p-5, 0x1.17130bb166d42p-5,
      -0x1.a71f4bb1766bcp-6, 0x1.1624e1b958408p-6, -0x1.2cec6b8a07a62p-7, 0x1.f954f698ef606p-9,
      -0x1.3118a1138626ap-10, 0x1.d39b33b417086p-13, -0x1.53cb37b8ca781p-16},
};

}  // namespace lw_internal::math::inline LW_ISA
