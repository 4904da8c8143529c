#include "bench/workload.h"

namespace lanewise::bench {
namespace {

struct Widths {
  const char* name;
  lw_bits weights, activations;
  double products;  ///< In one look-up of a 64-entry table.
};

constexpr Widths kWidths[] = {{"w2a2", 2, 2, 3}, {"w1a1", 1, 1, 6}, {"wTa2", LW_TERNARY, 2, 3},
                              {"w2a4", 2, 4, 2}, {"w4a4", 4, 4, 1}, {"w8a8", 8, 8, 1}};

Call Prepare(DeviceRef owner, const ConvProblem& p, const Widths& widths, const Buffer& x,
             const Buffer& codes, const Buffer& y) {
  const Buffer filter([&](auto&&... to) {
    return pack_filter(owner, codes, to...,
                       {.weight_bits = widths.weights, .activation_bits = widths.activations});
  });
  return [=](DeviceRef device) {
    const int64_t pad = p.kernel / 2;
    Conv2dOptions options = {
        .stride = {p.stride, p.stride}, .padding = {pad, pad, pad, pad}, .groups = p.groups};
    if (p.scale == 0) return Require(conv2d(device, x, filter, y, options));
    const Tensor scale(&p.scale, {1});
    options.scale = &scale;
    options.codes = &y;
    Require(conv2d(device, x, filter, options));
  };
}

Workload Describe(const Case& c) {
  Widths widths = kWidths[0];
  for (const Widths& other : kWidths) {
    if (c.Has(other.name)) widths = other;
  }
  const std::vector<int64_t>& s = c.sizes;
  const ConvProblem shape = {s[0],
                             s[1],
                             s[2],
                             s[3],
                             s[4],
                             c.Number("stride", 1),
                             c.Has("dw") ? s[2] : c.Number("groups", 1),
                             0,
                             nullptr,
                             nullptr,
                             nullptr};
  if (c.Has("dw") && shape.outputs % shape.groups != 0)
    throw Misuse(c.Name() + ": depthwise outputs must be a multiple of the inputs");
  if (shape.inputs % shape.groups != 0 || shape.outputs % shape.groups != 0)
    throw Misuse(c.Name() + ": the groups must divide the inputs and the outputs");
  if (shape.kernel > 127) throw Misuse(c.Name() + ": the kernel must be below 128");
  const int64_t inputs = shape.height * shape.width * shape.inputs;
  const int64_t outputs =
      shape.OutputExtent(shape.height) * shape.OutputExtent(shape.width) * shape.outputs;
  const int64_t depth = shape.kernel * shape.kernel * shape.inputs / shape.groups;
  const int64_t weights = shape.outputs * depth;
  const lw_dtype type = c.Has("i8") ? LW_I8 : LW_I32;
  const auto instantiate = [=] {
    // Eight bits are really seven, which the peers' AVX2 kernels multiply without saturating.
    const int top = std::min((1 << widths.activations) - 1, 127);
    const bool ternary = widths.weights == LW_TERNARY;
    const int half = ternary ? 1 : 1 << (widths.weights - 1);
    ConvProblem p = shape;
    const Buffer x = Zeros(c, LW_U8, {1, p.height, p.width, p.inputs}).Fill(0, top, 1);
    const Buffer w = Zeros(c, LW_I8, {p.outputs, p.kernel, p.kernel, p.inputs / p.groups})
                         .Fill(-half, ternary ? 1 : half - 1, 2);
    const Buffer y =
        Zeros(c, type, {1, p.OutputExtent(p.height), p.OutputExtent(p.width), p.outputs});
    if (widths.weights == 1) std::ranges::replace(w.as<int8_t>(), 0, int8_t{1});
    p.scale = type == LW_I8 ? 16 / static_cast<float>(top * depth) : 0;
    p.x = x.data;
    p.weights = w.data;
    p.y = y.data;
    // Sums are exact, but a peer may round a code the other way.
    const Tolerance tolerance = {.absolute = type == LW_I8 ? 1.0 : 0.0};
    return Instance{y, [=](DeviceRef owner) { return Prepare(owner, p, widths, x, w, y); },
                    [=](const Peer& peer) { return Rival{peer.conv(p), tolerance}; }};
  };
  return {.flops = 2 * outputs * depth,
          .unit = Unit::kInt8,
          .peak = widths.products,
          .outputs = outputs,
          .bytes_read = inputs + weights * (widths.weights & 0xFF) / 8,
          .bytes_written = outputs * SizeOf(type),
          .other_bytes = weights,
          .prepared_bytes = weights,
          .instantiate = instantiate};
}

}  // namespace

Op DescribeConv(std::string_view) {
  Op op = {.sizes = {"height", "width", "inputs", "outputs", "kernel"},
           .options = {"w2a2|w1a1|wTa2|w2a4|w4a4|w8a8", "i8", "dw|groupsN", "strideN"},
           .usual = {},
           .sweeps = {"1..280x1..280x32x32x3,w2a2", "14x14x1..1280x64x3,w2a2",
                      "14x14x64x1..1280x3,w2a2"},
           .describe = Describe};
  // ResNet's layers.
  constexpr const char* kLayers[] = {"28x28x128x128x3,", "56x56x64x64x3,",  "14x14x256x256x3,",
                                     "7x7x512x512x3,",   "56x56x256x64x1,", "14x14x1024x256x1,"};
  for (const Widths& widths : kWidths) {
    for (const char* layer : kLayers) op.usual.push_back(std::string(layer) + widths.name);
  }
  for (const char* layer : kLayers) op.usual.push_back(std::string(layer) + "w2a2,i8");
  // MobileNet's depthwise layers, ResNeXt's grouped ones, and the first of ResNet and MobileNet.
  op.usual.insert(op.usual.end(),
                  {"112x112x32x32x3,w8a8,i8,dw", "56x56x128x128x3,w8a8,i8,dw",
                   "56x56x128x128x3,w8a8,i8,dw,stride2", "14x14x512x512x3,w8a8,i8,dw",
                   "56x56x128x128x3,w8a8,i8,groups32", "14x14x512x512x3,w8a8,i8,groups32",
                   "224x224x3x64x7,w8a8,i8,stride2", "224x224x3x32x3,w8a8,i8,stride2"});
  return op;
}

}  // namespace lanewise::bench
