// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Exp32Table {
  float log2_e;
  float ln2;
  float ln2_low;
  float ln2_short;
  float ln2_rest;
  float log2_10;
  float log10_2;
  float log10_2_low_ln10;
  float ln10;
  float ln10_low;
  float polynomial[7];
  float base_2[7];
  float from_cube[5];
  float for_softmax[6];
};
LW_TABLE Exp32Table kExp32 = {
  .log2_e = 0x1.715476p+0f,
  .ln2 = 0x1.62e43p-1f,
  .ln2_low = -0x1.05c61p-29f,
  .ln2_short = 0x1.62e4p-1f,
  .ln2_rest = 0x1.7f7d1cp-20f,
  .log2_10 = 0x1.a934fp+1f,
  .log10_2 = 0x1.344136p-2f,
  .log10_2_low_ln10 = -0x1.1b4172p-25f,
  .ln10 = 0x1.26bb1cp+1f,
  .ln10_low = -0x1.12aabap-25f,
  .polynomial = {0x1p+0f, 0x1p+0f, 0x1.fffffcp-2f, 0x1.55549p-3f, 0x1.5558ap-5f, 0x1.123ac4p-7f,
      0x1.6a6032p-10f},
  .base_2 = {0x1p+0f, 0x1.62e43p-1f, 0x1.ebfbdap-3f, 0x1.c6af76p-5f, 0x1.3b2f32p-7f,
      0x1.5f0b7cp-10f, 0x1.4095a4p-13f},
  .from_cube = {0x1.555554p-3f, 0x1.5554f2p-5f, 0x1.111314p-7f, 0x1.6d4116p-10f, 0x1.9dec8ap-13f},
  .for_softmax = {0x1p+1f, 0x1.fffff6p+0f, 0x1.fffdc2p-1f, 0x1.555a72p-2f, 0x1.573b88p-4f,
      0x1.0fa83cp-6f},
};

struct Exp64Table {
  double log2_e;
  double ln2;
  double ln2_low;
  double ln2_short;
  double ln2_rest;
  double log2_10;
  double log10_2;
  double log10_2_low_ln10;
  double ln10;
  double ln10_low;
  double polynomial[12];
  double base_2[12];
  double from_cube[10];
};
LW_TABLE Exp64Table kExp64 = {
  .log2_e = 0x1.71547652b82fep+0,
  .ln2 = 0x1.62e42fefa39efp-1,
  .ln2_low = 0x1.abc9e3b39803fp-56,
  .ln2_short = 0x1.62e42fefa38p-1,
  .ln2_rest = 0x1.ef35793c7673p-45,
  .log2_10 = 0x1.a934f0979a371p+1,
  .log10_2 = 0x1.34413509f79ffp-2,
  .log10_2_low_ln10 = -0x1.dc5b0a78f8364p-58,
  .ln10 = 0x1.26bb1bbb55516p+1,
  .ln10_low = -0x1.f48ad494ea3e9p-53,
  .polynomial = {0x1p+0, 0x1p+0, 0x1.000000000000ap-1, 0x1.55555555555p-3, 0x1.5555555550684p-5,
      0x1.11111111262e5p-7, 0x1.6c16c18489f18p-10, 0x1.a01a0132eb241p-13, 0x1.a0199920083bbp-16,
      0x1.71df11d897434p-19, 0x1.28ae3ec4a8d2dp-22, 0x1.ad9ecdeb1bb21p-26},
  .base_2 = {0x1p+0, 0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a1p-3, 0x1.c6b08d704a107p-5,
      0x1.3b2ab6fba07a9p-7, 0x1.5d87fe78a75efp-10, 0x1.4309130dc084bp-13, 0x1.ffcbfc3945d2fp-17,
      0x1.62bfca0290e1ep-20, 0x1.b5258320117bep-24, 0x1.e6179cd036f6bp-28, 0x1.e8e15adb05a9dp-32},
  .from_cube = {0x1.5555555555559p-3, 0x1.555555555555p-5, 0x1.111111110f652p-7,
      0x1.6c16c16c1951ep-10, 0x1.a01a01b00610cp-13, 0x1.a01a0194f0c3ap-16, 0x1.71ddf80515222p-19,
      0x1.27e504bbf748fp-22, 0x1.af5f4513a7641p-26, 0x1.1f30112de94cfp-29},
};

}  // namespace lw_internal::math::inline LW_ISA
