#include "support/arithmetic.h"

#include "support/samples.h"

namespace lanewise::support {

void DigestArithmetic(std::string_view op, DeviceRef device, Digest& digest) {
  const auto call = FindArithmetic(op).call;
  OverRows(digest, -3, 3, [&](const Tensor& x, Random& random) {
    const std::vector<float> row = random.Floats(x.shape[1], -3, 3);
    Mirror on(device);
    Require(on.Finish(call(device, on(x), on(View(row)), on(x))));
  });
  Random random(7);
  for (const lw_dtype dtype : {LW_F64, LW_F16, LW_BF16}) {
    const Buffer a = Values(random, dtype, {7, 45}), b = Values(random, dtype, {7, 1});
    Mirror on(device);
    Require(on.Finish(call(device, on(a), on(b), on(a))));
    digest.Add(a.Doubles());
  }
}

Samples SampleArithmetic(std::string_view op) {
  const ArithmeticOp arithmetic = FindArithmetic(op);
  const auto sample = [&](const Shape& shape) {
    Sample result = {"",
                     {{LW_F32, shape}},
                     {LW_F32, shape},
                     LW_CALL(arithmetic.call(device, in[0], in.back(), y))};
    if (arithmetic.arguments == 2) result.inputs.push_back({LW_F32, {shape[1]}});
    return result;
  };
  return {{sample({5, 19})}, {sample({250, 200})}};
}

}  // namespace lanewise::support
