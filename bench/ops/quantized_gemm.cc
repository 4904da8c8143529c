// Float activations by weights in groups of 32.
#include <cstring>

#include "workload.h"

namespace lanewise::bench {
namespace {

Workload Describe(lw_bits bits, const Case& c) {
  const int64_t m = c.sizes[0], n = c.sizes[1], k = c.sizes[2];
  const bool floats = c.Has("f32");
  // One row by a model's weights is bound by memory, so a call takes as many copies of them as
  // keep each out of the cache.
  const int64_t bytes = n * k * (2 * (bits & 0xFF) + 1) / 16;
  const bool cold = m == 1 && bytes >= 1 << 20 && !c.Has("warm");
  const int64_t copies = cold ? std::max<int64_t>((1 << 28) / bytes, 1) : 1;
  const auto instantiate = [=] {
    const Buffer a = Uniform(c, LW_F32, m * k, -1, 1, 1), b = Uniform(c, LW_F32, k * n, -1, 1, 2);
    const Buffer y = Zeros(c, LW_F32, m * n);
    std::vector<Tensor> weights(copies);
    const Buffer first = Packed([&](void* to, size_t& size) {
      return quantize({}, View(b, LW_F32, {n, k}).transposed(), to, size, weights[0],
                      {.bits = bits});
    });
    const int64_t pitch = (std::ssize(first.span()) + 15) / 16 * 16;
    const Buffer storage(copies * pitch);
    for (int64_t i = 0; i < copies; ++i) {
      float* copy = storage.data() + i * pitch;
      std::memcpy(copy, first.data(), first.span().size_bytes());
      Require(open_packed({}, copy, first.span().size_bytes(), weights[i], {.skip_checksum = 1}));
    }
    const Tensor left = View(a, LW_F32, {m, k}), out = View(y, LW_F32, {m, n});
    const Call call = [left, out, weights, floats, a, storage](DeviceRef device) {
      for (const Tensor& right : weights)
        Require(gemm(device, left, right, out, {.float_activations = floats}));
    };
    return Instance{y, LW_F32, OnAnyDevice(call)};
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

void AddQuantizedGemm(std::vector<Op>& ops) {
  constexpr std::pair<const char*, lw_bits> kCodings[] = {{"gemm_q2", 2},
                                                          {"gemm_ternary", LW_TERNARY},
                                                          {"gemm_q4", 4},
                                                          {"gemm_nf4", LW_NF4},
                                                          {"gemm_q8", 8}};
  for (const auto& [name, bits] : kCodings) {
    Op op = {.name = name,
             .sizes = {"m", "n", "k"},
             .options = {"f32", "warm"},
             .usual = {"128x768x768", "1x4096x4096", "8x4096x4096", "128x4096x4096"},
             .describe = [coding = bits](const Case& c) { return Describe(coding, c); }};
    if (bits == 4) {
      op.usual.insert(op.usual.end(), {"1x4096x4096,f32", "128x4096x4096,f32"});
      op.sweeps = {"1..1280x768x768", "1x1..7680x768,warm"};
    }
    ops.push_back(op);
  }
}

}  // namespace lanewise::bench
