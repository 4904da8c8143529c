#include <cfloat>

#include "support/samples.h"

namespace lanewise::support {
namespace {

struct Layer {
  lw_dtype dtype;
  int64_t side, channels, outputs, kernel, groups, stride;
  lw_activation activation;
};

int64_t OutputSide(std::string_view op, int64_t side, int64_t stride) {
  return op == "conv_transpose2d" ? (side - 1) * stride + 1 : (side - 1) / stride + 1;
}

auto FunctionOf(std::string_view op) {
  using Function =
      Status (*)(DeviceRef, const Tensor&, const Tensor&, const Tensor&, const Conv2dOptions&);
  return op == "conv_transpose2d" ? conv_transpose2d : static_cast<Function>(conv2d);
}

FilterOptions PackingOf(std::string_view op) {
  return {.algorithm = op == "conv2d_winograd"    ? LW_WINOGRAD
                       : op == "conv2d_winograd2" ? LW_WINOGRAD_2X2
                                                  : LW_DIRECT};
}

void DigestLayer(std::string_view op, const Layer& layer, DeviceRef device, Random& random,
                 Digest& digest) {
  const int64_t out = OutputSide(op, layer.side, layer.stride), pad = layer.kernel / 2;
  const Buffer x = Values(random, layer.dtype, {1, layer.side, layer.side, layer.channels});
  const Buffer w =
      Values(random, layer.dtype,
             {layer.outputs, layer.kernel, layer.kernel, layer.channels / layer.groups});
  const Buffer bias = Values(random, layer.dtype, {layer.outputs});
  const Buffer y = Values(random, layer.dtype, {1, out, out, layer.outputs});
  // Winograd's transforms overflow on this, and direct sums do not.
  if (layer.dtype == LW_F32) x.as<float>().back() = FLT_MAX;
  Mirror on(device);
  const Buffer filter(
      [&](auto&&... to) { return on.Finish(pack_filter(device, on(w), to..., PackingOf(op))); },
      device);
  Require(on.Finish(FunctionOf(op)(device, on(x), filter, on(y),
                                   {.stride = {layer.stride, layer.stride},
                                    .padding = {pad, pad, pad, pad},
                                    .groups = layer.groups,
                                    .activation = layer.activation,
                                    .bias = on(&bias),
                                    .residual = on(&y)})));
  digest.Add(y.Doubles());
}

}  // namespace

void DigestFloatConv(std::string_view op, DeviceRef device, Digest& digest) {
  constexpr Layer kLayers[] = {{LW_F32, 7, 35, 32, 3, 1, 1, LW_LEAKY_RELU},
                               {LW_F16, 3, 270, 9, 3, 1, 1, LW_NO_ACTIVATION},
                               {LW_F32, 5, 40, 19, 5, 1, 2, LW_RELU},
                               {LW_BF16, 4, 6, 20, 1, 2, 1, LW_SILU},
                               {LW_F32, 6, 48, 48, 3, 48, 2, LW_NO_ACTIVATION}};
  Random random(11);
  for (const Layer& layer :
       std::span(kLayers, op.starts_with("conv2d_winograd") ? 2 : std::size(kLayers)))
    DigestLayer(op, layer, device, random, digest);
  // Only f32 results show how long the chains over the channels are.
  if (op.starts_with("conv2d_winograd"))
    DigestLayer(op, {LW_F32, 5, 270, 9, 3, 1, 1, LW_NO_ACTIVATION}, device, random, digest);
}

Samples SampleFloatConv(std::string_view op) {
  const auto function = FunctionOf(op);
  const FilterOptions packing = PackingOf(op);
  const int64_t stride = op == "conv_transpose2d" ? 2 : 1;
  const auto layer = [&](const char* variant, int64_t side, int64_t inputs, int64_t outputs,
                         int64_t groups, bool packs) {
    const int64_t out = OutputSide(op, side, stride);
    Sample sample = {variant,
                     {{LW_F32, {outputs, 3, 3, inputs / groups}},
                      {LW_F32, {2, side, side, inputs}},
                      {LW_F32, {outputs}}},
                     {LW_F32, {2, out, out, outputs}},
                     LW_CALL(function(device, in[1], packs ? in[3] : in[0], y,
                                      {.stride = {stride, stride},
                                       .padding = {1, 1, 1, 1},
                                       .groups = groups,
                                       .activation = LW_LEAKY_RELU,
                                       .bias = &in[2]}))};
    if (packs) {
      sample.pack = [packing](DeviceRef device, Sample::Inputs in, auto&&... to) {
        return pack_filter(device, in[0], to..., packing);
      };
    }
    return sample;
  };
  Samples samples = {{layer("", 3, 5, 16, 1, true)}, {layer("", 12, 64, 64, 1, true)}};
  if (packing.algorithm != LW_DIRECT) return samples;
  samples.small.push_back(layer("plain", 3, 4, 6, 2, false));
  samples.large.push_back(layer("depthwise", 24, 128, 128, 128, false));
  return samples;
}

}  // namespace lanewise::support
