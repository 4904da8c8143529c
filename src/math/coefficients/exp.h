// Written by `tools/dev coefficients`.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::inline LW_ISA {

/// ln 2 = kLn2High + kLn2Low.
inline constexpr float kLog2E = 0x1.715476p+0f;
inline constexpr float kLn2High = 0x1.62e43p-1f;
inline constexpr float kLn2Low = -0x1.05c61p-29f;

/// e^r for |r| <= ln 2 / 2, in full and to about 2 ULP.
LW_TABLE float kExp[7] = {
    0x1p+0f, 0x1p+0f, 0x1.fffffcp-2f, 0x1.55549p-3f, 0x1.5558ap-5f, 0x1.123ac2p-7f,
    0x1.6a6054p-10f};
LW_TABLE float kShortExp[6] = {
    0x1p+0f, 0x1.fffff6p-1f, 0x1.fffdc2p-2f, 0x1.555a7p-3f, 0x1.573b7cp-5f, 0x1.0fa8b8p-7f};

}  // namespace lw_internal::inline LW_ISA
