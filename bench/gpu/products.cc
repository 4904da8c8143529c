// GEMM, convolution and attention.
#include <array>

#include "bench/gpu/session.h"

namespace lanewise::bench {
namespace {

double Product(const Shape& factors) {
  double product = 1;
  for (const int64_t factor : factors) product *= static_cast<double>(factor);
  return product;
}

Yardstick Cublas(Session& s, BlasType type, int64_t m, int64_t n, int64_t k, double target) {
  const char* names[] = {"cuBLASLt, no TF32", "cuBLASLt, TF32", "cuBLASLt, int8"};
  return {names[static_cast<int>(type)], target, [=, &s] {
            return CublasLt(type, {s.View(0, {}).data, s.View(1, {}).data, s.View(2, {}).data}, m,
                            n, k, s.stream());
          }};
}

void TimeGemms(Session& s) {
  for (const int64_t real : {1024, 2048, 4096, 8192}) {
    const int64_t n = s.Size(real, 16);
    const double work = 2 * Product({n, n, n});
    const auto time = [&](const std::string& name, const Tensor& a, const Tensor& b,
                          const Tensor& c, lw_precision precision, const Yardstick& beside) {
      s.Time(
          name + ", " + std::to_string(real), work, "GOP/s",
          [&] { return gemm(s.gpu(), a, b, c, {.precision = precision}); }, beside);
    };
    const Tensor a = s.View(0, {n, n}), b = s.View(1, {n, n}), c = s.View(2, {n, n});
    time("gemm", a, b, c, LW_EXACT, Cublas(s, BlasType::kF32, n, n, n, 0.9));
    time("gemm, b transposed", a, b.transposed(), c, LW_EXACT,
         Cublas(s, BlasType::kF32, n, n, n, 0.9));
    time("gemm, fast", a, b, c, LW_FAST, Cublas(s, BlasType::kTf32, n, n, n, 0.97));

    const Tensor bytes = s.View(1, {n, n}, LW_I8), sums = s.View(2, {n, n}, LW_I32);
    const Buffer packed([&](auto&&... to) { return pack(s.gpu(), bytes, to...); }, s.gpu());
    const Yardstick int8 = Cublas(s, BlasType::kI8, n, n, n, 0.6);
    time("gemm_i8, b transposed", s.View(0, {n, n}, LW_I8), bytes.transposed(), sums, LW_EXACT,
         int8);
    time("gemm_i8_packed", s.View(0, {n, n}, LW_I8), packed, sums, LW_EXACT, int8);
    time("gemm_i8_packed, a unsigned", s.View(0, {n, n}, LW_U8), packed, sums, LW_EXACT, int8);
  }
}

/// The weights are far larger than L2, as a whole model's are.
void TimeQuantized(Session& s) {
  const int64_t k = s.Size(8192, 256), n = s.Size(28672, 16), many = s.Size(2048, 5);
  const auto time = [&](const std::string& name, const Buffer& weights) {
    const auto rows = [&](int64_t m) {
      return [&, a = s.View(0, {m, k}), c = s.View(2, {m, n})] {
        return gemm(s.gpu(), a, weights, c);
      };
    };
    const auto bytes = static_cast<double>(weights.bytes());
    s.Time(name + ", 1 row", bytes, "GB/s", rows(1), s.Bandwidth(0.8));
    s.Time(name + ", 16 rows", bytes, "GB/s", rows(s.Size(16, 4)), s.Bandwidth(0));
    s.Time(name + ", 2048 rows", 2 * Product({many, n, k}), "GOP/s", rows(many),
           {"150 TOP/s", 1, nullptr, 150e12});
  };
  Tensor b = s.View(1, {k, n});
  b.strides[0] = n / 8;  // Its rows overlap, so that it fits.
  for (const auto& [name, bits] : {std::pair<const char*, lw_bits>{"gemm_q2", 2},
                                   {"gemm_q4", 4},
                                   {"gemm_nf4", LW_NF4},
                                   {"gemm_q8", 8}}) {
    const WeightOptions options = {.bits = bits};
    time(name, Buffer([&](auto&&... to) { return quantize(s.gpu(), b, to..., options); }, s.gpu()));
  }
  // Bytes this small make finite scales.
  const Tensor blocks = s.Upload(Buffer(LW_U8, {n, k / 256 * 272}).Fill(0, 47, 3));
  struct Format {
    const char* name;
    lw_bits bits;
    int64_t bytes;  // For 256 weights.
  };
  for (const Format& format : {Format{"Q4_0", LW_Q4_0, 144},
                               {"Q4_K", LW_Q4_K, 144},
                               {"Q6_K", LW_Q6_K, 210},
                               {"Q8_0", LW_Q8_0, 272}}) {
    Tensor data = blocks;
    data.shape[1] = k / 256 * format.bytes;
    time(std::string("gemm_gguf ") + format.name,
         Buffer([&](auto&&... to) { return from_gguf(s.gpu(), data, format.bits, to...); },
                s.gpu()));
  }
}

/// ResNet-50's layers, and one of MobileNet's.
void TimeConvolutions(Session& s) {
  for (ConvShape c : {ConvShape{32, 56, 64, 64, 3},
                      {32, 28, 128, 128, 3},
                      {32, 14, 256, 256, 3},
                      {32, 28, 512, 128, 1},
                      {32, 224, 3, 64, 7, 2},
                      {32, 56, 128, 128, 3, 1, 128}}) {
    const std::string name = ", " + std::to_string(c.side) + " by " + std::to_string(c.inputs) +
                             ", " + std::to_string(c.taps) +
                             (c.groups > 1 ? " taps, depthwise" : " taps");
    c = {s.Size(c.batch, 1),
         s.Size(c.side, 4),
         s.Size(c.inputs, 8),
         s.Size(c.outputs, 8),
         s.Size(c.taps, 3),
         c.stride,
         std::min(c.groups, s.Size(c.groups, 8))};
    const int64_t pad = c.taps / 2, out = c.output_side(), pixels = c.batch * out * out,
                  depth = c.taps * c.taps * c.inputs / c.groups;
    const Shape x = {c.batch, c.side, c.side, c.inputs},
                w = {c.outputs, c.taps, c.taps, c.inputs / c.groups},
                y = {c.batch, out, out, c.outputs};
    const auto time = [&](const std::string& op, const Tensor& input, const Tensor& weights,
                          const FilterOptions& options, const Tensor& output,
                          const Yardstick& beside) {
      const Buffer filter(
          [&](auto&&... to) { return pack_filter(s.gpu(), weights, to..., options); }, s.gpu());
      s.Time(
          op + name, 2 * Product({pixels, c.outputs, depth}), "GOP/s",
          [&] {
            return conv2d(s.gpu(), input, filter, output,
                          {.stride = {c.stride, c.stride},
                           .padding = {pad, pad, pad, pad},
                           .groups = c.groups});
          },
          beside);
    };
    const Operands floats = {s.View(0, {}).data, s.View(1, {}).data, s.View(2, {}).data};
    const Yardstick cudnn = {"cuDNN, no TF32", 0.9, [&] { return Cudnn(floats, c, s.stream()); }};
    time("conv2d_f32", s.View(0, x), s.View(1, w), {}, s.View(2, y), cudnn);
    if (c.groups > 1 || c.stride > 1) continue;
    if (c.taps == 3)
      time("conv2d_winograd", s.View(0, x), s.View(1, w), {.algorithm = LW_WINOGRAD}, s.View(2, y),
           cudnn);
    // cuBLASLt is given the product that im2col would make, for nothing.
    for (const lw_bits bits : {2, 8}) {
      const double half = 1 << (bits - 1);
      time("conv2d, " + std::to_string(bits) + " bits",
           s.Upload(Buffer(LW_U8, x).Fill(0, 2 * half - 1, 4)),
           s.Upload(Buffer(LW_I8, w).Fill(-half, half - 1, 5)),
           {.weight_bits = bits, .activation_bits = bits}, s.View(2, y, LW_I32),
           Cublas(s, BlasType::kI8, pixels, c.outputs, depth, 0.6));
    }
  }
}

void TimeAttention(Session& s) {
  for (const lw_dtype dtype : {LW_F32, LW_F16}) {
    for (const int64_t real_width : {64, 128}) {
      const std::string name =
          std::string(dtype == LW_F32 ? " f32" : " f16") + ", width " + std::to_string(real_width);
      const int64_t width = s.Size(real_width, 8), heads = s.Size(32, 2), key_heads = s.Size(8, 1);
      const auto run = [&](int64_t queries, int64_t keys, bool causal) {
        const Shape q = {heads, queries, width}, kv = {key_heads, keys, width};
        return [&s, causal,
                t = std::array{s.View(0, q, dtype), s.View(1, kv, dtype), s.View(0, kv, dtype),
                               s.View(2, q, dtype)}] {
          return attention(s.gpu(), t[0], t[1], t[2], t[3], {.causal = causal});
        };
      };
      const int64_t length = s.Size(4096, 9), cache = s.Size(65536, 300);
      const double work = 4 * Product({heads, length, length, width});
      s.Time("attention" + name, work, "GF/s", run(length, length, false), s.FloatPeak(0.5));
      s.Time("attention" + name + ", causal", work / 2, "GF/s", run(length, length, true),
             s.FloatPeak(0.5));
      s.Time("attention" + name + ", 1 query",
             2 * Product({key_heads, cache, width, support::SizeOf(dtype)}), "GB/s",
             run(1, cache, false), s.Bandwidth(0.7));
    }
  }
}

}  // namespace

void TimeProducts(Session& session) {
  TimeGemms(session);
  TimeQuantized(session);
  TimeConvolutions(session);
  TimeAttention(session);
}

}  // namespace lanewise::bench
