#include <cmath>
#include <cstring>

#include "bench/workload.h"

namespace lanewise::bench {
namespace {

struct Kind {
  std::string_view name;
  lw_dtype a, b, c;
  Unit unit;
};

Workload Describe(const Kind& kind, bool packed, const Case& c) {
  const int64_t m = c.sizes[0], n = c.sizes[1], k = c.sizes[2];
  const bool transposed = c.Has("T"), fast = kind.unit == Unit::kBf16;
  const int64_t bytes = (m * k + k * n) * SizeOf(kind.b);
  const int64_t copies = c.Has("cold") ? ColdCopies(std::max(m, n) * k * SizeOf(kind.b)) : 1;
  const auto instantiate = [=] {
    // Integers have seven bits, which the peers' AVX2 kernels multiply without saturating.
    const double low = kind.b == LW_I8 ? 0 : -1, high = kind.b == LW_I8 ? 127 : 1;
    const auto operand = [&](lw_dtype type, const Shape& shape, uint64_t seed) {
      std::vector<Buffer> all = {Zeros(c, type, shape).Fill(low, high, seed)};
      while (std::ssize(all) < copies)
        std::memcpy(all.emplace_back(Zeros(c, type, shape)).data, all[0].data, all[0].bytes());
      return all;
    };
    const std::vector<Buffer> a = operand(kind.a, {m, k}, 1);
    std::vector<Buffer> b = operand(kind.b, transposed ? Shape{n, k} : Shape{k, n}, 2);
    for (Tensor& each : b) each = transposed ? each.transposed() : each;
    const Buffer y = Zeros(c, kind.c, {m, n});
    const auto prepare = [=](DeviceRef owner) -> Call {
      std::vector<Buffer> weights = b;
      for (int64_t i = 0; packed && i < copies; ++i)
        weights[i] = Buffer([&](auto&&... to) { return pack(owner, b[i], to...); });
      return [=](DeviceRef device) {
        for (int64_t i = 0; i < copies; ++i)
          Require(gemm(device, a[i], weights[i], y, {.precision = fast ? LW_FAST : LW_EXACT}));
      };
    };
    const auto prepare_peer = [=](const Peer& peer) {
      std::vector<Run> runs(copies);
      for (int64_t i = 0; i < copies; ++i)
        runs[i] = peer.gemm({m, n, k, packed, transposed, kind.b, a[i].data, b[i].data, y.data});
      const Run all = [runs] {
        for (const Run& run : runs) run();
      };
      // A sum of k products is at most k here, and its k roundings add up as sqrt(k).
      const double epsilon = kind.c == LW_I32 ? 0 : kind.c == LW_F64 ? DBL_EPSILON : FLT_EPSILON;
      return Rival{copies > 1 && runs[0] ? all : runs[0], {.absolute = epsilon * std::pow(k, 1.5)}};
    };
    return Instance{y, prepare, prepare_peer};
  };
  return {.flops = 2 * copies * m * n * k,
          .unit = kind.unit,
          .outputs = m * n,
          .bytes_read = copies * bytes,
          .bytes_written = m * n * SizeOf(kind.c),
          .prepared_bytes = packed ? copies * k * (n + 64) * SizeOf(kind.b) : 0,
          .same_bits = !fast,
          .instantiate = instantiate};
}

std::vector<std::string> UsualShapes(const Kind& kind, bool packed) {
  std::vector<std::string> shapes;
  const auto add_dense = [&](const std::string& options) {
    for (const char* shape : {"128x768x768", "16x16x16", "32x32x32", "64x64x64", "100x100x100",
                              "256x256x256", "511x513x509", "1024x1024x1024", "2048x2048x2048",
                              "128x3072x768", "197x768x3072", "3136x64x576", "49x512x4608"})
      shapes.push_back(shape + options);
  };
  // A language model's layer, by so many tokens.
  const auto add_rows = [&](const std::vector<int>& rows, const std::string& options) {
    for (const int m : rows) shapes.push_back(std::to_string(m) + "x4096x4096" + options);
  };
  const std::vector<int> few = {1, 2, 4, 8, 16};
  add_dense("");
  if (packed && SizeOf(kind.b) == 2) {
    add_rows(few, ",T,cold");
    add_rows({128, 512}, ",T");
    return shapes;
  }
  add_rows(kind.b == LW_F32 ? few : std::vector{1, 8}, ",cold");
  if (packed) return shapes;
  add_rows(kind.b == LW_F32 ? few : std::vector{1}, ",T,cold");
  if (SizeOf(kind.b) >= 4) add_dense(",T");
  if (kind.b == LW_F32)
    shapes.insert(shapes.end(), {"4096x1x4096,cold", "1x256x256,T", "4x256x256,T"});
  return shapes;
}

}  // namespace

Op DescribeGemm(std::string_view name) {
  constexpr Kind kKinds[] = {{"gemm", LW_F32, LW_F32, LW_F32, Unit::kF32},
                             {"gemm_f64", LW_F64, LW_F64, LW_F64, Unit::kF64},
                             {"gemm_f16", LW_F16, LW_F16, LW_F32, Unit::kF32},
                             {"gemm_bf16", LW_BF16, LW_BF16, LW_F32, Unit::kBf16},
                             {"gemm_i8", LW_U8, LW_I8, LW_I32, Unit::kInt8}};
  const bool packed = name.ends_with("_packed");
  const Kind kind = *std::ranges::find(kKinds, name.substr(0, name.find("_packed")), &Kind::name);
  Op op = {.sizes = {"m", "n", "k"},
           .options = {"T", "cold"},
           .usual = UsualShapes(kind, packed),
           .describe = [=](const Case& c) { return Describe(kind, packed, c); }};
  if (kind.b == LW_F32 && packed) {
    op.sweeps = {"1..1280x768x768", "128x1..7680x256"};
  } else if (kind.b == LW_F32) {
    op.sweeps = {"1..1280x1..1280x1..1280", "1..1280x768x768", "1..1280x768x768,T",
                 "128x1..7680x256", "128x256x1..7680"};
  } else if (!packed && kind.b != LW_BF16) {
    op.sweeps = {"1..640x1..640x1..640"};
  } else if (kind.b == LW_I8) {
    op.sweeps = {"1..1280x768x768"};
  }
  return op;
}

}  // namespace lanewise::bench
