// Pooling and resizing.
#include "support/samples.h"

namespace lanewise::support {
namespace {

constexpr Pool2dOptions kHalving = {.window = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}};

}  // namespace

void DigestPool(std::string_view op, DeviceRef device, Digest& digest) {
  Random random(9);
  const auto pool = [&](lw_dtype dtype, int64_t side, const Pool2dOptions& options) {
    const Buffer x = Values(random, dtype, {2, 11, 11, 21}), y(dtype, {2, side, side, 21});
    Mirror on(device);
    Require(
        on.Finish((op == "max_pool2d" ? max_pool2d : avg_pool2d)(device, on(x), on(y), options)));
    digest.Add(y.Doubles());
  };
  pool(LW_F32, 6, kHalving);
  pool(LW_F32, 1, {});
  pool(LW_F32, 3,
       {.window = {9, 9}, .stride = {4, 4}, .padding = {3, 3, 3, 3}, .count_include_pad = 0});
  pool(LW_BF16, 4, {.window = {2, 2}, .stride = {3, 3}, .dilation = {2, 2}, .ceil_mode = 1});
}

Samples SamplePool(std::string_view op) {
  const auto function = op == "max_pool2d" ? max_pool2d : avg_pool2d;
  const auto sample = [&](int64_t side) -> Sample {
    return {"",
            {{LW_F32, {2, 2 * side, 2 * side, 19}}},
            {LW_F32, {2, side, side, 19}},
            LW_CALL(function(device, in[0], y, kHalving))};
  };
  return {{sample(2)}, {sample(24)}};
}

void DigestResize(std::string_view, DeviceRef device, Digest& digest) {
  Random random(10);
  for (int32_t i = 0; i < 6; ++i) {
    const int64_t channels = i % 3 == 0 ? 3 : 19;
    const Buffer x = Values(random, LW_F32, {2, 5, 13, channels}), y(LW_F32, {2, 12, 7, channels});
    Mirror on(device);
    Require(on.Finish(resize2d(device, on(x), on(y), {.mode = i % 2, .coordinates = i / 2})));
    digest.Add(y.Doubles());
  }
}

Samples SampleResize(std::string_view) {
  const auto sample = [](int64_t side) -> Sample {
    return {"",
            {{LW_F32, {2, side, side, 19}}},
            {LW_F32, {2, 2 * side, side + 1, 19}},
            LW_CALL(resize2d(device, in[0], y, {.mode = LW_LINEAR}))};
  };
  return {{sample(2)}, {sample(24)}};
}

}  // namespace lanewise::support
