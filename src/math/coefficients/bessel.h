// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Bessel64Table {
  double debye[13][14];
  double scaled_k[7][17];
  double reciprocal_gamma[16];
  double stirling[5];
  double log_factorials[2];
};
LW_TABLE Bessel64Table kBessel64 = {
  .debye = {{0x1p-3, -0x1.aaaaaaaaaaaabp-3, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.2p-4, -0x1.9aaaaaaaaaaabp-2, 0x1.5638e38e38e39p-2, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.2cp-4, -0x1.c84cccccccccdp-1, 0x1.d8b1c71c71c72p+0, -0x1.069ba781948b1p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.cb6p-4, -0x1.2e9a666666666p+1, 0x1.19408p+3, -0x1.669fc3f35ba78p+3, 0x1.2ada78a021b64p+2,
      0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.d11ep-3, -0x1.d79a53a83a83bp+2, 0x1.5447ad6c16c17p+5, -0x1.6f45e11c71c72p+6,
      0x1.528b7ca566307p+6, -0x1.c364a631dd95fp+4, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0},
    {0x1.251ee8p-1, -0x1.a7dce636db6dbp+4, 0x1.b4618ac15dc91p+7, -0x1.5dca313ad82d8p+9,
      0x1.08ff6393p+10, -0x1.7ea050e044d42p+9, 0x1.a923e815a1cf4p+7, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0,
      0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.ba4c598p+0, -0x1.b05d1a13b6db7p+6, 0x1.2c39c95483d71p+10, -0x1.4b9a5a063f1c7p+12,
      0x1.6c3b258dcc4bep+13, -0x1.a8946669c5f9bp+13, 0x1.f7db8e0e6ff83p+12, -0x1.dfdd4a56e48aep+10,
      0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.84bd1aa98p+2, -0x1.edea5169e2492p+8, 0x1.bc583a953f412p+12, -0x1.41d14f581555cp+15,
      0x1.dd58770920853p+16, -0x1.8d4416b11fe98p+17, 0x1.7811802863395p+17, -0x1.7ad4992fff6c7p+16,
      0x1.3bb12a52aa2fbp+14, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.8616a64f6cp+4, -0x1.387a934e97623p+11, 0x1.614589b7ecd85p+15, -0x1.43df4b09fcb1fp+18,
      0x1.35a8d45f867fp+20, -0x1.5773d9d00c99dp+21, 0x1.cb623a6199ae4p+21, -0x1.6df7ff592a81cp+21,
      0x1.404139d5a8d89p+20, -0x1.da73980d20117p+17, 0x0p+0, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.b8118d37ff7p+6, -0x1.b1f0b7d0cbfb1p+13, 0x1.2cf699e52c822p+18, -0x1.540a91065230fp+21,
      0x1.958a7e55353d9p+23, -0x1.1e9d645493e4cp+25, 0x1.fa2b20232a522p+25, -0x1.1ab04f0d89c04p+26,
      0x1.84bccd3f0fa29p+25, -0x1.2cb3c31e51931p+24, 0x1.90efaed3176ecp+21, 0x0p+0, 0x0p+0, 0x0p+0},
    {0x1.13aafea4e5774p+9, -0x1.48256f009b97ep+16, 0x1.11e5c16c629afp+21, -0x1.7571ceb9ca037p+24,
      0x1.0ef6a77985642p+27, -0x1.d8ead78466863p+28, 0x1.07e453034ac45p+30, -0x1.827ee7a06eeffp+30,
      0x1.7268078e48462p+30, -0x1.bff876bd73df6p+29, 0x1.367d9d22f8e58p+28, -0x1.785a32d50ea99p+25,
      0x0p+0, 0x0p+0},
    {0x1.7bc2e57729724p+11, -0x1.0c7a4a7b78e16p+19, 0x1.096da38dd1835p+24, -0x1.ad5adfbc7617p+27,
      0x1.73c2e3e3845c1p+30, -0x1.8733ea609e897p+32, 0x1.0b89e3d8c9f56p+34, -0x1.ec227ad1733f1p+34,
      0x1.338fb49d78209p+35, -0x1.0207616f8514bp+35, 0x1.1679daa552eedp+34, -0x1.5dab67540d45ep+32,
      0x1.84858f40f24dap+29, 0x0p+0},
    {0x1.1d47059b0d98ap+14, -0x1.d8a2cb8a63829p+21, 0x1.110d4e9701237p+27, -0x1.0258a06e72954p+31,
      0x1.06c7289bb5702p+34, -0x1.475491eb205f5p+36, 0x1.0c20dd26c89a3p+38, -0x1.2c857cd0fac0cp+39,
      0x1.d575cfc9e2c3ap+39, -0x1.ff7885a2e2725p+39, 0x1.7d7a79bfd9279p+39, -0x1.73aff169e1ddbp+38,
      0x1.aa8a07524069bp+36, -0x1.b579e01fd909fp+33}},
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
