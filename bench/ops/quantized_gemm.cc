// Float activations by weights in groups of 32.
#include <cstring>

#include "bench/workload.h"
#include "support/samples.h"

namespace lanewise::bench {
namespace {

Workload Describe(lw_bits bits, const Case& c) {
  const int64_t m = c.sizes[0], n = c.sizes[1], k = c.sizes[2];
  const bool floats = c.Has("f32");
  // One row by a model's weights is bound by memory.
  const int64_t bytes = n * k * (2 * (bits & 0xFF) + 1) / 16;
  const bool cold = m == 1 && bytes >= 1 << 20 && !c.Has("warm");
  const int64_t copies = cold ? ColdCopies(bytes) : 1;
  const auto instantiate = [=] {
    const Buffer a = Zeros(c, LW_F32, {m, k}).Fill(-1, 1, 1), y = Zeros(c, LW_F32, {m, n});
    const Buffer b = Zeros(c, LW_F32, {n, k}).Fill(-1, 1, 2);
    const Buffer first(
        [&](auto&&... to) { return quantize({}, b.transposed(), to..., {.bits = bits}); });
    const auto pitch = static_cast<int64_t>((first.bytes() + 63) / 64 * 64);
    const Buffer storage(LW_U8, {copies, pitch});
    std::vector<Tensor> weights(copies);
    for (int64_t i = 0; i < copies; ++i) {
      void* copy = std::memcpy(&storage.as<char>()[i * pitch], first.data, first.bytes());
      Require(open_packed({}, copy, first.bytes(), weights[i], {.skip_checksum = 1}));
    }
    const Call call = [a, y, weights, floats, storage](DeviceRef device) {
      for (const Tensor& each : weights)
        Require(gemm(device, a, each, y, {.float_activations = floats}));
    };
    return Instance{y, OnAnyDevice(call)};
  };
  return {.flops = 2 * copies * m * n * k,
          .unit = floats ? Unit::kF32 : Unit::kInt8,
          .outputs = m * n,
          .bytes_read = copies * bytes + 4 * m * k,
          .bytes_written = 4 * m * n,
          .other_bytes = 4 * k * n + bytes,
          .instantiate = instantiate};
}

}  // namespace

Op DescribeQuantizedGemm(std::string_view name) {
  const lw_bits bits = support::BitsOf(name);
  Op op = {
      .sizes = {"m", "n", "k"},
      .options = {"f32", "warm"},
      .usual = {"128x768x768", "1x4096x4096", "1x4096x4096,f32", "8x4096x4096", "128x4096x4096"},
      .describe = [bits](const Case& c) { return Describe(bits, c); }};
  if (bits == 4) {
    op.usual.emplace_back("128x4096x4096,f32");
    op.sweeps = {"1..1280x768x768", "1x1..7680x768,warm"};
  }
  return op;
}

}  // namespace lanewise::bench
