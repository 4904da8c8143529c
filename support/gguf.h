// GGUF's formats by name, and seeded weights in each.
#pragma once

#include <array>
#include <string_view>

#include "support/buffer.h"
#include "support/random.h"

namespace lanewise::support {

struct GgufFormat {
  std::string_view name;
  lw_bits bits;
  int64_t length, bytes;    ///< Of a block.
  int64_t first_scale = 0;  ///< Where its f16 numbers start,
  int64_t scales = 1;       ///< and how many there are. MXFP4 has an exponent instead.
};

inline constexpr std::array<GgufFormat, 14> kGgufFormats = {{{"q4_0", LW_Q4_0, 32, 18},
                                                             {"q4_1", LW_Q4_1, 32, 20, 0, 2},
                                                             {"q5_0", LW_Q5_0, 32, 22},
                                                             {"q5_1", LW_Q5_1, 32, 24, 0, 2},
                                                             {"q8_0", LW_Q8_0, 32, 34},
                                                             {"q2_k", LW_Q2_K, 256, 84, 80, 2},
                                                             {"q3_k", LW_Q3_K, 256, 110, 108},
                                                             {"q4_k", LW_Q4_K, 256, 144, 0, 2},
                                                             {"q5_k", LW_Q5_K, 256, 176, 0, 2},
                                                             {"q6_k", LW_Q6_K, 256, 210, 208},
                                                             {"iq4_nl", LW_IQ4_NL, 32, 18},
                                                             {"iq4_xs", LW_IQ4_XS, 256, 136},
                                                             {"tq2_0", LW_TQ2_0, 256, 66, 64},
                                                             {"mxfp4", LW_MXFP4, 32, 17, 0, 0}}};

/// u8 [n, bytes of a row]: any codes, with scales from 2^-8 to 2^-4 of either sign.
inline Buffer RandomGguf(Random& random, const GgufFormat& f, int64_t k, int64_t n) {
  Buffer data(LW_U8, {n, k / f.length * f.bytes});
  const std::span<uint8_t> bytes = data.as<uint8_t>();
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random.Int(0, 255));
  for (int64_t block = 0; block < std::ssize(bytes); block += f.bytes) {
    uint8_t* scale = bytes.data() + block + f.first_scale;
    if (f.scales == 0) *scale = static_cast<uint8_t>(120 + *scale % 4);
    for (int64_t i = 0; i < f.scales; ++i)
      scale[2 * i + 1] = static_cast<uint8_t>((scale[2 * i + 1] & 0x8F) + 0x1C);
  }
  return data;
}

}  // namespace lanewise::support
