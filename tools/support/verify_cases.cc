// The recorded digests define the numerics version. Each case reaches its op's tails, block
// boundaries and special values.
#include <cfloat>
#include <cmath>
#include <vector>

#include "support/math_functions.h"
#include "support/random.h"
#include "support/verify.h"

namespace lanewise::support {
namespace {

constexpr float kSpecial[] = {0.0f,    -0.0f,    INFINITY, -INFINITY,    NAN,
                              FLT_MAX, -FLT_MAX, FLT_MIN,  FLT_TRUE_MIN, -FLT_TRUE_MIN};

template <class T>
Tensor View(const std::vector<T>& values) {
  return Tensor(values.data(), {std::ssize(values)});
}

template <class T>
Status MathIn(const MathFunction& function, DeviceRef device, Digest& digest) {
  // The functions share their planning, so one is enough to be split between threads.
  Arguments<T> in = HardArguments<T>(function, 1, function.name == "exp" ? 33000 : 1500);
  const Status status = function.call(device, View(in.a), View(in.b), View(in.a));
  digest.Add(in.a);
  return status;
}

Status Math(std::string_view op, DeviceRef device, Digest& digest) {
  const MathFunction& function = *FindMathFunction(op);
  const Status status = MathIn<float>(function, device, digest);
  return status.ok() && function.has_f64 ? MathIn<double>(function, device, digest) : status;
}

Status SinCos(std::string_view, DeviceRef device, Digest& digest) {
  const auto run = [&](auto&& in) {
    const Status status = sincos(device, View(in.a), View(in.a), View(in.b));
    digest.Add(in.a);
    digest.Add(in.b);
    return status;
  };
  const Status status = run(HardArguments<float>(*FindMathFunction("sin"), 1, 1500));
  return status.ok() ? run(HardArguments<double>(*FindMathFunction("sin"), 1, 1500)) : status;
}

/// From f64 to each type, and back.
Status Convert(std::string_view, DeviceRef device, Digest& digest) {
  Arguments<double> in = HardArguments<double>(*FindMathFunction("exp"), 1, 33000);
  std::vector<float> storage(in.a.size());
  for (const lw_dtype dtype : {LW_F32, LW_F16, LW_BF16}) {
    Tensor narrow = View(storage);
    narrow.dtype = dtype;
    if (Status status = convert(device, View(in.a), narrow); !status.ok()) return status;
    if (Status status = convert(device, narrow, View(in.b)); !status.ok()) return status;
    digest.Add(in.b);
  }
  return {};
}

/// Calls `op(x, random)` in place on matrices with short, ragged and long rows.
template <class Op>
Status OverRows(Digest& digest, float low, float high, const Op& op) {
  constexpr int64_t kShapes[][2] = {{12, 1}, {15, 7}, {14, 33}, {13, 197}, {11, 3001}, {11, 4500}};
  Random random(2);
  for (const auto& [rows, length] : kShapes) {
    std::vector<float> x = random.Floats(rows * length, low, high);
    for (int64_t row = 0; row < std::ssize(kSpecial); ++row) x[row * length] = kSpecial[row];
    if (Status status = op(Tensor(x.data(), {rows, length}), random); !status.ok()) return status;
    digest.Add(x);
  }
  return {};
}

Status Softmax(std::string_view op, DeviceRef device, Digest& digest) {
  return OverRows(digest, -20, 20, [&](const Tensor& x, Random& random) {
    const std::vector<float> values = random.Floats(x.shape[1], -9, 9);
    const Tensor mask = View(values);
    const SoftmaxOptions options = {.scale = random.Float(0.1f, 3.0f),
                                    .mask = x.shape[1] > 100 ? &mask : nullptr,
                                    .causal = x.shape[1] == 33};
    if (op == "softmax") return softmax(device, x, x, options);
    if (op == "log_softmax") return log_softmax(device, x, x, options);
    std::vector<float> y(static_cast<size_t>(x.shape[0]));
    const Status status = logsumexp(device, x, View(y), options);
    digest.Add(y);
    return status;
  });
}

Status Norm(std::string_view op, DeviceRef device, Digest& digest) {
  return OverRows(digest, -2, 5, [&](const Tensor& x, Random& random) {
    const std::vector<float> values = random.Floats(2 * x.shape[1], -2, 2);
    const Tensor weight(values.data(), {x.shape[1]});
    const Tensor bias(values.data() + x.shape[1], {x.shape[1]});
    if (op == "rms_norm") return rms_norm(device, x, x, {.weight = &weight});
    return layer_norm(device, x, x, {.weight = &weight, .bias = &bias});
  });
}

template <bool kPacked>
Status Gemm(std::string_view, DeviceRef device, Digest& digest) {
  constexpr int64_t kShapes[][3] = {{1, 70, 600}, {7, 5, 3}, {19, 33, 257}, {41, 130, 400}};
  Random random(3);
  for (const auto& [m, n, k] : kShapes) {
    const std::vector<float> a = random.Floats(m * k, -1, 1);
    const std::vector<float> b = random.Floats(k * n, -1, 1);
    const std::vector<float> bias = random.Floats(n, -1, 1);
    std::vector<float> c = random.Floats(m * n, -1, 1);
    const Tensor bias_tensor(bias.data(), {n});
    Tensor weights(b.data(), {k, n});
    std::vector<float> buffer;
    if (kPacked) {
      size_t bytes = 0;
      if (Status status = packed_size(device, weights, bytes); !status.ok()) return status;
      buffer.resize(bytes / sizeof(float));
      const Tensor plain = weights;
      if (Status status = pack(device, plain, buffer.data(), bytes, weights); !status.ok()) {
        return status;
      }
    }
    const Status status = gemm(device, Tensor(a.data(), {m, k}), weights, Tensor(c.data(), {m, n}),
                               {.alpha = 0.3f, .beta = -1.7f, .bias = &bias_tensor});
    if (!status.ok()) return status;
    digest.Add(c);
  }
  return {};
}

// clang-format off
constexpr VerifyCase kCases[] = {
    {"gemm", Gemm<false>, "425f59b5d95e4d58"},
    {"gemm_packed", Gemm<true>, "425f59b5d95e4d58"},
    {"softmax", Softmax, "8f8fb13c892140b0"},
    {"log_softmax", Softmax, "c51b79aa4d19471d"},
    {"logsumexp", Softmax, "55e32943d4f37e3c"},
    {"rms_norm", Norm, "f52800b149417871"},
    {"layer_norm", Norm, "e695407055b4d2e2"},
    {"exp", Math, "c2975b6b4b0c5f2d"},
    {"exp2", Math, "b1508b9cb67165b3"},
    {"exp10", Math, "824d9a12368d89ec"},
    {"expm1", Math, "c8ac6a3a6e93ff94"},
    {"log", Math, "8c3b376541a8b0b3"},
    {"log2", Math, "e8760b542a50d01b"},
    {"log10", Math, "668bb074da989ef5"},
    {"log1p", Math, "aafcdb9b68fdb3d3"},
    {"sin", Math, "1179dc9e398b1518"},
    {"cos", Math, "1aae1a5d5a008f84"},
    {"tan", Math, "63e094ab8546bf58"},
    {"sinpi", Math, "05e1e222c6d0a1b4"},
    {"cospi", Math, "80bf3e7f289d3738"},
    {"asin", Math, "a72a036f2989704c"},
    {"acos", Math, "0ff2d467a3bad5ff"},
    {"atan", Math, "1fc023986fcbf7b1"},
    {"sinh", Math, "dc30e9c7a5a1f851"},
    {"cosh", Math, "fc72a709041321a2"},
    {"tanh", Math, "2b47b5ffa42d37dc"},
    {"asinh", Math, "9ac55db17e5589ba"},
    {"acosh", Math, "fd9e6fa19fcd7397"},
    {"atanh", Math, "e812d9f903b08101"},
    {"sqrt", Math, "b8c3ecce484bd80e"},
    {"cbrt", Math, "e84dc2f3e729fe3d"},
    {"erf", Math, "2c0ebf5eb3e06c03"},
    {"erfc", Math, "39a4f7507be51241"},
    {"pow", Math, "c8e48fcf73916af4"},
    {"atan2", Math, "c0f8ccd62a208737"},
    {"hypot", Math, "88ba98cd78930b6c"},
    {"fmod", Math, "ee41e3cc6742bf55"},
    {"remainder", Math, "6499e0b08f2f7387"},
    {"sigmoid", Math, "d7b08a7e95bfdb58"},
    {"silu", Math, "2c6aca0c6a8b3043"},
    {"softplus", Math, "000866a0eb1b2c32"},
    {"gelu", Math, "b0a25df3ddfd6131"},
    {"gelu_tanh", Math, "392bb5300ddcb8b6"},
    {"sincos", SinCos, "3885fdab8ac0ce8d"},
    {"convert", Convert, "7f42779ee7c03211"},
};
// clang-format on

}  // namespace

std::span<const VerifyCase> VerifyCases() { return kCases; }

}  // namespace lanewise::support
