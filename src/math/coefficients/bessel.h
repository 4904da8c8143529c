// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Bessel64Table {
  double debye[13][14];
  double debye_offsets[2];
  double scaled_k[7][17];
  double reciprocal_gamma[16];
  double stirling[5];
  double log_factorials[2];
};
LW_TABLE Bessel64Table kBessel64 = {
  .debye = {{0x1p-3, -0x1.aaaaaaaaaaaabp-3, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1p-4, -0x1.8p-2, 0x1.4p-2, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.0aaaaaaaaaaabp-4, -0x1.a8ccccccccccdp-1, 0x1.bap+0, -0x1.eb1c71c71c71cp-1, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.ap-4, -0x1.1cp+1, 0x1.098p+3, -0x1.53p+3, 0x1.1a8p+2, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.ad33333333333p-3, -0x1.beddb6db6db6ep+2, 0x1.44578e38e38e4p+5, -0x1.5ec6p+6, 0x1.4389p+6,
      -0x1.af61555555555p+4, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.12aaaaaaaaaabp-1, -0x1.95p+4, 0x1.a34p+7, -0x1.50dp+9, 0x1.fed2p+9, -0x1.70e8p+9,
      0x1.99e5555555555p+7, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.a358492492492p+0, -0x1.9fe758p+6, 0x1.2235158p+10, -0x1.4143616p+12, 0x1.614546a99999ap+13,
      -0x1.9c06239p+13, 0x1.e90e642p+12, -0x1.d1c4901e79e7ap+10, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0},
    {0x1.73d4p+2, -0x1.dd9d8p+8, 0x1.af846cp+12, -0x1.3934e5p+15, 0x1.d11ff3ep+16, -0x1.8358e74p+17,
      0x1.6eccf36p+17, -0x1.718b098p+16, 0x1.33f3dd4p+14, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.779a1f8e38e39p+4, -0x1.2f693baae8ba3p+11, 0x1.584b9256p+15, -0x1.3c48e43595555p+18,
      0x1.2ec3ce1d48p+20, -0x1.500b29b0fcp+21, 0x1.c1a8c91d0d555p+21, -0x1.664cf26968p+21,
      0x1.39929c8f5cp+20, -0x1.d08d59b7f097bp+17, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.a9df0cccccccdp+6, -0x1.a6b7f7p+13, 0x1.2620c184p+18, -0x1.4cf134bcp+21, 0x1.8d88cb984p+23,
      -0x1.19295f64b999ap+25, 0x1.f0c429e5dp+25, -0x1.1583d5806p+26, 0x1.7dae6f42a8p+25,
      -0x1.27435711ep+24, 0x1.89af1ec28p+21, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.0bd1fc8b1745dp+9, -0x1.407e90d82e762p+16, 0x1.0c43c6016039ap+21, -0x1.6e64da48bea4p+24,
      0x1.0a246965850bp+27, -0x1.d0d79cc455c56p+28, 0x1.0382f56529adap+30, -0x1.7c334ce2b51a8p+30,
      0x1.6c71e6f696dfcp+30, -0x1.b8cf4bfabd69ep+29, 0x1.318ac26d38404p+28, -0x1.725a9e17c80fdp+25,
      0x0p+0, 0x0p+0},
    {0x1.7217ac5555555p+11, -0x1.06c681bp+19, 0x1.046eb8898p+24, -0x1.a5efaec20eaabp+27,
      0x1.6db88d3ce8ep+30, -0x1.811f4fb3a18p+32, 0x1.0782a608cb7p+34, -0x1.e4e387e0affp+34,
      0x1.2f1a0c97e775p+35, -0x1.fca603ac73p+34, 0x1.12802a6eb9bp+34, -0x1.58b0bace6a2p+32,
      0x1.7efd415720955p+29, 0x0p+0},
    {0x1.16b51e66c789ep+14, -0x1.cf6a1ee88fdcp+21, 0x1.0c4eaa0e4e02ep+27, -0x1.fc7170a6881b8p+30,
      0x1.02d6797168f04p+34, -0x1.42a5623638572p+36, 0x1.086bf0482528cp+38, -0x1.2878855ed1d02p+39,
      0x1.cf3f1ff1223fbp+39, -0x1.f8c944b7e2182p+39, 0x1.7888b002c8a67p+39, -0x1.6ee4a13bde214p+38,
      0x1.a50c9f89bbe53p+36, -0x1.afd86f1dad055p+33}},
  .debye_offsets = {-0x1.d67f1c864beb5p-1, 0x1.ce6bb25aa1316p-3},
  .scaled_k = {{0x1.4ace5f18a80a9p+0, 0x1.db518b948c0b7p-6, -0x1.f7a5a06347f6ep-10,
      0x1.fc2edfbaaa0c2p-13, -0x1.5cf367937edc9p-15, 0x1.22949ec980ebep-17, -0x1.152abe427715dp-19,
      0x1.24e699dbc8ccbp-21, -0x1.4f91469ff398ep-23, 0x1.997a198b18ce7p-25, -0x1.08795ee424a13p-26,
      0x1.7782b6c6025b4p-28, -0x1.0b512e19a2b94p-29, 0x1.e743b9e9e9699p-32, -0x1.563dd9ec62502p-33,
      0x1.d3c4e8a100a9p-33, -0x1.81ae24b4c3cf5p-34},
    {0x1.433d6e6b049b6p-4, 0x1.e89c181baf623p-5, -0x1.bccfac537a7fp-9, 0x1.a9f330e52e948p-12,
      -0x1.1ca00da27e2adp-14, 0x1.d2107b0170eafp-17, -0x1.b764a753acdb1p-19, 0x1.cc5e007ac96e3p-21,
      -0x1.05fa00b973977p-22, 0x1.3e049c0424b0fp-24, -0x1.990a43f5c4c5ap-26, 0x1.2120e35e02becp-27,
      -0x1.9a5dded848d3bp-29, 0x1.772cf90d8a31ep-31, -0x1.0709563733a25p-32, 0x1.63d557d9ad8f6p-32,
      -0x1.24e67a2f087f6p-33},
    {0x1.289cf42218cfap-9, 0x1.aef5b5f07a2e8p-9, 0x1.e45e650b6bf2ap-11, -0x1.4501c76f37c0fp-13,
      0x1.f2f51b18649d9p-16, -0x1.b972a047eb822p-18, 0x1.b597ae59f8ap-20, -0x1.db00b17bd55aap-22,
      0x1.158e1e6adcdd3p-23, -0x1.57dd9fdb195ffp-25, 0x1.c1abcf8cf2ba9p-27, -0x1.431bcd0e11c8bp-28,
      0x1.cff7ee3bf8abcp-30, -0x1.a35129723a23p-32, 0x1.27fcd37a95b8fp-33, -0x1.9fc201de7d5b8p-33,
      0x1.5847c5a104fb5p-34},
    {0x1.5745da431c23p-15, 0x1.6c14784d3aa5dp-14, 0x1.bb7a4ca3d8a4ep-15, 0x1.0856e6cbab93bp-18,
      -0x1.f964557fda6a1p-20, 0x1.2e027d7325bb6p-21, -0x1.5f014504686b9p-23, 0x1.a53c52177f3f4p-25,
      -0x1.07e997752504p-26, 0x1.580c543b00d9p-28, -0x1.d4323a6960132p-30, 0x1.5d9a478e179ebp-31,
      -0x1.01b4facdd53dap-32, 0x1.c4fc44650f33ep-35, -0x1.44b5c6ec61abcp-36, 0x1.f0010b690d121p-36,
      -0x1.9fe6778dc08ddp-37},
    {0x1.1b6e1e2fcb553p-21, 0x1.87f67d05b957dp-20, 0x1.6b584bb82692cp-20, 0x1.a90fca52fb9ffp-22,
      -0x1.26dad83059215p-25, -0x1.11b87549ade76p-28, 0x1.e1891716bc77p-29, -0x1.a21f0cf5a295p-30,
      0x1.40a275b0f24d6p-31, -0x1.db93e22999401p-33, 0x1.631bc07e14918p-34, -0x1.20ce212f69bebp-35,
      0x1.c1a55b902ad91p-37, -0x1.70d20d381d6d6p-39, 0x1.110a3dcea3e6p-40, -0x1.f0cf662b78b84p-40,
      0x1.aa34fff3fdef1p-41},
    {0x1.65d56aa3ab472p-28, 0x1.2f53bc5d99367p-26, 0x1.76edb6d0c39e4p-26, 0x1.7790d29fc7b9bp-27,
      0x1.2c19ee19dc5bep-30, -0x1.b47e388e5af6fp-32, 0x1.3bfb4e0ee36dfp-34, -0x1.7a696f9c211a8p-38,
      -0x1.c3303fe1315a1p-39, 0x1.5a89e57b7afd7p-39, -0x1.66ff0a7d11ee7p-40, 0x1.747be2a2d4af5p-41,
      -0x1.4984ad4791edep-42, 0x1.ad87734a50391p-45, -0x1.5a059f591aa9ep-46, 0x1.e0f07a40a6fdap-45,
      -0x1.adde25e886e1bp-46},
    {0x1.690f4948a7ab4p-35, 0x1.68ea85be11a1fp-33, 0x1.15652f6ec1f54p-32, 0x1.85cd004e5de9bp-33,
      0x1.997aef2426125p-35, -0x1.b89b9d7e952d4p-39, -0x1.0e7bcb1900ca6p-40, 0x1.112fc70a9ce02p-41,
      -0x1.4b3eed4396c5p-43, 0x1.3e5f6e36dee5fp-45, -0x1.89a86616ebe86p-48, -0x1.1e49bbdf8e9fdp-49,
      0x1.11116f5f51e18p-49, 0x1.99aa4b52bc199p-53, -0x1.974e390057001p-56, -0x1.bc044aa0971c5p-51,
      0x1.aede5bfbef9e1p-52}},
  .reciprocal_gamma = {0x1p+0, 0x1.2788cfc6fb619p-1, -0x1.4fcf4026afa26p-1, -0x1.5815e8fa270e7p-5,
      0x1.5512320b4337bp-3, -0x1.59af103c31d5dp-5, -0x1.3b4af282e025ap-7, 0x1.d919c52646369p-8,
      -0x1.317113a3aea35p-10, -0x1.c364fbb946fa9p-13, 0x1.0c8ab2ede878ep-13, -0x1.51cf286bbd077p-16,
      -0x1.5038753d60786p-20, 0x1.304db9834b3b7p-20, -0x1.aed00f1440017p-23, 0x1.4aec7dc69839bp-28},
  .stirling = {0x1.5555555555555p-4, -0x1.6c16c16c16c17p-9, 0x1.a01a01a01a01ap-11,
      -0x1.3813813813814p-11, 0x1.b951e2b18ff23p-11},
  .log_factorials = {0x1.005fa568dcc8p+4, 0x1.828df5d4330d5p+6},
};

}  // namespace lw_internal::math::inline LW_ISA
