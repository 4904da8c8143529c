#include "low_bit.h"

#include <cmath>
#include <cstring>

namespace lanewise::bench {
namespace {

Buffer Codes(int64_t count, int64_t low, int64_t high, uint64_t seed) {
  // XNNPACK reads a little beyond its input.
  const Buffer buffer(count / 4 + 16);
  support::Random random(seed);
  std::generate_n(reinterpret_cast<int8_t*>(buffer.data()), count,
                  [&] { return static_cast<int8_t>(random.Int(low, high)); });
  return buffer;
}

struct Layer {
  int64_t kernel, side, inputs, outputs, groups = 1;
};

struct Widths {
  const char* name;
  lw_bits weights, activations;
  double peak;  ///< That of 64-entry tables, or else of dot instructions.
};

Workload Conv(const Widths& widths, const Layer& l, bool requantises, bool quick) {
  const int64_t pixels = l.side * l.side, depth = l.kernel * l.kernel * l.inputs / l.groups;
  const auto instantiate = [=] {
    // Eight bits are really seven, which the peers' AVX2 kernels multiply without saturating.
    const int64_t top = std::min((1 << widths.activations) - 1, 127);
    const int64_t half = widths.weights == LW_TERNARY ? 1 : 1 << (widths.weights - 1);
    const Buffer x = Codes(pixels * l.inputs, 0, top, 1);
    const Buffer w =
        Codes(l.outputs * depth, -half, widths.weights == LW_TERNARY ? 1 : half - 1, 2);
    for (int8_t& code : std::span(reinterpret_cast<int8_t*>(w.data()), l.outputs * depth)) {
      if (widths.weights == 1 && code == 0) code = 1;
    }
    const Buffer y(pixels * l.outputs / (requantises ? 4 : 1));
    const float scale = requantises ? 16 / static_cast<float>(top * depth) : 0;
    const ConvProblem problem = {
        l.kernel,           l.side, l.inputs, l.outputs, l.groups, widths.weights,
        widths.activations, scale,  x.data(), w.data(),  y.data()};
    return Instance{y, [problem, x, w](Library& library) { return library.Prepare(problem); },
                    nullptr, requantises ? LW_I8 : LW_I32};
  };
  const auto text = [](int64_t number) { return std::to_string(number); };
  return {.op = "conv2d",
          .shape = std::string(widths.name) + ",k" + text(l.kernel) + "," + text(l.side) + "," +
                   text(l.inputs) + (l.groups > 1 ? ",dw" : ">" + text(l.outputs)) +
                   (requantises ? ",i8" : ""),
          .quick = quick,
          .flops = 2.0 * static_cast<double>(pixels * l.outputs * depth),
          .floats_in = (pixels * l.inputs + l.outputs * depth * (widths.weights & 0xFF) / 8) / 4,
          .outputs = pixels * l.outputs,
          .peak = widths.peak,
          .instantiate = instantiate};
}

Workload Quantized(const char* op, lw_bits bits, int64_t m, int64_t n, int64_t k, bool floats,
                   bool quick) {
  // One row is bound by memory, so it takes as many matrices as keep each out of the cache.
  const int64_t bytes = n * k * (2 * (bits & 0xFF) + 1) / 16,
                copies = m == 1 ? (int64_t{1} << 28) / bytes : 1;
  const auto instantiate = [=] {
    const Buffer a(m * k, 1, 1), b(k * n, 1, 2), c(m * n);
    const QuantizedProblem problem = {m, n, k, bits, copies, floats, a.data(), b.data(), c.data()};
    return Instance{c, [problem, a, b](Library& library) { return library.Prepare(problem); }};
  };
  return {.op = op,
          .shape = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k) +
                   (floats ? ",f32" : ""),
          .quick = quick,
          .flops = 2.0 * static_cast<double>(copies * m * n * k),
          .floats_in = copies * bytes / 4,
          .outputs = m * n,
          .peak = floats ? 1.0 : 4.0,
          .instantiate = instantiate};
}

}  // namespace

void AddLowBit(std::vector<Workload>& all) {
  constexpr Widths kWidths[] = {{"w2a2", 2, 2, 12}, {"w1a1", 1, 1, 24}, {"wTa2", LW_TERNARY, 2, 12},
                                {"w2a4", 2, 4, 8},  {"w4a4", 4, 4, 4},  {"w8a8", 8, 8, 4}};
  constexpr Layer kLayers[] = {{3, 56, 64, 64},  {3, 28, 128, 128}, {3, 14, 256, 256},
                               {3, 7, 512, 512}, {1, 56, 256, 64},  {1, 14, 1024, 256}};
  for (const Widths& widths : kWidths) {
    for (const Layer& layer : kLayers)
      all.push_back(Conv(widths, layer, false, layer.side == 28 && widths.weights <= 2));
  }
  for (const Layer& layer : kLayers) all.push_back(Conv(kWidths[0], layer, true, false));
  all.push_back(Conv(kWidths[5], {3, 56, 128, 128, 128}, true, false));

  constexpr std::pair<const char*, lw_bits> kCodings[] = {{"gemm_q2", 2},
                                                          {"gemm_ternary", LW_TERNARY},
                                                          {"gemm_q4", 4},
                                                          {"gemm_nf4", LW_NF4},
                                                          {"gemm_q8", 8}};
  for (const auto& [op, bits] : kCodings) {
    for (const int64_t m : {1, 8, 128})
      all.push_back(Quantized(op, bits, m, 4096, 4096, false, false));
    all.push_back(Quantized(op, bits, 128, 768, 768, false, true));
    if (bits != 4) continue;
    for (const int64_t m : {1, 128}) all.push_back(Quantized(op, bits, m, 4096, 4096, true, false));
  }
}

Run PrepareOn(DeviceRef device, const ConvProblem& p) {
  const Tensor x(static_cast<const uint8_t*>(p.x), {1, p.side, p.side, p.inputs});
  const Tensor w(static_cast<const int8_t*>(p.weights),
                 {p.outputs, p.kernel, p.kernel, p.inputs / p.groups});
  const FilterOptions widths = {.weight_bits = p.weight_bits, .activation_bits = p.activation_bits};
  size_t bytes = 0;
  Tensor filter, y(static_cast<int32_t*>(p.y), {1, p.side, p.side, p.outputs});
  Require(pack_filter(device, w, nullptr, bytes, filter, widths));
  const Buffer storage(static_cast<int64_t>(bytes / sizeof(float)));
  Require(pack_filter(device, w, storage.data(), bytes, filter, widths));
  if (p.scale != 0) y.dtype = LW_I8;
  return [device, p, x, filter, y, storage] {
    const int64_t pad = p.kernel / 2;
    Conv2dOptions options = {.padding = {pad, pad, pad, pad}, .groups = p.groups};
    if (p.scale == 0) return Require(conv2d(device, x, filter, y, options));
    const Tensor scale(&p.scale, {1});
    options.scale = &scale;
    options.codes = &y;
    Require(conv2d(device, x, filter, options));
  };
}

Run PrepareOn(DeviceRef device, const QuantizedProblem& p) {
  const Tensor a(p.a, {p.m, p.k}), b = Tensor(p.b, {p.n, p.k}).transposed(), c(p.c, {p.m, p.n});
  size_t bytes = 0;
  Tensor weights;
  Require(quantize(device, b, nullptr, bytes, weights, {.bits = p.bits}));
  const auto floats = static_cast<int64_t>((bytes + 63) / 64 * 16);
  const Buffer storage(p.copies * floats);
  Require(quantize(device, b, storage.data(), bytes, weights, {.bits = p.bits}));
  std::vector<Tensor> copies(p.copies);
  for (int64_t i = 0; i < p.copies; ++i) {
    float* copy = storage.data() + i * floats;
    std::memmove(copy, storage.data(), bytes);
    Require(open_packed(device, copy, bytes, copies[i], {.skip_checksum = 1}));
  }
  return [device, a, c, copies, storage, keep = p.float_activations] {
    for (const Tensor& copy : copies)
      Require(gemm(device, a, copy, c, {.float_activations = keep}));
  };
}

}  // namespace lanewise::bench
