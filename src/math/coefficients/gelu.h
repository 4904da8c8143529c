// Written by `tools/dev coefficients`.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::inline LW_ISA {

/// ln 2 = kLn2Short + kLn2Rest. The first times any 8-bit n is exact.
inline constexpr float kLn2Short = 0x1.62e4p-1f;
inline constexpr float kLn2Rest = 0x1.7f7d1cp-20f;

/// S(a) = a Q(a) e^(a^2 / 2). By the limit, a Q(a) has rounded to zero.
inline constexpr float kGeluLimit = 0x1.dp+3f;
LW_TABLE float kGeluCentre[8] = {
    0x0p+0f, 0x1.8132p-1f, 0x1.8261p+0f, 0x1.40f5p+1f, 0x1.009p+2f, 0x1.8219p+2f, 0x1.21368p+3f,
    0x1.9ab3bp+3f};
LW_TABLE float kGeluValue[8] = {
    0x0p+0f, 0x1.cdf7dcp-3f, 0x1.3cbed6p-2f, 0x1.6a043cp-2f, 0x1.82c9e6p-2f, 0x1.8e1c2ep-2f,
    0x1.93b062p-2f, 0x1.9614aap-2f};
LW_TABLE float kGelu[8][8] = {
    {-0x1.95ce0cp-34f, 0x1.5aeb08p-3f, 0x1.1d6a0ap-4f, 0x1.bc6b9ap-6f, 0x1.2c3362p-7f,
     0x1.9ac6c8p-9f, 0x1.083a26p-10f, 0x1.7df25p-12f},
    {-0x1.988452p-2f, -0x1.c121f2p-4f, -0x1.2f65e4p-5f, -0x1.75a34p-7f, -0x1.765468p-9f,
     -0x1.740bbcp-11f, -0x1.4f4bap-13f, -0x1.5ce234p-15f},
    {0x1.ffff92p-3f, 0x1.d4902ap-5f, 0x1.098db8p-6f, 0x1.084032p-8f, 0x1.90cf9ep-11f,
     0x1.25966p-13f, 0x1.764db8p-16f, 0x1.19b2cp-18f},
    {-0x1.1050fep-3f, -0x1.a6a078p-6f, -0x1.98422ap-8f, -0x1.4dc3ecp-10f, -0x1.85c4f2p-13f,
     -0x1.aa3abcp-16f, -0x1.83d16p-19f, -0x1.a81b18p-22f},
    {0x1.ff127ap-5f, 0x1.565e42p-7f, 0x1.1c5cf8p-9f, 0x1.831f8p-12f, 0x1.604118p-15f,
     0x1.2373e6p-18f, 0x1.7bf2e6p-22f, 0x1.307234p-25f},
    {-0x1.ab6b04p-6f, -0x1.eecb94p-9f, -0x1.6f0dbap-11f, -0x1.a4c1e8p-14f, -0x1.2d7e32p-17f,
     -0x1.7c51e6p-21f, -0x1.661aeap-25f, -0x1.a8e762p-29f},
    {0x1.2aee2cp-7f, 0x1.165e6ep-10f, 0x1.cf07fap-13f, 0x1.c38d8ap-16f, 0x1.0deeep-19f,
     0x1.f7d6d6p-24f, 0x1.742bc2p-28f, 0x1.3103aap-32f},
    {-0x1.02f09ap-9f, -0x1.1ee3dcp-10f, -0x1.011498p-14f, -0x1.9e571ep-18f, -0x1.b3342cp-22f,
     -0x1.44eac6p-26f, -0x1.6175bep-31f, -0x1.6d735p-36f},
};

}  // namespace lw_internal::inline LW_ISA
