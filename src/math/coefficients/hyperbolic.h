// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Hyperbolic32Table {
  float cosh[3];
  float sinh[3];
};
LW_TABLE Hyperbolic32Table kHyperbolic32 = {
  .cosh = {0x1p-1f, 0x1.5554e2p-5f, 0x1.6d53a2p-10f},
  .sinh = {0x1.555556p-3f, 0x1.110fd6p-7f, 0x1.a2a99ap-13f},
};

struct Hyperbolic64Table {
  double cosh[6];
  double sinh[5];
};
LW_TABLE Hyperbolic64Table kHyperbolic64 = {
  .cosh = {0x1p-1, 0x1.5555555555558p-5, 0x1.6c16c16c14ffdp-10, 0x1.a01a01ad7eb62p-16,
      0x1.27e4cc114856bp-22, 0x1.1f8bdd20ead21p-29},
  .sinh = {0x1.5555555555559p-3, 0x1.111111110f64ap-7, 0x1.a01a01b00b01p-13, 0x1.71ddf7f5e7d02p-19,
      0x1.af5f629cd90ebp-26},
};

struct Tanh32Table {
  alignas(64) float centre[8];
  alignas(64) float value[8];
  alignas(64) float polynomial[7][8];
  float scale;
  float limit;
};
LW_TABLE Tanh32Table kTanh32 = {
  .centre = {0x0p+0f, 0x1.e1d8e8p-2f, 0x1.cd5d3p-1f, 0x1.8e2022p+0f, 0x1.37a748p+1f, 0x1.d0ffc4p+1f,
      0x1.583faep+2f, 0x1.03adcap+3f},
  .value = {0x0p+0f, 0x1.c12ca2p-2f, 0x1.6f04d8p-1f, 0x1.d44b24p-1f, 0x1.f832f8p-1f, 0x1.ff48d8p-1f,
      0x1.fffa6cp-1f, 0x1.fffffap-1f},
  .polynomial = {{0x1.92ac72p-31f, 0x1.9d7c4ep-1f, 0x1.f1d11ep-2f, 0x1.4eba5ep-3f, 0x1.ef745cp-6f,
      0x1.6e0eb6p-9f, 0x1.652382p-14f, 0x1.7faf7cp-22f},
    {-0x1.e5272p-23f, -0x1.6abf98p-2f, -0x1.64da74p-2f, -0x1.322766p-3f, -0x1.e7e506p-6f,
      -0x1.6d8d66p-9f, -0x1.6574bep-14f, -0x1.804204p-22f},
    {-0x1.55525cp-2f, -0x1.d23112p-4f, 0x1.67714ep-4f, 0x1.50e218p-4f, 0x1.3b50d6p-6f,
      0x1.e5f99ap-10f, 0x1.d9b08ep-15f, 0x1.02ea22p-22f},
    {-0x1.bc84dcp-13f, 0x1.581e18p-3f, 0x1.b4f8dp-5f, -0x1.a041ap-6f, -0x1.281cc4p-7f,
      -0x1.e2d132p-11f, -0x1.d363cp-16f, -0x1.fb38b8p-24f},
    {0x1.14daep-3f, -0x1.17a124p-6f, -0x1.ceeeecp-5f, -0x1.169b9ap-11f, 0x1.9cd6ep-9f,
      0x1.7fc8d8p-12f, 0x1.8abbeap-17f, 0x1.6cbd6p-25f},
    {-0x1.02c7d6p-7f, -0x1.cf7802p-5f, 0x1.b93ec2p-7f, 0x1.7e0e54p-8f, -0x1.705ca8p-11f,
      -0x1.02f7aep-13f, -0x1.2a88acp-18f, -0x1.34e1a2p-26f},
    {-0x1.45aca4p-5f, 0x1.fc74a4p-8f, 0x1.0f933cp-7f, -0x1.dfbf8p-9f, 0x1.ea81eep-16f,
      0x1.fa19b2p-16f, 0x1.019a6ap-20f, 0x1.07eabp-27f}},
  .scale = 0x1.ap+1f,
  .limit = 0x1.24p+3f,
};

}  // namespace lw_internal::math::inline LW_ISA
