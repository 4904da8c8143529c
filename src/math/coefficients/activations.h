// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Activations32Table {
  float linear;
  float linear_low;
  float cubic;
  float cubic_low;
};
LW_TABLE Activations32Table kActivations32 = {
  .linear = 0x1.988454p+0f,
  .linear_low = -0x1.857936p-25f,
  .cubic = 0x1.2444f2p-4f,
  .cubic_low = 0x1.49b16ap-29f,
};

struct Gelu32Table {
  alignas(64) float centre[8];
  alignas(64) float value[8];
  alignas(64) float polynomial[8][8];
  float scale;
  float limit;
};
LW_TABLE Gelu32Table kGelu32 = {
  .centre = {0x0p+0f, 0x1.7c0fep-1f, 0x1.78dfc6p+0f, 0x1.40c806p+1f, 0x1.ff1ff8p+1f, 0x1.785bc2p+2f,
      0x1.1f0cf8p+3f, 0x1.9d876cp+3f},
  .value = {0x0p+0f, 0x1.ca77a2p-3f, 0x1.3a0b08p-2f, 0x1.69fa78p-2f, 0x1.82a43p-2f, 0x1.8d9ab8p-2f,
      0x1.939e56p-2f, 0x1.961d04p-2f},
  .polynomial = {{-0x1.94ca48p-34f, 0x1.5f74e4p-3f, 0x1.28f56ap-4f, 0x1.bceefcp-6f, 0x1.2f24dp-7f,
      0x1.b8686ap-9f, 0x1.0df8dep-10f, 0x1.7657c2p-12f},
    {-0x1.988452p-2f, -0x1.c83e62p-4f, -0x1.3e9e48p-5f, -0x1.762eaep-7f, -0x1.7b101p-9f,
      -0x1.977cccp-11f, -0x1.58f2a8p-13f, -0x1.53b446p-15f},
    {0x1.ffff92p-3f, 0x1.dd226ep-5f, 0x1.193714p-6f, 0x1.08b5acp-8f, 0x1.96f46p-11f,
      0x1.483cdap-13f, 0x1.83aeb6p-16f, 0x1.10839p-18f},
    {-0x1.1050fep-3f, -0x1.af3c0ep-6f, -0x1.b3ae6p-8f, -0x1.4e68bap-10f, -0x1.8cbaf6p-13f,
      -0x1.e60c9ep-16f, -0x1.9443bcp-19f, -0x1.97a9dap-22f},
    {0x1.ff127ap-5f, 0x1.5c974cp-7f, 0x1.318ba8p-9f, 0x1.83f8fcp-12f, 0x1.676f64p-15f,
      0x1.52e346p-18f, 0x1.8ea31ep-22f, 0x1.22ca42p-25f},
    {-0x1.ab6b04p-6f, -0x1.02925p-8f, -0x1.8bbep-11f, -0x1.a80e32p-14f, -0x1.34b62ep-17f,
      -0x1.c603d4p-21f, -0x1.7c9e86p-25f, -0x1.926a68p-29f},
    {0x1.2aee2ap-7f, 0x1.8b1204p-10f, 0x1.f9fe9ap-13f, 0x1.c4e17ep-16f, 0x1.148572p-19f,
      0x1.2e5876p-23f, 0x1.8c4b4ap-28f, 0x1.1f2524p-32f},
    {-0x1.02f08ap-9f, -0x1.f1e292p-12f, -0x1.2a3fa2p-14f, -0x1.5772a4p-18f, -0x1.b701fap-22f,
      -0x1.46f30ap-26f, -0x1.62cdb2p-31f, -0x1.6e6978p-36f}},
  .scale = 0x1p+1f,
  .limit = 0x1.dp+3f,
};

}  // namespace lw_internal::math::inline LW_ISA
