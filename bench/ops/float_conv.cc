#include <cmath>

#include "bench/workload.h"

namespace lanewise::bench {
namespace {

/// The side of Winograd's tiles, or 1.
int64_t TileOf(const Case& c) {
  return c.op->name == "conv2d_winograd" ? 4 : c.op->name == "conv2d_winograd2" ? 2 : 1;
}

Call Prepare(DeviceRef owner, const Case& c, const FloatConvProblem& p, const Buffer& x,
             const Buffer& weights, const Buffer& bias, const Buffer& y) {
  const FilterOptions packing = {.algorithm = TileOf(c) == 4   ? LW_WINOGRAD
                                              : TileOf(c) == 2 ? LW_WINOGRAD_2X2
                                                               : LW_DIRECT};
  const Buffer filter = c.Has("plain") ? weights : Buffer([&](auto&&... to) {
    return pack_filter(owner, weights, to..., packing);
  });
  return [=](DeviceRef device) {
    const int64_t pad = p.kernel / 2, more = p.transposed ? p.stride - p.kernel % 2 : 0;
    const Conv2dOptions options = {.stride = {p.stride, p.stride},
                                   .padding = {pad, pad, pad, pad},
                                   .groups = p.groups,
                                   .bias = &bias,
                                   .output_padding = {more, more}};
    Require(p.transposed ? conv_transpose2d(device, x, filter, y, options)
                         : conv2d(device, x, filter, y, options));
  };
}

Workload Describe(const Case& c) {
  const std::vector<int64_t>& s = c.sizes;
  const FloatConvProblem shape = {s[0],
                                  s[1],
                                  s[2],
                                  s[3],
                                  s.size() > 4 ? s[4] : 3,
                                  c.Number("stride", 1),
                                  c.Has("dw") ? s[2] : c.Number("groups", 1),
                                  c.op->name == "conv_transpose2d",
                                  nullptr,
                                  nullptr,
                                  nullptr,
                                  nullptr};
  if (shape.inputs % shape.groups != 0 || shape.outputs % shape.groups != 0)
    throw Misuse(c.Name() + ": the groups must divide the inputs and the outputs");
  if (shape.kernel > 127 || shape.stride > 15)
    throw Misuse(c.Name() + ": the kernel must be below 128, and the stride below 16");
  if (shape.transposed && shape.kernel % 2 == 0)
    throw Misuse(c.Name() + ": the kernel must be odd");
  const int64_t height = shape.OutputExtent(shape.height), width = shape.OutputExtent(shape.width);
  const int64_t depth = shape.kernel * shape.kernel * shape.inputs / shape.groups;
  const int64_t outputs = height * width * shape.outputs, weights = shape.outputs * depth;
  const lw_dtype type = FloatType(c);
  const auto instantiate = [=] {
    FloatConvProblem p = shape;
    const Buffer x = Zeros(c, type, {1, p.height, p.width, p.inputs}).Fill(-1, 1, 1);
    const Buffer w =
        Zeros(c, type, {p.outputs, p.kernel, p.kernel, p.inputs / p.groups}).Fill(-1, 1, 2);
    const Buffer bias = Zeros(c, type, {p.outputs}).Fill(-1, 1, 3);
    const Buffer y = Zeros(c, type, {1, height, width, p.outputs});
    p.x = x.as<float>().data();
    p.weights = w.as<float>().data();
    p.bias = bias.as<float>().data();
    p.y = y.as<float>().data();
    Instance instance = {y, [=](DeviceRef owner) { return Prepare(owner, c, p, x, w, bias, y); }};
    const Tolerance tolerance = {.absolute = 2e-5 * std::sqrt(static_cast<double>(depth))};
    if (type == LW_F32)
      instance.prepare_peer = [=](const Peer& peer) {
        return Rival{peer.float_conv(p), tolerance};
      };
    return instance;
  };
  const int64_t tile = TileOf(c), points = (tile + 2) * (tile + 2);
  return {.flops = 2 * weights * (shape.transposed ? shape.height * shape.width : height * width),
          .peak = static_cast<double>(9 * tile * tile) / static_cast<double>(points),
          .outputs = outputs,
          .bytes_read = (shape.height * shape.width * shape.inputs + weights) * SizeOf(type),
          .bytes_written = outputs * SizeOf(type),
          .prepared_bytes = 4 * (weights + (tile > 1 ? weights / 9 * points : 0)),
          .instantiate = instantiate};
}

}  // namespace

Op DescribeFloatConv(std::string_view name) {
  Op op = {.sizes = {"height", "width", "inputs", "outputs", "kernel"},
           .options = {"f16|bf16", "plain", "dw|groupsN", "strideN"},
           // The learned codecs' synthesis, for a quarter of a 768x512 image.
           .usual = {"32x48x128x128x5,stride2", "16x24x192x128x5,stride2", "8x12x192x288x5,stride2",
                     "64x96x192x192x5,stride2", "128x192x128x3x5,stride2"},
           .describe = Describe};
  if (name.starts_with("conv2d_winograd")) {
    op.sizes.pop_back();
    op.options = {"f16|bf16"};
    op.usual = {"28x28x128x128", "56x56x64x64", "14x14x256x256", "7x7x512x512", "64x96x192x192"};
  } else if (name == "conv2d_f32") {
    op.usual = {
        // ResNet-50.
        "28x28x128x128x3", "56x56x64x64x3", "14x14x256x256x3", "7x7x512x512x3",
        "56x56x128x128x3,stride2", "56x56x64x256x1", "56x56x256x64x1", "28x28x512x128x1",
        "14x14x256x1024x1", "7x7x2048x512x1", "28x28x512x1024x1,stride2", "224x224x3x64x7,stride2",
        // MobileNet.
        "224x224x3x32x3,stride2", "112x112x32x32x3,dw", "56x56x144x144x3,dw,stride2",
        "14x14x384x384x3,dw", "112x112x16x96x1", "56x56x144x24x1", "14x14x576x96x1",
        // The learned codecs' analysis and context.
        "256x384x3x128x5,stride2", "64x96x128x128x5,stride2", "32x48x192x384x5", "64x96x128x128x1"};
    op.sweeps = {"1..140x1..140x32x32x3", "14x14x1..640x64x3", "14x14x64x1..640x3"};
  }
  return op;
}

}  // namespace lanewise::bench
