// Rotary embedding, gated activations and top-k.
#include "support/arithmetic.h"
#include "support/samples.h"

namespace lanewise::support {

void DigestRope(std::string_view, DeviceRef device, Digest& digest) {
  Random random(14);
  const std::vector<int32_t> positions = {0, 1, -7, 4095, 1000000, INT32_MAX};
  for (const lw_dtype dtype : {LW_F32, LW_F16, LW_BF16}) {
    for (const int64_t interleaved : {0, 1}) {
      const Buffer x = Values(random, dtype, {2, 6, 70}), factors = Values(random, LW_F32, {19});
      Mirror on(device);
      const RopeOptions stretched = {.base = 5e5,
                                     .interleaved = interleaved,
                                     .rotated = 38,
                                     .factors = on(&factors),
                                     .scale = 0.7};
      Require(
          on.Finish(rope(device, on(x), on(View(positions)), on(x),
                         dtype == LW_F16 ? stretched : RopeOptions{.interleaved = interleaved})));
      digest.Add(x.Doubles());
    }
  }
}

Samples SampleRope(std::string_view) {
  const auto sample = [](const char* variant, const Shape& shape, int64_t interleaved) -> Sample {
    return {variant,
            {{LW_F32, shape}, {LW_I32, {shape[1]}, 0, 100}},
            {LW_F32, shape},
            LW_CALL(rope(device, in[0], in[1], y, {.interleaved = interleaved}))};
  };
  return {{sample("", {2, 5, 18}, 0), sample("interleaved", {2, 5, 18}, 1)},
          {sample("", {4, 200, 64}, 0)}};
}

void DigestGate(std::string_view op, DeviceRef device, Digest& digest) {
  OverRows(digest, -12, 12, [&](const Tensor& x, Random& random) {
    const std::vector<float> row = random.Floats(x.shape[1], -3, 3);
    Mirror on(device);
    Require(on.Finish(FindArithmetic(op).call(device, on(x), on(View(row)), on(x))));
  });
}

Samples SampleGate(std::string_view op) { return SampleArithmetic(op); }

void DigestTopK(std::string_view, DeviceRef device, Digest& digest) {
  OverRows(digest, -1, 1, [&](const Tensor& x, Random&) {
    for (const int32_t smallest : {0, 1}) {
      const Buffer indices(LW_I32, {x.shape[0], std::min<int64_t>(x.shape[1], 9)});
      Mirror on(device);
      Require(on.Finish(top_k(device, on(x), nullptr, on(indices), {.smallest = smallest})));
      digest.Add(indices.Doubles());
    }
  });
}

Samples SampleTopK(std::string_view) {
  const auto sample = [](const Shape& shape, int64_t k) -> Sample {
    return {
        "", {{LW_F32, shape}}, {LW_I32, {shape[0], k}}, LW_CALL(top_k(device, in[0], nullptr, y))};
  };
  return {{sample({5, 70}, 3)}, {sample({40, 1500}, 8)}};
}

}  // namespace lanewise::support
