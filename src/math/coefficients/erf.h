// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Erf32Table {
  alignas(64) float centre[8];
  alignas(64) float value[8];
  alignas(64) float polynomial[7][8];
  float scale;
  float limit;
};
LW_TABLE Erf32Table kErf32 = {
  .centre = {0x0p+0f, 0x1.7423a2p-1f, 0x1.40fa08p+0f, 0x1.baf7d8p+0f, 0x1.20e108p+1f,
      0x1.57bfbep+1f, 0x1.9451a2p+1f, 0x1.df39bap+1f},
  .value = {0x0p+0f, 0x1.645a76p-1f, 0x1.d8fc14p-1f, 0x1.f8a04cp-1f, 0x1.ff469cp-1f, 0x1.ffecep-1f,
      0x1.fffef6p-1f, 0x1.fffffcp-1f},
  .polynomial = {{0x1.06ebaap-3f, 0x1.54a33p-1f, 0x1.dfca44p-3f, 0x1.cef17p-5f, 0x1.c5d04ep-8f,
      0x1.b45b38p-11f, 0x1.b77306p-15f, 0x1.ef2964p-21f},
    {-0x1.0111bcp-19f, -0x1.ef2c86p-2f, -0x1.2cc8c8p-2f, -0x1.908682p-4f, -0x1.000c72p-6f,
      -0x1.24f66cp-9f, -0x1.5b0484p-13f, -0x1.cf841ep-19f},
    {-0x1.8118f6p-2f, 0x1.9b107cp-7f, 0x1.56e87ep-3f, 0x1.80e014p-4f, 0x1.5b6cfap-6f,
      0x1.e823e2p-9f, 0x1.5b0e3ap-12f, 0x1.16f5acp-17f},
    {-0x1.3d045p-11f, 0x1.40c256p-3f, -0x1.cccad2p-8f, -0x1.8ef69ep-5f, -0x1.32c496p-6f,
      -0x1.16eb7ap-8f, -0x1.eac38cp-12f, -0x1.e22b1cp-17f},
    {0x1.db3226p-4f, -0x1.9372c8p-5f, -0x1.7ebbc2p-5f, 0x1.68aeb4p-8f, 0x1.5989a4p-7f,
      0x1.c51534p-9f, 0x1.02e1cap-11f, 0x1.3e47cp-16f},
    {-0x1.0da54ap-7f, -0x1.e386eep-6f, 0x1.53a8d2p-6f, 0x1.432572p-7f, -0x1.719538p-9f,
      -0x1.003526p-9f, -0x1.940a6p-12f, -0x1.634c6p-16f},
    {-0x1.243ee6p-6f, 0x1.1ca878p-6f, 0x1.f3b50cp-9f, -0x1.84af8p-8f, -0x1.7c597ep-11f,
      0x1.4d7948p-11f, 0x1.6f407ap-13f, 0x1.3834aap-16f}},
  .scale = 0x1p+1f,
  .limit = 0x1.fcp+1f,
};

struct Erf64Table {
  alignas(64) double centre[8];
  alignas(64) double value[8];
  alignas(64) double polynomial[16][8];
  double scale;
  double limit;
};
LW_TABLE Erf64Table kErf64 = {
  .centre = {0x0p+0, 0x1.17c447105c3b7p+0, 0x1.e0001dc5653dp+0, 0x1.4fa24d71ad0a7p+1,
      0x1.a05a6808d51dp+1, 0x1.0697d57d2ee38p+2, 0x1.32851d170c70fp+2, 0x1.6215b7011155fp+2},
  .value = {0x0p+0, 0x1.c16be88efe746p-1, 0x1.fbe620eea1885p-1, 0x1.ffe4a5c4df1a8p-1,
      0x1.ffff724d00d3cp-1, 0x1.ffffffc7e4af2p-1, 0x1.ffffffffe44ccp-1, 0x1.fffffffffffd2p-1},
  .polynomial = {{0x1.06eba8214db69p-3, 0x1.5e0230be5ff93p-2, 0x1.12ce3ba823e09p-5,
      0x1.317517048a838p-10, 0x1.e100c6642def2p-16, 0x1.d960221015b49p-25, 0x1.0ee377d924873p-33,
      0x1.0289e86d2bad7p-44},
    {-0x1.1600ca50c0e3cp-48, -0x1.7e80bdf5c61c5p-2, -0x1.01a167e842b43p-4, -0x1.9079e19f5d365p-9,
      -0x1.87259010b967cp-14, -0x1.e59125550532dp-23, -0x1.4458c0370092ap-31,
      -0x1.6598a18b975bap-42},
    {-0x1.812746b0362ddp-2, 0x1.44034f3457873p-3, 0x1.143ccbea42a07p-4, 0x1.449481197e8abp-8,
      0x1.940f6a943654ep-13, 0x1.422fb075cabf3p-21, 0x1.fa84d6a27c922p-30, 0x1.445a0e2970cb1p-40},
    {-0x1.b3981ebd23e25p-37, 0x1.37d1eaf6c9755p-5, -0x1.5a312e86f3289p-5, -0x1.66cd222af5758p-8,
      -0x1.27fb68bc356aep-12, -0x1.364083da9a927p-20, -0x1.21b961e27ec4ap-28,
      -0x1.b1b9ae74fd554p-39},
    {0x1.ce2f21b1f9a4p-4, -0x1.068fc197d46cfp-4, 0x1.779b7c337f9f2p-7, 0x1.16f4faec42329p-8,
      0x1.447e8a4dccdcbp-12, 0x1.ccdc1b81809bep-20, 0x1.028668f49e828p-27, 0x1.c798e3f306c41p-38},
    {-0x1.c7a2b048ee2dep-29, 0x1.b08ef7da74d63p-7, 0x1.0d08958c902b4p-8, -0x1.28483e8a1eb9p-9,
      -0x1.10e7c5de2c575p-12, -0x1.11c922195b0dcp-19, -0x1.761833686ddbdp-27,
      -0x1.87307cd23fee1p-37},
    {-0x1.b82cc4c938af7p-6, 0x1.6d0e2a9b33cfap-7, -0x1.42fc63753caaap-8, 0x1.648824bc7eebdp-11,
      0x1.60bbc0523d3c7p-13, 0x1.0a179529e1ca3p-19, 0x1.c25acac62d322p-27, 0x1.1a108820d767bp-36},
    {-0x1.6389a41e3335cp-23, -0x1.80db017770665p-8, 0x1.76ffbbc685d0fp-10, 0x1.43caee31a1f19p-15,
      -0x1.53c26e5d82bc9p-14, -0x1.ac8db55fb5491p-20, -0x1.cb10ecbc52cbp-27, -0x1.5c389622a692p-36},
    {0x1.5667500091f7ap-8, -0x1.84057b0997bacp-11, 0x1.7bd8a5f33c4eep-12, -0x1.447886ff03262p-13,
      0x1.b1aa12b057021p-16, 0x1.1f44603488711p-20, 0x1.9104908140aeap-27, 0x1.7547aa52210bap-36},
    {-0x1.0f511e48e1b2bp-19, 0x1.3c14220148fd8p-10, -0x1.991be43e2f3d7p-12, 0x1.378aa64cd801dp-14,
      -0x1.441cb265244bbp-19, -0x1.3f171ee7efa04p-21, -0x1.2e83b399cf6b5p-27,
      -0x1.5f2af1a456605p-36},
    {-0x1.bdfcfb499b39ap-11, -0x1.f0deea5281848p-14, 0x1.353dd4128eb59p-14, -0x1.52b6765d9df26p-17,
      -0x1.78092eba3002dp-19, 0x1.200c73092529fp-22, 0x1.8b9c03af4831ep-28, 0x1.2428dd4be7e7ep-36},
    {-0x1.82272828aa6eap-18, -0x1.51cefe1503be7p-13, 0x1.2ea81261555f4p-15, -0x1.cb32cdff27896p-18,
      0x1.f9e72aeefe092p-20, -0x1.91203961eff61p-24, -0x1.c02bfed4efa94p-29,
      -0x1.afa0acdf1ed5bp-37},
    {0x1.061822c7d4339p-13, 0x1.6e96aa30a9723p-15, -0x1.5cc7c5724b4f4p-16, 0x1.18effd554608ep-18,
      -0x1.25b1b34f204d1p-21, 0x1.6bb864fa8caefp-26, 0x1.b5602ba2abc75p-30, 0x1.1cb05b9a7bb8bp-37},
    {0x1.03e148a0eda8fp-26, 0x1.de555ab41526ap-17, 0x1.a431e76c753a6p-21, -0x1.651f6a89f2efdp-21,
      0x1.64b5884299ed7p-28, -0x1.ae70806c46af4p-34, -0x1.6b9c8c5357cf4p-31,
      -0x1.59276d6ec2725p-38},
    {-0x1.3cf7dd487cafep-16, -0x1.da59f489f2976p-18, 0x1.3588b2ac65215p-19, -0x1.3e19fccb261a1p-22,
      0x1.09f3e838e24d1p-24, -0x1.7e00d79abb289p-29, 0x1.ef8406c75233bp-33, 0x1.7e92286f74d58p-39},
    {0x1.11a347a15be89p-18, -0x1.7b8e59912b131p-22, -0x1.2beee1bd67dd7p-21, 0x1.692aa0bd3c173p-23,
      -0x1.58ef5ee7ffd45p-26, 0x1.80f16ee26c466p-30, -0x1.b6a36b59b4fap-35,
      -0x1.1465192656079p-40}},
  .scale = 0x1.58p+0,
  .limit = 0x1.7cp+2,
};

struct Erfc32Table {
  alignas(64) float centre[8];
  alignas(64) float value[8];
  alignas(64) float polynomial[8][8];
  float scale;
  float limit;
};
LW_TABLE Erfc32Table kErfc32 = {
  .centre = {0x1.67debap-3f, 0x1.061352p-1f, 0x1.1129eep+0f, 0x1.bd537cp+0f, 0x1.5f6406p+1f,
      0x1.06d358p+2f, 0x1.8fe9b6p+2f, 0x1.1b382ap+3f},
  .value = {0x1.a86c1cp-1f, 0x1.3824f4p-1f, 0x1.a3c66ap-2f, 0x1.2537fcp-2f, 0x1.8d3cc4p-3f,
      0x1.11abecp-3f, 0x1.6d435ep-4f, 0x1.0377a8p-4f},
  .polynomial = {{-0x1.ac92b2p-1f, -0x1.022d8ap-1f, -0x1.039f24p-2f, -0x1.0ea3e8p-3f,
      -0x1.03cb22p-4f, -0x1.f964aep-6f, -0x1.c85d1ep-7f, -0x1.cf418ep-8f},
    {0x1.5d1d48p-1f, 0x1.67fbd8p-2f, 0x1.1d7e5ep-3f, 0x1.ce933ap-5f, 0x1.451e02p-6f, 0x1.c7993p-8f,
      0x1.19cf34p-9f, 0x1.9b0d8ep-11f},
    {-0x1.e9a496p-2f, -0x1.bac87ep-3f, -0x1.1e2518p-4f, -0x1.728256p-6f, -0x1.8711dp-8f,
      -0x1.919292p-10f, -0x1.582c4ep-12f, -0x1.6a90cep-14f},
    {0x1.321a8cp-2f, 0x1.ed3bb6p-4f, 0x1.09a8f6p-5f, 0x1.1899a6p-7f, 0x1.c5c2aap-10f,
      0x1.5a8624p-12f, 0x1.9fc46ep-15f, 0x1.3dec2ap-17f},
    {-0x1.5bcfbap-3f, -0x1.fc427ep-5f, -0x1.cdf3e8p-7f, -0x1.955118p-9f, -0x1.fce0a6p-12f,
      -0x1.252a1cp-14f, -0x1.ef7c78p-18f, -0x1.15406cp-20f},
    {0x1.6d67ep-4f, 0x1.f983e6p-6f, 0x1.7b1758p-8f, 0x1.190422p-10f, 0x1.16a214p-13f,
      0x1.e88522p-17f, 0x1.2591a4p-20f, 0x1.e241b6p-24f},
    {-0x1.ae29dp-5f, -0x1.2673bap-7f, -0x1.31dfecp-9f, -0x1.5d7e08p-12f, -0x1.3869e2p-15f,
      -0x1.932cb2p-19f, -0x1.7976f8p-23f, -0x1.a564d8p-27f},
    {0x1.c91c02p-6f, -0x1.268932p-6f, 0x1.e0ceb6p-11f, 0x1.63083ep-14f, 0x1.24a076p-17f,
      0x1.13be96p-21f, 0x1.adb01p-26f, 0x1.45b176p-30f}},
  .scale = 0x1.7p+1f,
  .limit = 0x1.44p+3f,
};

struct Erfc64Table {
  alignas(64) double centre[8];
  alignas(64) double value[8];
  alignas(64) double polynomial[19][8];
  double scale;
  double limit;
};
LW_TABLE Erfc64Table kErfc64 = {
  .centre = {0x1.d84945f26a17p-2, 0x1.5ec9222bcf8a6p+0, 0x1.68a4dec08f9e1p+1, 0x1.2809404a02501p+2,
      0x1.cfe29c56b6d3p+2, 0x1.66287317b5ff8p+3, 0x1.0e945760e6e9fp+4, 0x1.7d5db5e65ebdfp+4},
  .value = {0x1.45b2871c7e852p-1, 0x1.606eadd01c9b4p-2, 0x1.840e078e191a8p-3, 0x1.e8a8849dc990cp-4,
      0x1.3bdffe5c9b10ap-4, 0x1.9b5079545db3ap-5, 0x1.10d3339030346p-5, 0x1.83791dc885151p-6},
  .polynomial = {{-0x1.154bb90707271p-1, -0x1.7b3ac9d142186p-3, -0x1.f0d44c39a51f6p-5,
      -0x1.94cd01ba51484p-6, -0x1.564c1632d90c9p-7, -0x1.23b16f1207cb9p-8, -0x1.013ad277669dbp-9,
      -0x1.03a4c7867ee7dp-10},
    {0x1.8b9b9078a242bp-2, 0x1.72720fd9ecda2p-4, 0x1.30c62e71f41a8p-6, 0x1.48cd9c104af1bp-8,
      0x1.6fac0baae4a9dp-10, 0x1.9c209209630b6p-12, 0x1.e4379072aeac9p-14, 0x1.5baaf76e4aea3p-15},
    {-0x1.f02c93775af73p-3, -0x1.4e78c69cc626cp-5, -0x1.67dc640d8519p-8, -0x1.0624251b06bbfp-10,
      -0x1.878bbd5403d9ep-13, -0x1.2208973803f3dp-15, -0x1.c6f8cac757113p-18,
      -0x1.d120e1a00d195p-20},
    {0x1.192f89f3233b5p-3, 0x1.1a9436b049eb7p-6, 0x1.9a5ab783f99c4p-10, 0x1.9aa580eeafa03p-13,
      0x1.9d7c36fea0c1cp-16, 0x1.96aeb52cf5862p-19, 0x1.aac3ba3878569p-22, 0x1.36ddd04e009a9p-24},
    {-0x1.25306f3a1b056p-4, -0x1.c2c7d6fc49fc8p-8, -0x1.c5362f8e8fc11p-12, -0x1.3c408e02eff87p-15,
      -0x1.b11726a959b07p-19, -0x1.1c0f7e787d836p-22, -0x1.8fa09f3a30254p-26,
      -0x1.9f2c1d5f93019p-29},
    {0x1.1cc3d9446b05fp-5, 0x1.55c0fa80705ffp-9, 0x1.e5f8f2e858783p-14, 0x1.df4f4b20d42cp-18,
      0x1.c202018318011p-22, 0x1.8b5c07eab2518p-26, 0x1.7595acbffb513p-30, 0x1.14ff9f6a8df5ap-33},
    {-0x1.0405d6d1ae5a9p-6, -0x1.ef2aaa6fbec81p-11, -0x1.faf9d99381cc6p-16, -0x1.65a50da02262ap-20,
      -0x1.cff0b6b0d74c1p-25, -0x1.12214445b025bp-29, -0x1.5ca7236beaa51p-34,
      -0x1.714d63d2ebf7dp-38},
    {0x1.c19a665a0e8cfp-8, 0x1.5841453a2f6e2p-12, 0x1.01bc0aa883a7dp-17, 0x1.06ee197479f76p-22,
      0x1.daa7d4f2b5786p-28, 0x1.7ac63de4e0266p-33, 0x1.44d76f6f40c6cp-38, 0x1.ebf0e70dea7fbp-43},
    {-0x1.7219c549aa541p-9, -0x1.ccfe0b8c61c99p-14, -0x1.ff9a68aa8959ep-20, -0x1.7d1e44f07e663p-25,
      -0x1.e1fe14729a58fp-31, -0x1.04bf823fc30a3p-36, -0x1.2e27477fc874cp-42,
      -0x1.475f3223580cap-47},
    {0x1.23675f040ef12p-10, 0x1.2a2305d7405b3p-15, 0x1.f055aab93e099p-22, 0x1.107220da0b939p-27,
      0x1.e5dd03b791603p-34, 0x1.65b9d65a5bc7cp-40, 0x1.1895b92a760ccp-46, 0x1.b356adbf13168p-52},
    {-0x1.b8967d579f9c7p-12, -0x1.755dc64dcdd4dp-17, -0x1.d7416dd3737b1p-24, -0x1.805ab6df3f458p-30,
      -0x1.e63ffb3d1378cp-37, -0x1.e909526eb0ab2p-44, -0x1.0420b6df578e4p-50,
      -0x1.21387ccd67e0fp-56},
    {0x1.40cddf967239cp-13, 0x1.c5f3b26ff4ebp-19, 0x1.b65fef950f13ap-26, 0x1.0b95a1f6b3148p-32,
      0x1.e339ecb13112ap-40, 0x1.4d593536ba36fp-47, 0x1.e18ec0374c57bp-55, 0x1.8004ea3b936c8p-61},
    {-0x1.c2e608bea123bp-15, -0x1.0f9c4a6e534b2p-20, -0x1.8fdda08d2a252p-28, -0x1.720bb759fdb3cp-35,
      -0x1.dd180a86167abp-43, -0x1.c54f2ae11c656p-51, -0x1.bce4e6f66da05p-59,
      -0x1.fbfc9b46cb53fp-66},
    {0x1.33274d69ed9a3p-16, 0x1.3304f27bb2523p-22, 0x1.66345d881a827p-30, 0x1.fea525d5c3643p-38,
      0x1.d3c61818a0b79p-46, 0x1.2819d2a249913p-54, 0x1.99ef60d9d91dbp-63, 0x1.4df5526497406p-70},
    {-0x1.a039481a55ac2p-18, -0x1.c47b48d133332p-26, -0x1.3c54d2772ba2bp-32, -0x1.11ff0114160fcp-40,
      -0x1.c4318bd760f7ep-49, -0x1.91749da77044fp-58, -0x1.7cdb3f38e37cfp-67,
      -0x1.ef98127236622p-75},
    {0x1.04a9d86483e97p-19, 0x1.c2690c38c4d9bp-26, 0x1.0e64bc6477963p-34, 0x1.c2c947e097cb8p-44,
      0x1.b17a863d46dd6p-52, 0x1.0f4723a23da48p-60, 0x1.621dae008a278p-71, 0x1.782189d9d8c5p-79},
    {-0x1.fab30d5f7dec4p-23, -0x1.20633d139ef91p-23, -0x1.af4ce81e3b0aep-37, -0x1.7e50b3ab41dbep-43,
      -0x1.c1a3f5befc67bp-55, 0x1.f5b89959c8895p-70, -0x1.1176717c354c6p-75, 0x1.3f9422e5ff344p-83},
    {0x1.9773832a39736p-23, -0x1.8120ce92cd6b2p-29, 0x1.b845e658c2251p-39, 0x1.30d47a8335aa8p-45,
      0x1.e6fc9d7248d8cp-58, -0x1.5199e989fa6ecp-65, 0x1.1ad3dd9781ea1p-79, -0x1.f7ee06df7ec6p-88},
    {-0x1.c93871bbde3e8p-22, 0x1.11a20bc6f2514p-23, -0x1.f75f5d146fe1cp-41, 0x1.3ed2780ea7dedp-45,
      -0x1.42abf72b4973bp-61, -0x1.3a29458f08efbp-67, -0x1.2021442d3d8c8p-82,
      -0x1.2b4803acb8de6p-88}},
  .scale = 0x1.18p+0,
  .limit = 0x1.b4p+4,
};

}  // namespace lw_internal::math::inline LW_ISA
