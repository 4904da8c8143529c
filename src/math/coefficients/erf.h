// Written by `tools/dev coefficients`.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::inline LW_ISA {

/// erf, which has rounded to 1 by the limit.
inline constexpr float kErfLimit = 0x1.fcp+1f;
LW_TABLE float kErfCentre[8] = {
    0x0p+0f, 0x1.80dep-1f, 0x1.42198p+0f, 0x1.c093p+0f, 0x1.21cd4p+1f, 0x1.602cp+1f,
    0x1.a1b04p+1f, 0x1.df39bp+1f};
LW_TABLE float kErfValue[8] = {
    0x0p+0f, 0x1.6cab24p-1f, 0x1.d98208p-1f, 0x1.f93c7cp-1f, 0x1.ff4d0cp-1f, 0x1.fff2eap-1f,
    0x1.ffff7cp-1f, 0x1.fffffcp-1f};
LW_TABLE float kErf[7][8] = {
    {0x1.06ebaap-3f, 0x1.485832p-1f, 0x1.da884cp-3f, 0x1.acf326p-5f, 0x1.b74316p-8f,
     0x1.311dacp-11f, 0x1.c1641ap-16f, 0x1.ef2a86p-21f},
    {-0x1.04fa36p-19f, -0x1.eda104p-2f, -0x1.2a876ap-2f, -0x1.77cfe2p-4f, -0x1.f1429p-7f,
     -0x1.a3bd78p-10f, -0x1.6ea0a4p-14f, -0x1.cf8526p-19f},
    {-0x1.8118cap-2f, 0x1.c79a5ep-6f, 0x1.56a34cp-3f, 0x1.6f84b2p-4f, 0x1.52ab4cp-6f,
     0x1.678562p-9f, 0x1.7c193ap-13f, 0x1.16f644p-17f},
    {-0x1.3fba9cp-11f, 0x1.33aa68p-3f, -0x1.07c7ap-7f, -0x1.897676p-5f, -0x1.2c93dep-6f,
     -0x1.a894d6p-9f, -0x1.172842p-12f, -0x1.e22bf8p-17f},
    {0x1.db45acp-4f, -0x1.b624d8p-5f, -0x1.7a534p-5f, 0x1.b999d6p-8f, 0x1.5586dap-7f,
     0x1.67888ep-9f, 0x1.32ce26p-12f, 0x1.3e485ep-16f},
    {-0x1.0eabcap-7f, -0x1.b0ab36p-6f, 0x1.559b12p-6f, 0x1.25532p-7f, -0x1.76514ap-9f,
     -0x1.b3879ep-10f, -0x1.0dd492p-12f, -0x1.634d92p-16f},
    {-0x1.23eb42p-6f, 0x1.24262ep-6f, 0x1.fd5472p-9f, -0x1.841426p-8f, -0x1.7d8f2p-11f,
     0x1.4cad7p-11f, 0x1.6cbe0cp-13f, 0x1.383402p-16f},
};

}  // namespace lw_internal::inline LW_ISA
