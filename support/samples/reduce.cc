#include <cfloat>

#include "support/arithmetic.h"
#include "support/samples.h"

namespace lanewise::support {

void DigestReduce(std::string_view op, DeviceRef device, Digest& digest) {
  const auto along = [&](const Tensor& x, int32_t axis) {
    const Buffer y(op == "argmax" ? LW_I32 : LW_F32, {x.shape[1 - axis]});
    Mirror on(device);
    Require(on.Finish(FindReduction(op)(device, on(x), on(y), {.axes = &axis, .axis_count = 1})));
    digest.Add(y.Doubles());
  };
  OverRows(digest, -1, 1, [&](const Tensor& x, Random&) { along(x, 1); });
  Random random(8);
  along(Values(random, LW_F16, {1100, 19}), 0);
  along(Values(random, LW_F32, {2, 35000}), 1);
  // These overflow on the way.
  const std::vector<float> large = random.Floats(600, -FLT_MAX, FLT_MAX);
  for (const int32_t axis : {0, 1}) along(Tensor(large.data(), {8, 75}), axis);
}

Samples SampleReduce(std::string_view op) {
  const auto function = FindReduction(op);
  const auto along = [&](const char* variant, const Shape& shape, int32_t axis) -> Sample {
    return {variant,
            {{LW_F32, shape}},
            {op == "argmax" ? LW_I32 : LW_F32, {shape[1 - axis]}},
            LW_CALL(function(device, in[0], y, {.axes = &axis, .axis_count = 1}))};
  };
  return {
      {along("", {5, 70}, 1), along("columns", {5, 19}, 0)},
      {along("", {400, 250}, 1), along("columns", {200, 600}, 0), along("one row", {1, 99000}, 1)}};
}

}  // namespace lanewise::support
