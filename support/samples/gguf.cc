// Weights in GGUF's formats, and products over experts.
#include "support/gguf.h"

#include "support/samples.h"

namespace lanewise::support {
namespace {

Buffer Imported(DeviceRef device, const Tensor& data, lw_bits format) {
  Mirror on(device);
  return Buffer([&](auto&&... to) { return on.Finish(from_gguf(device, on(data), format, to...)); },
                device);
}

auto Importer(lw_bits format) {
  return [=](DeviceRef device, Sample::Inputs in, auto&&... to) {
    return from_gguf(device, in.back(), format, to...);
  };
}

/// No two of these bytes make a scale that is large or not finite.
Operand Blocks(int64_t n, int64_t bytes) { return {LW_U8, {n, bytes}, 0, 48}; }

}  // namespace

void DigestGguf(std::string_view op, DeviceRef device, Digest& digest) {
  Random random(12);
  if (op == "quantize_q8_0") {
    std::vector<float> x = RisingRows(random, 24, 96, -140, 30);
    for (size_t i = 0; i < 32; ++i) x[i] = i == 0 ? 127 : static_cast<float>(i) - 15.5f;  // Ties.
    const Buffer y(LW_U8, {24, 102});
    Mirror on(device);
    Require(on.Finish(quantize_q8_0(device, on(Tensor(x.data(), {24, 96})), on(y))));
    return digest.Add(y.Doubles());
  }
  for (const GgufFormat& format : kGgufFormats) {
    const int64_t k = format.length == 32 ? 288 : 512;
    const Buffer data = RandomGguf(random, format, k, 19);
    const Buffer weights = Imported(device, data, format.bits);
    for (const int64_t m : {1, 11}) {
      const Buffer a = Values(random, LW_F32, {m, k}), c(LW_F32, {m, 19});
      a.as<float>()[77] = 100;  // An outlier.
      Mirror on(device);
      Require(on.Finish(gemm(device, on(a), weights, on(c))));
      digest.Add(c.Doubles());
    }
  }
}

Samples SampleGguf(std::string_view op) {
  const Operand small = Blocks(19, 36), large = Blocks(700, 288);
  if (op == "from_gguf") return {{}, {{.inputs = {large}, .pack = Importer(LW_Q4_K)}}};
  if (op == "to_gguf") {
    const auto call = LW_CALL(to_gguf(device, in.back(), y));
    return {{{"", {small}, small, call, Importer(LW_Q4_0)}},
            {{"", {large}, large, call, Importer(LW_Q4_K)}}};
  }
  if (op == "quantize_q8_0") {
    const auto call = LW_CALL(quantize_q8_0(device, in[0], y));
    return {{{"", {{LW_F32, {5, 64}}}, {LW_U8, {5, 68}}, call}},
            {{"", {{LW_F32, {300, 256}}}, {LW_U8, {300, 272}}, call}}};
  }
  const auto call = LW_CALL(gemm(device, in[0], in.back(), y));
  return {{{"", {{LW_F32, {5, 64}}, small}, {LW_F32, {5, 19}}, call, Importer(LW_Q4_0)}},
          {{"", {{LW_F32, {11, 512}}, large}, {LW_F32, {11, 700}}, call, Importer(LW_Q4_K)},
           {"thin",
            {{LW_F32, {1, 512}}, Blocks(1500, 288)},
            {LW_F32, {1, 1500}},
            call,
            Importer(LW_Q4_0)}}};
}

void DigestExperts(std::string_view, DeviceRef device, Digest& digest) {
  Random random(13);
  const std::vector<int32_t> picks = {2, 0, 1, 2, -1, 2, 2, 1, 0, 0};
  const Tensor ids(picks.data(), {5, 2});
  const Buffer a = Values(random, LW_F32, {5, 288}), plain = Values(random, LW_F16, {3, 288, 16}),
               data = RandomGguf(random, kGgufFormats[0], 288, 48), c(LW_F32, {5, 2, 16});
  Mirror on(device);
  const Buffer weights = Imported(device, data, LW_Q4_0);
  for (const Tensor* b : {&on(plain), static_cast<const Tensor*>(&weights)}) {
    Require(on.Finish(gemm_experts(device, on(a), *b, on(ids), on(c))));
    digest.Add(c.Doubles());
  }
}

Samples SampleExperts(std::string_view) {
  const auto call = LW_CALL(gemm_experts(device, in[0], in.back(), in[1], y));
  return {{{"",
            {{LW_F32, {5, 19}}, {LW_I32, {5, 2}, 0, 2}, {LW_F32, {3, 19, 19}}},
            {LW_F32, {5, 2, 19}},
            call}},
          {{"",
            {{LW_F32, {12, 512}}, {LW_I32, {12, 2}, 0, 2}, Blocks(960, 288)},
            {LW_F32, {12, 2, 320}},
            call,
            Importer(LW_Q4_K)}}};
}

}  // namespace lanewise::support
