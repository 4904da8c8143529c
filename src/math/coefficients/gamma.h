// Written by `tools/dev coefficients`, which says what each number is.
// clang-format off
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::math::inline LW_ISA {

struct Gamma32Table {
  float reciprocal[13];
  float reciprocal_low[7];
  float half_log_two_pi[2];
  float stirling[3];
  float zero[22];
  float zero_low[22];
  float zero_lowest[22];
  float slope[22];
  float slope_low[22];
  float square[22];
  float cube[22];
};
LW_TABLE Gamma32Table kGamma32 = {
  .reciprocal = {0x1p+0f, 0x1.2788dp-1f, -0x1.4fcf4p-1f, -0x1.5815e8p-5f, 0x1.551232p-3f,
      -0x1.59af12p-5f, -0x1.3b4afp-7f, 0x1.d91a7ep-8f, -0x1.3171e2p-10f, -0x1.c3ff1cp-13f,
      0x1.0caea2p-13f, -0x1.425f86p-16f, -0x1.81d4f8p-20f},
  .reciprocal_low = {0x0p+0f, -0x1.c8342p-28f, -0x1.3570cp-28f, -0x1.d97864p-30f, 0x1.34304p-32f,
      0x1.482dcp-33f, -0x1.25f7fp-34f},
  .half_log_two_pi = {0x1.d67f1cp-1f, 0x1.0c97d6p-26f},
  .stirling = {0x1.555556p-4f, -0x1.6c16c2p-9f, 0x1.a01a02p-11f},
  .zero = {0x1p+0f, 0x1p+1f, -0x1.3a7fcap+1f, -0x1.5fb41p+1f, -0x1.9260dcp+1f, -0x1.fa4716p+1f,
      -0x1.0284e8p+2f, -0x1.3f7578p+2f, -0x1.4086a6p+2f, -0x1.7fe93p+2f, -0x1.8016b2p+2f,
      -0x1.bffccp+2f, -0x1.c0034p+2f, -0x1.ffff98p+2f, -0x1.000034p+3f, -0x1.1ffffap+3f,
      -0x1.200006p+3f, -0x1.4p+3f, -0x1.4p+3f, -0x1.6p+3f, -0x1.6p+3f, -0x1.8p+3f},
  .zero_low = {0x0p+0f, 0x0p+0f, 0x1.3fe0f2p-24f, -0x1.437b2p-24f, 0x1.b0d328p-26f, 0x1.707a04p-24f,
      0x1.e99aap-24f, 0x1.64454p-24f, 0x1.01e924p-23f, 0x1.4dc17ep-23f, -0x1.625f24p-24f,
      0x1.128f22p-23f, 0x1.0900fp-25f, 0x1.fa98c4p-28f, -0x1.459fcap-28f, -0x1.c425e8p-24f,
      0x1.c44b82p-24f, 0x1.27e508p-22f, -0x1.27e4eep-22f, 0x1.ae6458p-26f, -0x1.ae6454p-26f,
      0x1.1eed9p-29f},
  .zero_lowest = {0x0p+0f, 0x0p+0f, 0x1.f5504ep-50f, -0x1.97995ap-52f, 0x1.04741ap-52f,
      -0x1.42e1a8p-49f, -0x1.861cf8p-51f, 0x1.95de5ep-49f, 0x1.bcd5b4p-48f, 0x1.504562p-49f,
      0x1.893f08p-49f, 0x1.853b2ap-57f, 0x1.482eep-50f, -0x1.e54f42p-55f, 0x1.3e6986p-57f,
      -0x1.ff90cap-53f, 0x1.e4a49ep-50f, 0x1.197ceap-51f, -0x1.cc93dap-47f, 0x1.c9924ap-53f,
      -0x1.8aecb2p-51f, -0x1.ce1f7ap-54f},
  .slope = {-0x1.2788dp-1f, 0x1.b0ee6p-2f, 0x1.83fe96p+0f, -0x1.ea12dap+0f, 0x1.f20a66p+2f,
      -0x1.4b99dap+4f, 0x1.aca5dp+4f, -0x1.d224a4p+6f, 0x1.ed72ep+6f, -0x1.661f6ap+9f,
      0x1.69de4ap+9f, -0x1.3abf7ap+12f, 0x1.3b407ap+12f, -0x1.3af77p+15f, 0x1.3b089p+15f,
      -0x1.625eep+18f, 0x1.62612p+18f, -0x1.baf7dap+21f, 0x1.baf826p+21f, -0x1.308a7ep+25f,
      0x1.308a82p+25f, -0x1.c8cfcp+28f},
  .slope_low = {0x1.c824f4p-28f, 0x1.c824f4p-28f, 0x1.abd4d8p-26f, -0x1.209632p-25f,
      -0x1.a0a756p-27f, 0x1.327538p-21f, -0x1.6dbd38p-21f, 0x1.061bep-22f, 0x1.0535cp-19f,
      -0x1.0e9784p-17f, -0x1.c50d56p-19f, -0x1.73aa46p-14f, 0x1.470f7ap-13f, 0x1.b3d054p-13f,
      -0x1.2988e8p-13f, 0x1.ce1268p-9f, 0x1.c8ca2p-9f, -0x1.7cde58p-5f, -0x1.7ce714p-5f,
      0x1.c54922p-1f, 0x1.c54914p-1f, 0x1.4353cep+2f},
  .square = {0x1.a51a66p-1f, 0x1.4a34ccp-2f, 0x1.36eebcp+2f, 0x1.3267f4p+3f, 0x1.9d4d2ap+4f,
      0x1.f76deap+7f, 0x1.44415cp+8f, 0x1.b533c6p+12f, 0x1.cecc32p+12f, 0x1.f79dccp+17f,
      0x1.fce234p+17f, 0x1.8349a2p+23f, 0x1.83e85ep+23f, 0x1.838e76p+29f, 0x1.83a38ap+29f,
      0x1.ea8c16p+35f, 0x1.ea8f32p+35f, 0x1.7f3e88p+42f, 0x1.7f3ec8p+42f, 0x1.6a4938p+49f,
      0x1.6a493ep+49f, 0x1.979262p+56f},
  .cube = {-0x1.9a4d56p-2f, -0x1.13e002p-4f, 0x1.694a6p+0f, -0x1.4185acp+4f, 0x1.c11372p+6f,
      -0x1.d2535ap+11f, 0x1.559b12p+12f, -0x1.0d3f8p+19f, 0x1.253d86p+19f, -0x1.d6e808p+26f,
      0x1.de503ap+26f, -0x1.3d91dap+35f, 0x1.3e552cp+35f, -0x1.3de68cp+44f, 0x1.3e0078p+44f,
      -0x1.c4b30ep+53f, 0x1.c4b75ep+53f, -0x1.ba18bep+63f, 0x1.ba193p+63f, -0x1.1f51f6p+74f,
      0x1.1f51fep+74f, -0x1.e4da54p+84f},
};

struct Gamma64Table {
  double reciprocal[22];
  double reciprocal_low[11];
  double half_log_two_pi[2];
  double stirling[6];
  double zero[38];
  double zero_low[38];
  double zero_lowest[38];
  double slope[38];
  double slope_low[38];
  double square[38];
  double cube[38];
};
LW_TABLE Gamma64Table kGamma64 = {
  .reciprocal = {0x1p+0, 0x1.2788cfc6fb619p-1, -0x1.4fcf4026afa2ep-1, -0x1.5815e8fa27048p-5,
      0x1.5512320b43fbep-3, -0x1.59af103c34092p-5, -0x1.3b4af28483e21p-7, 0x1.d919c527f60b2p-8,
      -0x1.317112ce3a2abp-10, -0x1.c364fe6f1564dp-13, 0x1.0c8a78cd9fb8p-13, -0x1.51ce8af47e2c6p-16,
      -0x1.4fad41fcd4dd3p-20, 0x1.302509db70d1ap-20, -0x1.b9986640c9e28p-23, 0x1.a44b7db129c41p-28,
      0x1.57bc28a0b2e3p-28, -0x1.44b4f235c1f67p-30, 0x1.caf8ee4879aeap-34, 0x1.1200082814f48p-37,
      -0x1.06071c9ab5a6p-38, 0x1.1a8f5012434ebp-41},
  .reciprocal_low = {0x0p+0, -0x1.6cb9070d3a54p-58, 0x1.8a3db955a8c38p-56, 0x1.b85ee9d2edb88p-60,
      0x1.77e733a79113ep-57, -0x1.ef9b7b51b207ep-59, -0x1.2e1defd2200dcp-61, -0x1.94d7fe8d40e3p-62,
      0x1.d44c77cbb8abcp-64, -0x1.8bcd647d4f65cp-68, 0x1.40864057d2c7ap-67},
  .half_log_two_pi = {0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55},
  .stirling = {0x1.5555555555555p-4, -0x1.6c16c16c16c17p-9, 0x1.a01a01a01a01ap-11,
      -0x1.3813813813814p-11, 0x1.b951e2b18ff23p-11, -0x1.f6ab0d9993c7dp-10},
  .zero = {0x1p+0, 0x1p+1, -0x1.3a7fc9600f86cp+1, -0x1.5fb410a1bd901p+1, -0x1.9260dbc9e59afp+1,
      -0x1.fa471547c2fe5p+1, -0x1.0284e78599581p+2, -0x1.3f7577a6eeafdp+2, -0x1.4086a57f0b6d9p+2,
      -0x1.7fe92f591f40dp+2, -0x1.8016b25897c8dp+2, -0x1.bffcbf76b86fp+2, -0x1.c0033fdedfe1fp+2,
      -0x1.ffff97f8159cfp+2, -0x1.000034028b3f9p+3, -0x1.1ffffa3884bdp+3, -0x1.200005c7768fbp+3,
      -0x1.3fffff6c0d7cp+3, -0x1.40000093f2777p+3, -0x1.5ffffff28cdd4p+3, -0x1.6000000d7322ap+3,
      -0x1.7ffffffee1127p+3, -0x1.800000011eed9p+3, -0x1.9fffffffe9edcp+3, -0x1.a000000016124p+3,
      -0x1.bffffffffe6c7p+3, -0x1.c000000001939p+3, -0x1.dfffffffffe52p+3, -0x1.e0000000001aep+3,
      -0x1.fffffffffffe5p+3, -0x1.000000000000dp+4, -0x1.0ffffffffffffp+4, -0x1.1000000000001p+4,
      -0x1.2p+4, -0x1.2p+4, -0x1.3p+4, -0x1.3p+4, -0x1.4p+4},
  .zero_low = {0x0p+0, 0x0p+0, -0x1.55f64f98af8dp-55, 0x1.a19a96d2e6f85p-54, -0x1.f717cd335a7b3p-53,
      -0x1.70d4561291237p-56, 0x1.e78c1e9e43cfep-53, 0x1.5de5eab7f12cfp-53, -0x1.95262b72ca9cap-55,
      -0x1.7dd4ed62cbd32p-52, 0x1.27e0f49a4ba72p-54, 0x1.853b29347b806p-57, 0x1.20bb7d2324678p-52,
      -0x1.e54f415a91586p-55, -0x1.f60cb3cec1cedp-52, -0x1.ff90c9d2ae925p-53,
      -0x1.b5b610ffb70d4p-54, 0x1.197cea8c42d7dp-51, -0x1.927b45d95e154p-52, 0x1.c9924a65aa486p-53,
      -0x1.8aecb2d37ff52p-51, -0x1.ce1f7906b30f5p-54, 0x1.19d5307e1fb5ep-53, 0x1.84f40342d001cp-51,
      -0x1.84e03341ee8ddp-51, 0x1.d2a30f3dae0fbp-51, -0x1.d2a2f4a73af63p-51, 0x1.fcf9ccfd8867ep-51,
      -0x1.fcf9ccde8721p-51, -0x1.80c18cc43ea26p-53, -0x1.cfe7ce6768509p-50, -0x1.ab4e23f3d49f1p-51,
      0x1.ab4e23f3d4bbcp-51, 0x1.6827863b97d9ap-53, -0x1.6827863b97d95p-53, 0x1.2f49b46814157p-57,
      -0x1.2f49b46814157p-57, 0x1.e542ba4020225p-62},
  .zero_lowest = {0x0p+0, 0x0p+0, -0x1.c4b0cd201366ap-110, 0x1.140b4ff4b7d6p-108,
      -0x1.d32a2a65bfd63p-107, 0x1.9e6fadbbc171ap-111, -0x1.2ac17bfd6be92p-108,
      -0x1.4075f5e0494a2p-110, -0x1.bd98d5e0861aap-109, 0x1.2071c071a2146p-108,
      -0x1.72e1ab15a4d03p-110, -0x1.0fa018051dd41p-111, 0x1.f5536678d69d3p-106,
      -0x1.53a5d106f9a3ep-109, 0x1.ea26620d6b1cap-106, 0x1.30c0efef78c04p-107,
      -0x1.deb7ad09ec5eap-108, 0x1.7072c5a292198p-105, -0x1.0780c21b6e452p-106,
      -0x1.8d05a4e458063p-108, -0x1.c97d472001b98p-109, 0x1.b43a13e31b9dfp-111,
      0x1.8f0dbe415315p-109, 0x1.50556e5aede66p-105, 0x1.f8391fef50bd4p-105, 0x1.774491db8dc05p-107,
      0x1.1ce11583b5fc3p-105, 0x1.1c0ec5919506cp-105, -0x1.f0bd3dc636171p-105,
      0x1.8d1b2eec9d961p-108, -0x1.7f27723e2ef9fp-105, 0x1.dcafbae8ffbabp-107,
      -0x1.db2968e993b05p-106, 0x1.7ba6a46cf3c1cp-107, 0x1.9e268029a25b6p-107,
      0x1.1893668e3dbdp-111, -0x1.b7b1f1f001c73p-116, 0x1.4c0c6f9543d5dp-119},
  .slope = {-0x1.2788cfc6fb619p-1, 0x1.b0ee6072093cep-2, 0x1.83fe966af535fp+0,
      -0x1.ea12da904b18cp+0, 0x1.f20a65f2fac55p+2, -0x1.4b99d966c5647p+4, 0x1.aca5cf4921642p+4,
      -0x1.d224a3ef9e41fp+6, 0x1.ed72e0829ae02p+6, -0x1.661f6a43a5e12p+9, 0x1.69de49e3af2aap+9,
      -0x1.3abf7a5cea91bp+12, 0x1.3b407aa387bd1p+12, -0x1.3af76fe4c2fabp+15, 0x1.3b088fed67718p+15,
      -0x1.625edfc63db2fp+18, 0x1.626120391944p+18, -0x1.baf7da5f3795dp+21, 0x1.baf825a0c63b2p+21,
      -0x1.308a7d8eadb7cp+25, 0x1.308a82715245p+25, -0x1.c8cfbfaf2b0c8p+28, 0x1.c8cfc050d4f38p+28,
      -0x1.7328cbfacb4e5p+32, 0x1.7328cc0534b1bp+32, -0x1.44c3b27faa6bcp+36, 0x1.44c3b28055944p+36,
      -0x1.30777757fa84ap+40, 0x1.30777758057b6p+40, -0x1.30777757ffa65p+44, 0x1.307777580059bp+44,
      -0x1.437eeecd7ffa4p+48, 0x1.437eeecd8005cp+48, -0x1.6beecca72fffap+52, 0x1.6beecca730006p+52,
      -0x1.b02b930689p+56, 0x1.b02b930689p+56, -0x1.0e1b3be415ap+61},
  .slope_low = {0x1.6cb90701fbfabp-58, 0x1.6cb90701fbfabp-58, -0x1.775909a36a6a4p-55,
      -0x1.220130f99b2cfp-54, -0x1.1d258e4b0be84p-53, 0x1.9cba2450afff3p-50, 0x1.a46a2e0d8fe1p-51,
      -0x1.9be272a13babcp-48, -0x1.fdc1859aea473p-50, -0x1.0c437b83bc0e6p-45, 0x1.954b690943b33p-47,
      -0x1.8257b8abd0511p-42, 0x1.da1e57343b1efp-43, -0x1.7cc92f0b996a5p-40, -0x1.505613ba29a31p-39,
      0x1.da7fc3ed69467p-37, 0x1.7d5e8272cda81p-38, -0x1.16a79518c8122p-33, -0x1.20323f10165f2p-35,
      0x1.a95a609877977p-31, -0x1.1233b372bfd9ep-29, 0x1.7e94018c6c78dp-27, -0x1.7ef0726d4e7acp-26,
      -0x1.eae875d913775p-24, -0x1.f63c3a52c12bfp-24, -0x1.1972c0b160b2bp-21,
      -0x1.198d430af8ae5p-21, 0x1.86558a534b1cdp-14, 0x1.865586b64d417p-14, 0x1.9865588a24e58p-10,
      0x1.9865588674a06p-10, -0x1.9ef222eff1e74p-6, -0x1.9ef222eff5716p-6, -0x1.50500b7a70397p-3,
      -0x1.50500b7a703fep-3, 0x1.7c3a215354e9ep+2, 0x1.7c3a215354e9ep+2, 0x1.82a087b9bb505p+2},
  .square = {0x1.a51a6625307d3p-1, 0x1.4a34cc4a60fa6p-2, 0x1.36eebb002f55dp+2, 0x1.3267f3c265a52p+3,
      0x1.9d4d2977150efp+4, 0x1.f76deae0436bep+7, 0x1.44415cd813f8ep+8, 0x1.b533c678a3956p+12,
      0x1.cecc32ec22f9bp+12, 0x1.f79dcb794f26fp+17, 0x1.fce23484cfd1p+17, 0x1.8349a2550422dp+23,
      0x1.83e85daafbad6p+23, 0x1.838e76caaf123p+29, 0x1.83a3893550edcp+29, 0x1.ea8c150480a7ap+35,
      0x1.ea8f32fb7f586p+35, 0x1.7f3e8791fa0d2p+42, 0x1.7f3ec8ae05f2ep+42, 0x1.6a4938065bfd2p+49,
      0x1.6a493dd62402ep+49, 0x1.97926203e98acp+56, 0x1.9792629426754p+56, 0x1.0d0fa2e06b2f1p+64,
      0x1.0d0fa2e7f760fp+64, 0x1.9bfff16cfee53p+71, 0x1.9bfff16dd8075p+71, 0x1.6a1bf33124eddp+79,
      0x1.6a1bf33131f8p+79, 0x1.6a1bf3312b084p+87, 0x1.6a1bf3312bddap+87, 0x1.98c98d8a82058p+95,
      0x1.98c98d8a8214p+95, 0x1.02af8b91a64bdp+104, 0x1.02af8b91a64c5p+104, 0x1.6cc98bd063814p+112,
      0x1.6cc98bd063815p+112, 0x1.1cfd753acdbdp+121},
  .cube = {-0x1.9a4d55beab2d7p-2, -0x1.13e001a557607p-4, 0x1.694a6058a7858p+0,
      -0x1.4185ac30c8bf2p+4, 0x1.c1137124d5c5bp+6, -0x1.d25359d4b2f38p+11, 0x1.559b11b2a9c7cp+12,
      -0x1.0d3f7fee65d34p+19, 0x1.253d8563f7264p+19, -0x1.d6e8088a19ffep+26, 0x1.de503a3c37c4p+26,
      -0x1.3d91dadc98428p+35, 0x1.3e552b5e3c226p+35, -0x1.3de68b3256526p+44, 0x1.3e0078db8ada4p+44,
      -0x1.c4b30e4bc55c1p+53, 0x1.c4b75ee68e2bap+53, -0x1.ba18befcaaa63p+63, 0x1.ba192fa62a5c8p+63,
      -0x1.1f51f646980c5p+74, 0x1.1f51fd307a7cdp+74, -0x1.e4da54ebc6dacp+84, 0x1.e4da55ed2869fp+84,
      -0x1.04105bec453b2p+96, 0x1.04105bf7369b6p+96, -0x1.5c71eb305bbbap+107,
      0x1.5c71eb316f30cp+107, -0x1.1f1c1dba9251p+119, 0x1.1f1c1dbaa1d33p+119,
      -0x1.1f1c1dba99933p+131, 0x1.1f1c1dba9a91p+131, -0x1.5860a968a2643p+143,
      0x1.5860a968a2767p+143, -0x1.ea55a1357b43fp+155, 0x1.ea55a1357b456p+155,
      -0x1.9a8c22321f6dcp+168, 0x1.9a8c22321f6ddp+168, -0x1.90ecd964f2b13p+181},
};

}  // namespace lw_internal::math::inline LW_ISA
